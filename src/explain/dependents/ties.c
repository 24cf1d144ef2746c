#include "explain/dependents/ties.h"

bool ties_any(struct ties ties)
{
    for (enum tie tie = 0; tie < TIE_COUNT; tie++)
        if (ties.to[tie])
            return true;
    return false;
}

static bool is_leaving(const struct departure *departure, const struct host *host)
{
    return !departure->only || departure->only == host;
}

static struct labels strip_own_labels(struct departure *departure, const struct node *node)
{
    struct inquiry *inquiry = departure->inquiry;
    const char *list =
        record_annotation(records_of(inquiry->records, &node->meta), OWN_LABELS_ANNOTATION);
    struct texts own = text_split(&inquiry->arena, text_or(list, ""), ',');
    struct labels left = {
        arena_alloc(&inquiry->arena, node->meta.labels.count, sizeof(struct label)), 0};
    FOR_EACH (label, node->meta.labels) {
        if (texts_contain(own, symbol_text(label->key)))
            text_list_add_once(&departure->lost_keys, symbol_text(label->key));
        else
            left.items[left.count++] = *label;
    }
    return left;
}

struct departure departure_plan(struct inquiry *inquiry, struct texts scheduler_names,
                                const struct host *only)
{
    struct departure departure = {
        inquiry, scheduler_names, only,
        .labels_left =
            arena_alloc(&inquiry->arena, inquiry->cluster->nodes.count, sizeof(struct labels))};
    FOR_EACH (host, inquiry->cluster->nodes) {
        const struct node *node = (*host)->node;
        departure.labels_left[(*host)->position] =
            is_leaving(&departure, *host) ? strip_own_labels(&departure, node) : node->meta.labels;
        departure.has_hami |= node->inventory.modes[VENDOR_NVIDIA] == GPUS_UNDER_HAMI;
    }
    return departure;
}

void departure_free(struct departure *departure)
{
    VEC_FREE(departure->lost_keys);
}

static bool accepts_now(const struct pod *pod, const struct host *host)
{
    return affinity_accepts(&pod->shape->affinity, host->name, host->node->meta.labels);
}

static bool accepts_after(const struct departure *departure, const struct pod *pod,
                          const struct host *host)
{
    return affinity_accepts(&pod->shape->affinity, host->name,
                            departure->labels_left[host->position]);
}

static bool is_lost(const struct departure *departure, symbol key)
{
    return text_list_contains(&departure->lost_keys, symbol_text(key));
}

/* A label that the pod requires, and that some node would lose. */
static const char *find_lost_key(const struct departure *departure, const struct affinity *affinity)
{
    FOR_EACH (label, affinity->node_labels)
        if (is_lost(departure, label->key))
            return symbol_text(label->key);
    FOR_EACH (term, affinity->nodes.terms)
        FOR_EACH (wanted, term->labels)
            if (wanted->test != TEST_NOT_IN && wanted->test != TEST_ABSENT &&
                is_lost(departure, wanted->key))
                return symbol_text(wanted->key);
    return NULL;
}

/* A bound pod needs its own node to match; any node will do for another. */
static const char *tie_to_label(const struct departure *departure, const struct pod *pod,
                                const struct host *home)
{
    const char *key = find_lost_key(departure, &pod->shape->affinity);
    if (!key)
        return NULL;
    if (pod->node_name)
        return home && accepts_now(pod, home) && !accepts_after(departure, pod, home) ? key : NULL;
    FOR_EACH (host, departure->inquiry->cluster->nodes)
        if (accepts_after(departure, pod, *host))
            return NULL;
    return !departure->only || accepts_now(pod, departure->only) ? key : NULL;
}

static bool names_berth(const struct departure *departure, const struct pod *pod)
{
    return texts_contain(departure->scheduler_names, symbol_text(pod->scheduler_name));
}

static bool is_hamis(const struct departure *departure, const struct pod *pod,
                     const struct host *home, enum vendor vendor)
{
    if (pod->node_name)
        return pod->allocation.is_hamis ||
               (home && home->node->inventory.modes[vendor] == GPUS_UNDER_HAMI);
    return vendor == VENDOR_NVIDIA && departure->has_hami && !names_berth(departure, pod);
}

/* Whether the node that is leaving is the only one that could give the pod a share. */
static bool is_last_to_share(const struct departure *departure, const struct pod *pod,
                             enum vendor vendor)
{
    bool found = false;
    FOR_EACH (host, departure->inquiry->cluster->nodes) {
        if ((*host)->node->inventory.modes[vendor] != GPUS_BY_CARD || !accepts_now(pod, *host))
            continue;
        if (*host != departure->only)
            return false;
        found = true;
    }
    return found;
}

static const char *tie_to_share(const struct departure *departure, const struct pod *pod,
                                const struct host *home)
{
    FOR_EACH (ask, pod->shape->gpus.asks)
        if (!gpu_ask_is_whole(ask) && !is_hamis(departure, pod, home, ask->vendor) &&
            (!departure->only || is_last_to_share(departure, pod, ask->vendor)))
            return VENDORS[ask->vendor].count;
    return NULL;
}

/* A damaged record counts too: the agent writes it back. */
static bool holds_own_cards(const struct departure *departure, const struct pod *pod)
{
    return pod->node_name && pod->shape->wants_gpus &&
           record_annotation(records_of(departure->inquiry->records, &pod->meta),
                             ALLOCATION_ANNOTATION);
}

struct ties ties_find(const struct departure *departure, const struct pod *pod)
{
    const struct host *home =
        cluster_node(departure->inquiry->cluster, symbol_text(pod->node_name));
    if (pod->node_name && !is_leaving(departure, home))
        return (struct ties){0};

    /* berth's scheduler works beside a vendor's plugin too, so its name rules out no node. */
    return (struct ties){{
        [TIE_SCHEDULER] = !departure->only && names_berth(departure, pod)
                              ? symbol_text(pod->scheduler_name)
                              : NULL,
        [TIE_SHARE] = tie_to_share(departure, pod, home),
        [TIE_LABEL] = tie_to_label(departure, pod, home),
        [TIE_CARDS] = holds_own_cards(departure, pod) ? symbol_text(pod->node_name) : NULL,
    }};
}
