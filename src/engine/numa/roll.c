/* A pod is counted if the fingerprint shows it. Where that matches no likely set of pods, it is
 * counted once every exporter has had time to see it, so a node is never closed for good. */
#include "engine/numa/roll.h"

#include "engine/numa/numa.h"
#include "model/numa/fingerprint.h"

enum {
    MOST_UNPRINTED = 32 /* how far behind a fingerprint is still recognised */
};

static int compare_entries(const void *left, const void *right)
{
    const struct resident *a = &((const struct roll_entry *)left)->resident;
    const struct resident *b = &((const struct roll_entry *)right)->resident;
    int order = COMPARE(a->hold != NULL, b->hold != NULL);
    order = order ? order : COMPARE(a->pod->bound_ms, b->pod->bound_ms);
    return order ? order : pod_compare_age(a->pod, b->pod);
}

static void enter(struct roll *roll, const struct numa_topology *topology, struct resident resident,
                  bool is_evicted)
{
    VEC_PUSH(roll->entries,
             (struct roll_entry){resident, pinned_total_of(topology, resident.pod->shape),
                                 .is_evicted = is_evicted});
}

static bool has_bound(const struct roll *roll, const struct pod *pod)
{
    FOR_EACH (entry, roll->entries)
        if (!entry->resident.hold && text_equal(entry->resident.pod->meta.key, pod->meta.key))
            return true;
    return false;
}

static void enter_all(struct roll *roll, const struct cluster *cluster, const struct host *host,
                      const struct numa_topology *topology)
{
    FOR_EACH (resident, host->residents)
        enter(roll, topology, *resident, false);
    INDEX_FOR_EACH (const struct pod, evicted, &cluster->evicted, host->name->text)
        if (!has_bound(roll, evicted))
            enter(roll, topology, (struct resident){evicted, NULL}, true);
    SORT(roll->entries, compare_entries);
}

/* Counts the first `end` entries, and tells whether the fingerprint is of those. */
static bool try_print(struct roll *roll, const struct numa_topology *topology, size_t end,
                      bool only_running)
{
    AUTO_VEC VEC(struct pod_name) names = {0};
    for (size_t i = 0; i < roll->entries.count; i++) {
        struct roll_entry *entry = &roll->entries.items[i];
        const struct pod *pod = entry->resident.pod;
        entry->is_counted = i < end && (pod->running || !only_running);
        if (entry->is_counted &&
            !(topology->prints_only_pinned && amounts_are_zero(&entry->total.peak)))
            VEC_PUSH(names, (struct pod_name){pod->meta.ns->text, pod->meta.name});
    }
    return symbol_is(topology->fingerprint, fingerprint_pods(names.items, names.count).text);
}

static bool match_print(struct roll *roll, const struct numa_topology *topology)
{
    size_t bound = 0;
    FOR_EACH (entry, roll->entries)
        bound += !entry->resident.hold;
    for (size_t behind = 0; behind <= LESSER(bound, MOST_UNPRINTED); behind++)
        if (try_print(roll, topology, bound - behind, false))
            return true;
    return try_print(roll, topology, bound, true);
}

static bool shows_enough_in_use(const struct roll *roll)
{
    struct amounts held = {0};
    FOR_EACH (entry, roll->entries)
        if (!entry->resident.hold)
            amounts_add(&held, &entry->total.lasting, 1);
    struct amounts missing = amounts_beyond(&held, &roll->in_use);
    return amounts_are_zero(&missing);
}

bool roll_is_recent(const struct roll_entry *entry, int64_t now_ms)
{
    const struct resident *resident = &entry->resident;
    if (resident->hold)
        return resident->hold->purpose == HOLD_BINDING;
    return resident->pod->bound_ms && now_ms < resident->pod->bound_ms + TOPOLOGY_LAG_MS;
}

bool resident_awaits_admission(const struct resident *resident)
{
    return resident->hold || (!resident->pod->started_ms && !resident->pod->running);
}

static void count_entries(struct roll *roll, const struct numa_topology *topology, int64_t now_ms)
{
    roll->is_proven = topology->fingerprint && match_print(roll, topology);
    bool adds_up = !topology->fingerprint && shows_enough_in_use(roll);
    FOR_EACH (entry, roll->entries) {
        const struct pod *pod = entry->resident.pod;
        bool is_recent = roll_is_recent(entry, now_ms);
        if (!roll->is_proven)
            entry->is_counted = !entry->resident.hold && (!is_recent || adds_up);

        /* An object from before the pod may count another, of its name or size, in its place. */
        if (is_recent && object_is_newer(&pod->meta, &topology->meta) &&
            (!roll->is_proven || resident_awaits_admission(&entry->resident)))
            entry->is_counted = false;
        if (is_recent && !entry->is_counted && !entry->resident.hold && !roll->changes_ms)
            roll->changes_ms = pod->bound_ms + TOPOLOGY_LAG_MS;
    }
}

struct roll roll_call(const struct cluster *cluster, const struct host *host,
                      const struct numa_topology *topology, int64_t now_ms)
{
    struct roll roll = {0};
    for (size_t i = 0; i < topology->resources.count; i++)
        for (size_t zone = 0; zone < topology->zones.count; zone++)
            roll.in_use.of[i] += topology->resources.items[i].allocatable[zone] -
                                 topology->resources.items[i].available[zone];
    enter_all(&roll, cluster, host, topology);
    count_entries(&roll, topology, now_ms);
    return roll;
}

void roll_free(struct roll *roll)
{
    VEC_FREE(roll->entries);
}

bool numa_counts_departed(const struct cluster *cluster, const char *node_name)
{
    const struct numa_topology *topology = cluster_get(cluster, KIND_TOPOLOGY, node_name);
    const struct host *host = cluster_node(cluster, node_name);
    if (!topology || !host || !topology_is_strict(topology))
        return false;

    SCOPED(roll_free) struct roll roll = roll_call(cluster, host, topology, INT64_MAX);
    struct amounts held = {0};
    FOR_EACH (entry, roll.entries)
        if (!entry->resident.hold)
            amounts_add(&held, &entry->total.peak, 1);
    struct amounts surplus = amounts_beyond(&roll.in_use, &held);
    return !amounts_are_zero(&surplus);
}
