/* The rebuild starts from the world's own record of what the leader has been shown, so it also
 * tells if control has kept an object or missed one. It compares fields, being run at every step;
 * the text is only for a failure. */
#include "world.h"

#include "control/state.h"
#include "engine/state.h"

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

/* A sieve may hold more than it must, but never less. */
static bool sieve_covers(const struct sieve *kept, const struct sieve *fresh)
{
    for (size_t i = 0; i < COUNT_OF(fresh->words); i++)
        if (fresh->words[i] & ~kept->words[i])
            return false;
    return true;
}

static bool hosts_equal(const struct host *a, const struct host *b)
{
    if (!b || a->node != b->node || (a->node && a->position != b->position) ||
        a->residents.count != b->residents.count || !usages_equal(&a->used, &b->used) ||
        a->ledger.unidentified[VENDOR_NVIDIA] != b->ledger.unidentified[VENDOR_NVIDIA] ||
        a->unreadable_pods != b->unreadable_pods || !sieve_covers(&a->sieve, &b->sieve) ||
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
           kept->gpu_nodes == fresh->gpu_nodes &&
           kept->soft_tainted_nodes == fresh->soft_tainted_nodes &&
           kept->promised.count == fresh->promised.count &&
           indexes_equal(&kept->gangs, &fresh->gangs) &&
           indexes_equal(&kept->stand_ins, &fresh->stand_ins) && books_equal(kept, fresh);
}

/* This order is history, so no rebuild has it. It must hold each known node once, by stamp. */
static void check_recency(const struct cluster *cluster)
{
    size_t count = 0;
    const struct host *newer = NULL;
    for (const struct host *host = cluster->newest; host; newer = host, host = host->older) {
        check(host == cluster_node(cluster, host->name->text) && host->newer == newer &&
                  host->stamp < (newer ? newer->stamp : cluster->last_stamp + 1),
              "%s is out of place in the order of change", host->name->text);
        count++;
    }
    check(count == cluster->nodes.count, "the order of change lacks a node");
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
    check_recency(world->cluster);

    MAP_FOR_EACH (const struct ticket, ticket, &world->control->backlog.tickets)
        check(ticket->pod == cluster_get(fresh, KIND_POD, ticket->pod->meta.key),
              "control goes by an old version of %s", ticket->pod->meta.key);
    struct control_counts counts = control_count(world->control);
    size_t tickets = counts.ready + counts.blocked + counts.backing_off + counts.binding;
    check(tickets == waiting, "%zu pods wait, but control has taken up %zu", waiting, tickets);
}

static char *describe_answer(struct engine *engine, const struct pod *pod)
{
    const struct decision *decision = engine_decide(engine, pod, NULL);
    struct buffer out = {0};
    buffer_printf(&out, "objection %d; fits", decision->diagnosis.objection.reason);
    FOR_EACH (host, *engine_feasible(engine))
        buffer_printf(&out, " %s", (*host)->name->text);
    if (decision->placement.host)
        buffer_printf(&out, "; goes to %s", decision->placement.host->name->text);
    FOR_EACH (grant, decision->placement.allocation)
        buffer_printf(&out, " %s", grant->uuid->text);
    for (enum reason reason = 0; reason < REASON_NODE_COUNT; reason++)
        if (decision->diagnosis.by_reason[VENDOR_NVIDIA][reason])
            buffer_printf(&out, "; reason %d on %u", reason,
                          decision->diagnosis.by_reason[VENDOR_NVIDIA][reason]);
    return buffer_take(&out);
}

/* What the packer has learnt is history too, so the engine without memos borrows it. */
void rebuild_check_memory(struct world *world)
{
    struct engine *kept = world->control->engine;
    engine_set_time(kept, world->now_ms);
    struct engine *fresh = world->second_opinion;
    memos_trim(&fresh->memos, 0);
    engine_set_time(fresh, world->now_ms);
    struct packer *own = fresh->packer;
    fresh->packer = kept->packer;

    MAP_FOR_EACH (const struct ticket, ticket, &world->control->backlog.tickets) {
        AUTO_FREE char *remembered = describe_answer(kept, ticket->pod);
        AUTO_FREE char *anew = describe_answer(fresh, ticket->pod);
        check(text_equal(remembered, anew), "of %s a new engine says\n%s\nbut control's says\n%s",
              ticket->pod->meta.key, anew, remembered);
        world->feats[FEAT_MEMORIES_CHECKED]++;
    }
    fresh->packer = own;
    memos_trim(&fresh->memos, 0);
}
