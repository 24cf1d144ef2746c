#include "model/cluster.h"

#include "model/dra/charge.h"
#include "model/gang/group.h"
#include "model/numa/topology.h"
#include "model/quota/quota.h"

/* One change to one key. Either may be NULL, and the entry holds a reference to each. */
struct journal_entry {
    const struct object *before, *after;
    bool is_eviction; /* and so in the index of those */
};

enum direction {
    TAKE_OUT = -1,
    PUT_IN = 1
};

struct cluster *cluster_new(void)
{
    return NEW(struct cluster);
}

void cluster_free(struct cluster *cluster)
{
    assert(cluster->open_trials == 0);

    queue_books_free(&cluster->books);
    MAP_FOR_EACH (struct host, host, &cluster->hosts)
        host_free(host);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        MAP_FOR_EACH (const struct object, object, &cluster->objects[kind])
            object_release(object);
        map_free(&cluster->objects[kind]);
    }
    map_free(&cluster->hosts);
    index_free(&cluster->terms);
    index_free(&cluster->promises);
    index_free(&cluster->attachments);
    index_free(&cluster->quotas);
    index_free(&cluster->gangs);
    index_free(&cluster->stand_ins);
    index_free(&cluster->evicted);
    device_stock_free(&cluster->stock);
    VEC_FREE(cluster->nodes);
    VEC_FREE(cluster->promised);
    VEC_FREE(cluster->priorities);
    VEC_FREE(cluster->journal);
    catalog_free(&cluster->catalog);
    free(cluster);
}

static struct host *open_host(struct cluster *cluster, symbol name)
{
    struct host *host = map_get(&cluster->hosts, name->text);
    if (!host) {
        host = host_new(name);
        map_put(&cluster->hosts, name->text, host);
    }
    return host;
}

/* Takes the host out of the order of change and, if its node is known, puts it first. */
static void restamp(struct cluster *cluster, struct host *host)
{
    if (host->older)
        host->older->newer = host->newer;
    if (host->newer)
        host->newer->older = host->older;
    else if (cluster->newest == host)
        cluster->newest = host->older;

    host->stamp = ++cluster->last_stamp;
    host->newer = NULL;
    host->older = host->node ? cluster->newest : NULL;
    if (host->older)
        host->older->newer = host;
    if (host->node)
        cluster->newest = host;
}

static void close_host(struct cluster *cluster, struct host *host)
{
    restamp(cluster, host);
    if (!host->node && host->residents.count == 0)
        host_free(map_remove(&cluster->hosts, host->name->text));
}

static void update_index(struct index *index, const char *key, const void *value,
                         enum direction direction)
{
    (direction == PUT_IN ? index_add : index_drop)(index, key, value);
}

static void count_priority(struct cluster *cluster, int32_t priority, enum direction direction)
{
    size_t i = 0;
    while (i < cluster->priorities.count && cluster->priorities.items[i].priority < priority)
        i++;
    if (i == cluster->priorities.count || cluster->priorities.items[i].priority != priority)
        VEC_INSERT(cluster->priorities, i, (struct priority_count){priority, 0});

    if (direction == PUT_IN)
        cluster->priorities.items[i].pods++;
    else if (--cluster->priorities.items[i].pods == 0)
        VEC_REMOVE(cluster->priorities, i);
}

static void apply_resident(struct cluster *cluster, symbol node_name, struct resident resident,
                           enum direction direction)
{
    struct host *host = open_host(cluster, node_name);
    (direction == PUT_IN ? host_add : host_drop)(host, resident);
    queue_books_charge(cluster, host, resident, direction);
    close_host(cluster, host);

    count_priority(cluster, resident.pod->priority, direction);
    FOR_EACH (term, resident.pod->shape->affinity.terms)
        update_index(&cluster->terms, term->identity->text, term, direction);
}

static void apply_hold(struct cluster *cluster, const struct hold *hold, enum direction direction)
{
    struct resident resident = {hold->pod, hold};
    if (hold->node_name)
        apply_resident(cluster, hold->node_name, resident, direction);
    else
        queue_books_charge(cluster, NULL, resident, direction);
    if (hold->pod->declarer)
        update_index(&cluster->stand_ins, hold->pod->membership->gang->text, hold->pod, direction);
    FOR_EACH (choice, hold->volumes) {
        update_index(&cluster->promises, choice->claim->meta.key, hold, direction);
        if (choice->volume)
            update_index(&cluster->promises, choice->volume->meta.key, hold, direction);
    }

    if (!hold_is_promise(hold))
        return;
    if (direction == PUT_IN)
        VEC_PUSH(cluster->promised, hold);
    for (size_t i = 0; direction == TAKE_OUT && i < cluster->promised.count; i++)
        if (cluster->promised.items[i] == hold)
            VEC_REMOVE(cluster->promised, i);
}

static void apply_own(struct cluster *cluster, const struct object *object,
                      enum direction direction)
{
    if (object->kind == KIND_POD) {
        const struct pod *pod = (const struct pod *)object;
        if (pod_is_resident(pod))
            apply_resident(cluster, pod->node_name, (struct resident){pod, NULL}, direction);
        if (pod->membership->gang)
            update_index(&cluster->gangs, pod->membership->gang->text, pod, direction);
    } else if (object->kind == KIND_HOLD) {
        apply_hold(cluster, (const struct hold *)object, direction);
    } else if (object->kind == KIND_ATTACHMENT) {
        const struct attachment *attachment = (const struct attachment *)object;
        update_index(&cluster->attachments, symbol_text(attachment->node_name), object, direction);
    } else if (object->kind == KIND_QUOTA) {
        if (((const struct quota *)object)->identity)
            update_index(&cluster->quotas, object->ns->text, object, direction);
    } else if (object->kind == KIND_TOPOLOGY) {
        close_host(cluster, open_host(cluster, ((const struct numa_topology *)object)->node_name));
    } else if (object->kind == KIND_NAMESPACE) {
        cluster->namespaces_stamp = ++cluster->last_stamp;
    }
}

/* A resident is charged while it is among the users of its claims, and may move their charges. */
static void apply(struct cluster *cluster, const struct object *object, enum direction direction)
{
    bool is_claim = object->kind == KIND_DEVICE_CLAIM;
    if (!is_claim)
        devices_charge_dependents(cluster, object, TAKE_OUT);
    if (direction == PUT_IN)
        device_stock_apply(&cluster->stock, object, PUT_IN);
    apply_own(cluster, object, direction);
    if (direction == TAKE_OUT)
        device_stock_apply(&cluster->stock, object, TAKE_OUT);
    if (!is_claim)
        devices_charge_dependents(cluster, object, PUT_IN);
}

static bool has_soft_taint(const struct node *node)
{
    if (node)
        FOR_EACH (taint, node->taints)
            if (taint->effect == EFFECT_PREFER_NO_SCHEDULE)
                return true;
    return false;
}

/* Keeps `nodes` sorted, so that a scan of it breaks ties by name. */
static void set_listed(struct cluster *cluster, struct host *host, bool listed)
{
    size_t from = host->position;
    if (listed) {
        from = cluster->nodes.count;
        while (from > 0 && symbol_compare(cluster->nodes.items[from - 1]->name, host->name) > 0)
            from--;
        VEC_INSERT(cluster->nodes, from, host);
    } else {
        VEC_REMOVE(cluster->nodes, from);
    }
    for (size_t i = from; i < cluster->nodes.count; i++)
        cluster->nodes.items[i]->position = i;
}

static void charge_residents(struct cluster *cluster, const struct host *host,
                             enum direction direction)
{
    FOR_EACH (resident, host->residents)
        queue_books_charge(cluster, host, *resident, direction);
}

static void replace_node(struct cluster *cluster, const struct node *old, const struct node *new)
{
    struct host *host = open_host(cluster, (old ? old : new)->name);
    if (!old || !new)
        set_listed(cluster, host, new != NULL);
    cluster->soft_tainted_nodes += has_soft_taint(new);
    cluster->soft_tainted_nodes -= has_soft_taint(old);
    cluster->gpu_nodes += new != NULL &&node_has_gpus(new);
    cluster->gpu_nodes -= old && node_has_gpus(old);
    if (!old || !new || !labels_equal(old->meta.labels, new->meta.labels))
        cluster->layout_stamp = ++cluster->last_stamp;

    /* What a share counts for depends on its card. */
    bool differs = !old || !new || !resources_equal(&old->allocatable, &new->allocatable) ||
                   !inventory_equal(&old->inventory, &new->inventory);
    if (differs)
        charge_residents(cluster, host, TAKE_OUT);
    host_set_node(host, new);
    if (differs)
        charge_residents(cluster, host, PUT_IN);
    cluster->books.knows_capacity &= !differs;
    close_host(cluster, host);
}

/* A hold may be for an earlier version of a pod, which has since left the gang. */
static bool holds_room(const struct cluster *cluster, const char *gang)
{
    INDEX_FOR_EACH (const struct pod, member, &cluster->gangs, gang)
        if (pod_is_resident(member))
            return true;
    MAP_FOR_EACH (const struct hold, hold, &cluster->objects[KIND_HOLD])
        if (symbol_is(hold->pod->membership->gang, gang))
            return true;
    return false;
}

/* Whether the books borrow from the old version, or could seat a resident elsewhere. */
static bool reshapes_queues(const struct cluster *cluster, const struct object *old,
                            const struct object *new)
{
    const struct object *either = old ? old : new;
    if (either->kind == KIND_NAMESPACE)
        return (old && ((const struct tenant *)old)->identity) ||
               (new && ((const struct tenant *)new)->identity);
    if (either->kind == KIND_VOLCANO_GROUP || either->kind == KIND_PLUGINS_GROUP)
        return (old ? ((const struct pod_group *)old)->queue : NULL) !=
                   (new ? ((const struct pod_group *)new)->queue : NULL) &&
               holds_room(cluster, either->key);
    return either->kind == KIND_OWN_QUEUES || either->kind == KIND_YUNIKORN_QUEUES;
}

/* The one place where the cluster changes. */
static void replace(struct cluster *cluster, const struct object *old, const struct object *new)
{
    const struct object *either = old ? old : new;
    if (reshapes_queues(cluster, old, new))
        queue_books_close(&cluster->books);

    if (either->kind == KIND_DEVICE_CLAIM)
        devices_charge_dependents(cluster, either, TAKE_OUT);
    if (either->kind == KIND_NODE) {
        replace_node(cluster, (const struct node *)old, (const struct node *)new);
    } else {
        if (old)
            apply(cluster, old, TAKE_OUT);
        if (new)
            apply(cluster, new, PUT_IN);
    }

    if (new)
        map_put(&cluster->objects[new->kind], new->key, (void *)object_retain(new));
    else
        map_remove(&cluster->objects[old->kind], old->key);
    if (either->kind == KIND_DEVICE_CLAIM)
        devices_charge_dependents(cluster, either, PUT_IN);
    if (old)
        object_release(old);
}

/* A topology goes on counting a pod that a trial takes away. */
static bool note_eviction(struct cluster *cluster, const struct object *old,
                          const struct object *new)
{
    const struct pod *pod = (const struct pod *)old;
    if (new || old->kind != KIND_POD || !pod_is_resident(pod) ||
        !cluster_get(cluster, KIND_TOPOLOGY, pod->node_name->text))
        return false;
    index_add(&cluster->evicted, pod->node_name->text, pod);
    return true;
}

static void change(struct cluster *cluster, const struct object *old, const struct object *new)
{
    if (old == new)
        return;
    if (cluster->open_trials > 0)
        VEC_PUSH(cluster->journal, (struct journal_entry){old ? object_retain(old) : NULL,
                                                          new ? object_retain(new) : NULL,
                                                          note_eviction(cluster, old, new)});
    replace(cluster, old, new);
}

void cluster_put(struct cluster *cluster, const struct object *object)
{
    assert(*object->name);

    change(cluster, cluster_get(cluster, object->kind, object->key), object);
}

void cluster_remove(struct cluster *cluster, enum kind kind, const char *key)
{
    change(cluster, cluster_get(cluster, kind, key), NULL);
}

void cluster_offer(struct cluster *cluster, const struct object *object)
{
    const struct object *known = cluster_get(cluster, object->kind, object->key);
    if (!known || !object_is_newer(known, object))
        cluster_put(cluster, object);
}

void cluster_set_state(struct cluster *cluster, enum kind kind, enum kind_state state)
{
    cluster->states[kind] = state;
}

const void *cluster_get(const struct cluster *cluster, enum kind kind, const char *key)
{
    return map_get(&cluster->objects[kind], key);
}

const struct host *cluster_node(const struct cluster *cluster, const char *name)
{
    const struct host *host = map_get(&cluster->hosts, name);
    return host && host->node ? host : NULL;
}

struct gpu_totals cluster_gpu_totals(const struct cluster *cluster, enum vendor vendor)
{
    struct gpu_totals sum = {0};
    FOR_EACH (host, cluster->nodes)
        sum = gpu_totals_sum(sum, host_gpu_totals(*host, vendor));
    return sum;
}

struct trial trial_begin(struct cluster *cluster)
{
    return (struct trial){cluster, cluster->journal.count, ++cluster->open_trials};
}

static void end_trial(struct trial *trial, bool undo)
{
    struct cluster *cluster = MOVE(trial->cluster);
    assert(trial->depth == cluster->open_trials);

    if (--cluster->open_trials > 0 && !undo)
        return;
    while (cluster->journal.count > trial->journal_length) {
        struct journal_entry entry = VEC_POP(cluster->journal);
        if (entry.is_eviction)
            index_drop(&cluster->evicted, ((const struct pod *)entry.before)->node_name->text,
                       entry.before);
        if (undo)
            replace(cluster, entry.after, entry.before);
        if (entry.before)
            object_release(entry.before);
        if (entry.after)
            object_release(entry.after);
    }
}

void trial_undo(struct trial *trial)
{
    end_trial(trial, true);
}

void trial_keep(struct trial *trial)
{
    end_trial(trial, false);
}
