/* On the closest node of each group, two approaches are tried: changing the pod until nothing
 * refuses it, and changing it only where it must, with other pods making the room. */
#include "explain/fix/fix.h"

#include "explain/fix/commands.h"
#include "explain/fix/patch.h"

enum {
    MOST_FIXES = 3,
    GROUPS_TRIED = 12,
    NODES_TRIED_FOR_MOVES = 4, /* in each group */
    MOST_ROUNDS = MOST_CHANGES + 1,
    TOO_COSTLY = 130,
};

enum approach {
    BY_YIELDING,
    BY_MOVING
};

struct attempts {
    struct attempt *items;
    size_t count, capacity;
};

bool attempt_note(struct attempt *attempt, int cost, const char *format, ...)
{
    if (attempt->change_count == MOST_CHANGES)
        return false;
    va_list arguments;
    va_start(arguments, format);
    attempt->changes[attempt->change_count++] =
        arena_vprintf(&attempt->inquiry->arena, format, arguments);
    va_end(arguments);
    attempt->cost += cost;
    return true;
}

/* Brings the pod up to date with the changes. */
static void refresh(struct attempt *attempt)
{
    struct arena *arena = &attempt->inquiry->arena;
    struct tree *tree = tree_copy(arena, attempt->original);
    patch_apply(arena, tree, attempt->patch);
    if (attempt->ungates)
        tree_remove(tree_ensure_at(arena, tree, "spec"), "schedulingGates");
    attempt->tree = tree;
    attempt->pod = inquiry_imagine(attempt->inquiry, tree);
}

static bool apply_remedy(struct attempt *attempt, const struct refusal *refusal)
{
    switch (refusal->reason) {
    case REASON_GATED:
        return remedy_gates(attempt);
    case REASON_FLAWED:
        return remedy_units(attempt);
    case REASON_CORDONED:
        return remedy_cordon(attempt);
    case REASON_TAINT:
        return remedy_taint(attempt, refusal->taint);
    case REASON_NODE_AFFINITY:
        return remedy_labels(attempt);
    case REASON_INSUFFICIENT:
        return remedy_amount(attempt, refusal);
    case REASON_CARD_COUNT:
    case REASON_CARD_MEMORY:
    case REASON_CARD_CORES:
        return remedy_share(attempt, refusal);
    case REASON_QUOTA:
        return (attempt->may_raise_quotas ? remedy_raise_quota : remedy_fit_quota)(attempt,
                                                                                   refusal);
    case REASON_NO_SHARES:
        return remedy_whole_cards(attempt);
    case REASON_CARDS_UNKNOWN:
    case REASON_CARD_MODEL:
    case REASON_CARD_UUID:
    case REASON_CARD_NUMA:
        return remedy_card_choice(attempt);
    case REASON_POD_AFFINITY:
    case REASON_POD_ANTI_AFFINITY:
        return remedy_pod_terms(attempt, refusal->reason == REASON_POD_ANTI_AFFINITY);
    case REASON_SPREAD:
    case REASON_SPREAD_LABEL:
        return remedy_spread(attempt, refusal->subject);
    default:
        return false;
    }
}

/* Answers the first of the refusals that has a remedy. A card that is refused for one reason may
 * leave another to be had. */
static bool answer_one(struct attempt *attempt, const struct refusals *refusals,
                       enum approach approach)
{
    FOR_EACH (refusal, *refusals) {
        struct attempt tried = *attempt;
        tried.patch = tree_copy(&attempt->inquiry->arena, attempt->patch);
        if ((approach == BY_YIELDING || !refusal_is_of_room(refusal)) &&
            apply_remedy(&tried, refusal)) {
            *attempt = tried;
            refresh(attempt);
            return true;
        }
    }
    return false;
}

static bool make_room(struct attempt *attempt, const struct pod *waiting)
{
    attempt->moves = moves_find(attempt->inquiry, waiting, attempt->pod, attempt->host);
    FOR_EACH (move, attempt->moves) {
        const char *key = move->pod->meta.key;
        if (!(move->to ? attempt_note(attempt, 25, "move %s to %s", key, move->to->text)
                       : attempt_note(attempt, 10, "delete the old pod %s", key)))
            return false;
    }
    return attempt->moves.count > 0;
}

/* True once the engine accepts the changed pod on the changed node. */
static bool pursue(struct attempt *attempt, const struct pod *waiting, enum approach approach)
{
    struct inquiry *inquiry = attempt->inquiry;
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        if (attempt->uncordons && attempt->host->node->cordoned)
            inquiry_set_cordon(inquiry, attempt->host, false);
        attempt_raise_quotas(attempt);
        AUTO_VEC struct refusals refusals = {0};
        if (engine_inspect(inquiry->engine, attempt->pod, &attempt->host, 1, &refusals).reason)
            return false;
        if (refusals.count == 0)
            return attempt->change_count > 0 && approach == BY_YIELDING;
        if (!answer_one(attempt, &refusals, approach))
            return approach == BY_MOVING && make_room(attempt, waiting);
    }
    return false;
}

static bool is_over_quota(const struct attempt *attempt)
{
    AUTO_VEC struct refusals refusals = {0};
    engine_inspect(attempt->inquiry->engine, attempt->pod, &attempt->host, 1, &refusals);
    FOR_EACH (refusal, refusals)
        if (refusal->reason == REASON_QUOTA)
            return true;
    return false;
}

static void try_attempt(struct attempts *found, struct attempt attempt, const struct pod *waiting,
                        enum approach approach)
{
    if (pursue(&attempt, waiting, approach) && attempt.cost < TOO_COSTLY)
        VEC_PUSH(*found, attempt);
}

/* A quota is met both ways: by asking for less, and by raising it. */
static void try_node(struct attempts *found, struct attempt base, const struct pod *waiting,
                     const struct host *host, enum approach approach)
{
    base.host = host;
    try_attempt(found, base, waiting, approach);
    base.may_raise_quotas = base.inquiry->cluster->quotas.buckets.count > 0 && is_over_quota(&base);
    if (base.may_raise_quotas)
        try_attempt(found, base, waiting, approach);
}

static bool wants_room(const struct blocked_node *node)
{
    FOR_EACH (refusal, node->refusals)
        if (refusal_is_of_room(refusal))
            return true;
    return false;
}

static void try_all(struct attempts *found, struct attempt base, const struct pod *waiting,
                    const struct survey *survey)
{
    FOR_EACH (node, survey->nodes)
        if (node->refusals.count == 0 && found->count == 0)
            try_node(found, base, waiting, node->host, BY_YIELDING);
    for (size_t i = 0; i < LESSER(survey->groups.count, GROUPS_TRIED); i++) {
        const struct node_group *group = &survey->groups.items[i];
        try_node(found, base, waiting, group->nodes.items[0]->host, BY_YIELDING);
        size_t before = found->count;
        for (size_t j = 0; j < LESSER(group->nodes.count, NODES_TRIED_FOR_MOVES) &&
                           found->count == before && wants_room(group->nodes.items[j]);
             j++)
            try_node(found, base, waiting, group->nodes.items[j]->host, BY_MOVING);
    }
}

static int compare_attempts(const void *left, const void *right)
{
    const struct attempt *a = left, *b = right;
    int order = COMPARE(a->cost, b->cost);
    order = order ? order : symbol_compare(a->host->name, b->host->name);
    return order ? order : COMPARE(a->moves.count, b->moves.count);
}

static bool includes(const struct attempt *larger, const struct attempt *smaller)
{
    struct texts changes = {(const char **)larger->changes, larger->change_count};
    for (size_t i = 0; i < smaller->change_count; i++)
        if (!texts_contain(changes, smaller->changes[i]))
            return false;
    return true;
}

/* Leaves out any that only adds to a better one. */
static void keep_best(struct attempts *found)
{
    SORT(*found, compare_attempts);
    for (size_t i = found->count; i-- > 0;) {
        bool is_needless = false;
        for (size_t j = 0; j < i; j++)
            is_needless = is_needless || includes(&found->items[i], &found->items[j]);
        if (is_needless)
            VEC_REMOVE(*found, i);
    }
    found->count = LESSER(found->count, MOST_FIXES);
}

struct fixes fixes_find(struct inquiry *inquiry, const struct pod *pod, const struct host *only)
{
    if (inquiry->fix_searches++ >= MOST_FIX_SEARCHES)
        return (struct fixes){0};

    const struct record *record = records_of(inquiry->records, &pod->meta);
    struct owner owner = inquiry_owner(inquiry, pod);
    const struct tree *template = record_at(owner.record, "spec.template");
    struct attempt base = {
        .inquiry = inquiry,
        .original = record_tree(record),
        .template = template ? template : record_tree(record),
        .patch = tree_new(&inquiry->arena, TREE_MAP, NULL, 0),
        .tree = record_tree(record),
        .pod = pod,
    };

    SCOPED(survey_free) struct survey survey = survey_make(inquiry, pod);
    while (survey.objection.reason &&
           answer_one(&base, &(struct refusals){&survey.objection, .count = 1}, BY_YIELDING)) {
        survey_free(&survey);
        survey = survey_make(inquiry, base.pod);
    }

    AUTO_VEC struct attempts found = {0};
    if (only) {
        try_node(&found, base, pod, only, BY_YIELDING);
        try_node(&found, base, pod, only, BY_MOVING);
    } else {
        try_all(&found, base, pod, &survey);
    }
    keep_best(&found);

    struct fixes fixes;
    SPAN_ALLOC(&inquiry->arena, fixes, found.count);
    for (size_t i = 0; i < found.count; i++)
        fixes.items[i] = attempt_publish(&found.items[i], owner, record);
    return fixes;
}
