/* The rebuild starts from the world's own record of what the leader has been shown, so it also
 * tells if control has kept an object or missed one. It compares fields, being run at every step;
 * the text is only for a failure. */
#include "world.h"

static bool usages_equal(const struct usage *a, const struct usage *b)
{
    return memcmp(a->fixed, b->fixed, sizeof(a->fixed)) == 0 && a->others.count == b->others.count;
}

static bool holdings_equal(const struct holdings *a, const struct holdings *b)
{
    return usages_equal(&a->usage, &b->usage) &&
           memcmp(a->shares.of, b->shares.of, sizeof(a->shares.of)) == 0;
}

/* An account that has fallen idle may linger, so `fresh` may be NULL. */
static bool accounts_equal(const struct account *kept, const struct account *fresh)
{
    static const struct account idle;
    fresh = fresh ? fresh : &idle;
    for (enum stake stake = 0; stake < STAKE_COUNT; stake++)
        if (!holdings_equal(&kept->stakes[stake], &fresh->stakes[stake]))
            return false;
    MAP_FOR_EACH (const struct application, application, &kept->applications) {
        const struct application *twin = map_get(&fresh->applications, application->key);
        if (!twin || twin->pods != application->pods || twin->promised != application->promised ||
            !holdings_equal(&twin->holdings, &application->holdings))
            return false;
    }
    return kept->applications.count == fresh->applications.count;
}

/* Books that are closed will be drawn up afresh anyway, and reading them would open them. */
static bool books_equal(const struct cluster *kept, struct cluster *fresh)
{
    static const char *const users[USERS] = {"u0", "u1"};
    if (!kept->books.is_open)
        return true;
    MAP_FOR_EACH (const struct queue, twin, &queue_books_read(fresh)->queues) {
        const struct queue *queue = map_get(&kept->books.queues, twin->path);
        if (!queue || queue->spec != twin->spec || !accounts_equal(&queue->account, &twin->account))
            return false;
        for (int i = 0; i < USERS && queue->users.count + twin->users.count > 0; i++) {
            const struct account *own = map_get(&queue->users, users[i]);
            const struct account *other = map_get(&twin->users, users[i]);
            if (own ? !accounts_equal(own, other) : other != NULL)
                return false;
        }
    }
    return !kept->books.knows_capacity ||
           holdings_equal(&kept->books.capacity.total, &queue_books_capacity(fresh)->total);
}

static bool hosts_equal(const struct host *a, const struct host *b)
{
    if (!b || a->node != b->node || (a->node && a->position != b->position) ||
        a->residents.count != b->residents.count || !usages_equal(&a->used, &b->used) ||
        a->ledger.unidentified[VENDOR_NVIDIA] != b->ledger.unidentified[VENDOR_NVIDIA] ||
        a->ledger.loads.count != b->ledger.loads.count)
        return false;
    for (size_t i = 0; i < a->ledger.loads.count; i++) {
        struct card_load x = a->ledger.loads.items[i], y = b->ledger.loads.items[i];
        if (x.memory_mib != y.memory_mib || x.cores != y.cores || x.holders != y.holders)
            return false;
    }
    return true;
}

static bool indexes_equal(const struct index *a, const struct index *b)
{
    MAP_FOR_EACH (const struct bucket, bucket, &a->buckets) {
        const struct bucket *twin = index_get(b, bucket->key);
        if (!twin || twin->values.count != bucket->values.count)
            return false;
    }
    return a->buckets.count == b->buckets.count;
}

static bool clusters_equal(const struct cluster *kept, struct cluster *fresh)
{
    MAP_FOR_EACH (const struct host, host, &kept->hosts)
        if (!hosts_equal(host, map_get(&fresh->hosts, host->name->text)))
            return false;
    if (kept->priorities.count != fresh->priorities.count)
        return false;
    for (size_t i = 0; i < kept->priorities.count; i++)
        if (kept->priorities.items[i].priority != fresh->priorities.items[i].priority ||
            kept->priorities.items[i].pods != fresh->priorities.items[i].pods)
            return false;
    return kept->hosts.count == fresh->hosts.count && kept->nodes.count == fresh->nodes.count &&
           kept->promised.count == fresh->promised.count &&
           indexes_equal(&kept->gangs, &fresh->gangs) &&
           indexes_equal(&kept->stand_ins, &fresh->stand_ins) && books_equal(kept, fresh);
}

/* Returns how many of them are pods that wait for berth. */
static size_t load_shelf(struct cluster *fresh, const struct cluster *kept,
                         const struct shelf *shelf)
{
    size_t waiting = 0;
    FOR_EACH (each, shelf->entries) {
        const struct entry *entry = *each;
        if (!entry->shown)
            continue;
        check(cluster_get(kept, shelf->kind, entry->key) == entry->object,
              "control lacks the newest version of %s", entry->key);
        cluster_put(fresh, entry->object);
        waiting += shelf->kind == KIND_POD && entry->shown->member.phase == PHASE_PENDING &&
                   !entry->shown->member.task->is_rivals;
    }
    if (kept->objects[shelf->kind].count != fresh->objects[shelf->kind].count)
        MAP_FOR_EACH (const struct object, object, &kept->objects[shelf->kind])
            check(cluster_get(fresh, shelf->kind, object->key), "control keeps %s, which is gone",
                  object->key);
    return waiting;
}

static void load_holds(struct cluster *fresh, const struct cluster *kept)
{
    MAP_FOR_EACH (const struct hold, hold, &kept->objects[KIND_HOLD]) {
        const struct pod *pod = cluster_get(fresh, KIND_POD, hold->meta.key);
        check(hold->pod->declarer ||
                  (pod && !pod->node_name && text_equal(pod->meta.uid, hold->meta.uid)),
              "room is held for %s, which is known to wait no more", hold->meta.key);
        cluster_put(fresh, &hold->meta);
    }
}

void rebuild_check(const struct world *world)
{
    AUTO(cluster_free) struct cluster *fresh = cluster_new();
    queue_books_configure(fresh,
                          (struct tenancy){.schedulers = leader_engine_settings().scheduler_names});
    size_t waiting = 0;
    for (size_t i = SHELF_COUNT; i-- > 0;)
        waiting += load_shelf(fresh, world->cluster, &world->store.shelves[i]);
    load_holds(fresh, world->cluster);
    check(clusters_equal(world->cluster, fresh), "a rebuild gives\n%s\nbut control has\n%s",
          describe_cluster(fresh), describe_cluster(world->cluster));

    struct control_counts counts = control_count(world->control);
    size_t tickets = counts.ready + counts.blocked + counts.backing_off + counts.binding;
    check(tickets == waiting, "%zu pods wait, but control has taken up %zu", waiting, tickets);
}
