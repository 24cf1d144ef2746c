#include "control/plan.h"

struct planner {
    struct plan plan;
    struct control *control;
    struct map entries; /* by key */
    int64_t now_ms;
};

static void keep(struct plan *plan, const struct object *object)
{
    VEC_PUSH(plan->kept, object_retain(object));
}

static void step(struct planner *planner, struct control_event event)
{
    control_step(planner->control, event, planner->now_ms);
}

static void remove_pod(struct planner *planner, const struct pod *pod)
{
    step(planner, (struct control_event){EVENT_REMOVE, .kind = KIND_POD, .key = pod->meta.key});
}

static struct decision *keep_refusal(struct plan *plan, const struct decision *decision)
{
    struct decision *kept = ARENA_NEW(&plan->arena, struct decision);
    *kept = decision_copy(&plan->arena, decision);
    FOR_EACH (victim, kept->preemption.victims)
        keep(plan, &victim->pod->meta);
    if (kept->diagnosis.pod)
        keep(plan, &kept->diagnosis.pod->meta);
    if (kept->diagnosis.reservation)
        keep(plan, &kept->diagnosis.reservation->meta);
    return kept;
}

/* Evicted pods go, and with them any that were waited for too. A pod that would only wait for
 * others to finish terminating stays unplaced: until they have, the room is theirs. */
static void evict(struct planner *planner, struct plan_entry *entry)
{
    const struct preemption *preemption = &entry->refusal->preemption;
    if (preemption->evictions == 0)
        return;
    FOR_EACH (victim, preemption->victims) {
        if (!victim->leaving)
            VEC_PUSH(entry->evicts, victim->pod);
        remove_pod(planner, victim->pod);
    }
}

/* The members of a gang share a refusal, and the first that is nominated has its evictions. */
static void note_refusals(struct planner *planner, const struct actions *actions)
{
    struct decision *refusal = NULL;
    struct plan_entry *nominee = NULL;
    FOR_EACH (action, *actions) {
        if (action->type != ACTION_REFUSE)
            continue;
        struct plan_entry *entry = map_get(&planner->entries, action->pod->meta.key);
        refusal = entry->refusal =
            refusal ? refusal : keep_refusal(&planner->plan, action->decision);
        nominee = !nominee && action->hold ? entry : nominee;
    }
    if (nominee)
        evict(planner, nominee);
}

static void take_turn(struct planner *planner)
{
    const struct actions *actions =
        control_step(planner->control, (struct control_event){.type = EVENT_TURN}, planner->now_ms);
    if (actions->count == 0)
        return;

    struct action last = actions->items[actions->count - 1];
    if (last.type != ACTION_BIND) {
        note_refusals(planner, actions);
        return;
    }
    struct plan_entry *entry = map_get(&planner->entries, last.pod->meta.key);
    entry->hold = last.hold;
    keep(&planner->plan, &last.hold->meta);
    step(planner, (struct control_event){EVENT_ANSWER, .action = &last, .outcome = OUTCOME_DONE});
}

static void run_until_idle(struct planner *planner)
{
    while (control_next_turn_ms(planner->control) <= planner->now_ms)
        take_turn(planner);
}

static int compare_age(const void *a, const void *b)
{
    return pod_compare_age(((const struct plan_entry *)a)->pod,
                           ((const struct plan_entry *)b)->pod);
}

static int compare_urgency(const void *a, const void *b)
{
    return pod_compare_urgency(((const struct plan_entry *)a)->pod,
                               ((const struct plan_entry *)b)->pod);
}

static void submit(struct planner *planner, const struct pod *pod)
{
    step(planner, (struct control_event){EVENT_PUT, .object = &pod->meta});
}

/* A gang comes all at once, with its first member. */
static void decide_alone(struct planner *planner, struct cluster *cluster, const struct pod *pod)
{
    SCOPED(arena_free) struct arena arena = {0};
    if (cluster_get(cluster, KIND_POD, pod->meta.key) != pod ||
        cluster_get(cluster, KIND_HOLD, pod->meta.key))
        return;

    struct pods members = {&pod, 1};
    if (pod->membership->gang && pod->waiting->gates.count == 0)
        members = roster_of(&arena, cluster, pod).waiting;
    FOR_EACH (member, members)
        submit(planner, *member);
    run_until_idle(planner);
    FOR_EACH (member, members)
        if (!((struct plan_entry *)map_get(&planner->entries, (*member)->meta.key))->hold)
            remove_pod(planner, *member);
}

struct plan plan_make(struct cluster *cluster, const struct pod *const *pods, size_t count,
                      struct plan_options options)
{
    options.control.takes_any_scheduler = options.control.is_snapshot = true;
    options.control.max_binds_in_flight = 1;
    if (options.one_by_one) {
        options.control.preemption = PREEMPT_OFF;
        options.control.reserves = false;
    }
    struct planner planner = {.control = control_new(cluster, options.control),
                              .now_ms = options.now_ms};
    struct plan *plan = &planner.plan;

    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(plan->entries, (struct plan_entry){.pod = pods[i]});
        keep(plan, &pods[i]->meta);
    }
    SORT(plan->entries, options.one_by_one ? compare_age : compare_urgency);
    FOR_EACH (entry, plan->entries)
        map_put(&planner.entries, entry->pod->meta.key, entry);

    FOR_EACH (entry, plan->entries)
        if (options.one_by_one)
            decide_alone(&planner, cluster, entry->pod);
        else
            submit(&planner, entry->pod);
    run_until_idle(&planner);
    control_free(planner.control);

    /* What is left of nominations holds nothing yet. */
    while (cluster->promised.count > 0)
        cluster_remove(cluster, KIND_HOLD, cluster->promised.items[0]->meta.key);
    map_free(&planner.entries);
    return planner.plan;
}

struct holds plan_find_kept_room(struct plan *plan, struct cluster *cluster,
                                 struct plan_options options)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(cluster);
    options.control.is_snapshot = true;
    AUTO(control_free) struct control *control = control_new(cluster, options.control);
    MAP_FOR_EACH (const struct pod, pod, &cluster->objects[KIND_POD])
        if (pod_is_pending(pod)) /* putting it again leaves the map as it is */
            control_step(control, (struct control_event){EVENT_PUT, .object = &pod->meta},
                         options.now_ms);
    control_begin(control, options.now_ms);

    const struct map *held = &cluster->objects[KIND_HOLD];
    struct holds holds = {arena_alloc(&plan->arena, held->count, sizeof(*holds.items)), 0};
    MAP_FOR_EACH (const struct hold, hold, held) {
        holds.items[holds.count++] = hold;
        keep(plan, &hold->meta);
    }
    return holds;
}

void plan_add(struct plan *plan, const struct pod *pod, const struct hold *hold,
              const struct decision *refusal)
{
    VEC_PUSH(plan->entries,
             (struct plan_entry){
                 pod, hold,
                 .refusal = hold ? NULL : arena_copy(&plan->arena, refusal, 1, sizeof(*refusal))});
    keep(plan, hold ? &hold->meta : &pod->meta);
}

void plan_free(struct plan *plan)
{
    FOR_EACH (entry, plan->entries)
        VEC_FREE(entry->evicts);
    FOR_EACH (object, plan->kept)
        object_release(*object);
    VEC_FREE(plan->kept);
    VEC_FREE(plan->entries);
    arena_free(&plan->arena);
}
