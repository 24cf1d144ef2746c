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

static void note_refusal(struct planner *planner, struct plan_entry *entry,
                         const struct decision *decision)
{
    struct plan *plan = &planner->plan;
    if (!entry->refusal)
        entry->refusal = ARENA_NEW(&plan->arena, struct decision);
    *entry->refusal = *decision;

    struct preemption *preemption = &entry->refusal->preemption;
    preemption->placement = (struct placement){.host = preemption->placement.host};
    SPAN_COPY(&plan->arena, preemption->victims, decision->preemption.victims);
    FOR_EACH (victim, preemption->victims)
        keep(plan, &victim->pod->meta);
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

static void take_turn(struct planner *planner)
{
    const struct actions *actions =
        control_step(planner->control, (struct control_event){.type = EVENT_TURN}, planner->now_ms);
    if (actions->count == 0)
        return;

    /* A turn ends in a bind or a refusal; any evictions before that are in its decision. */
    struct action last = actions->items[actions->count - 1];
    struct plan_entry *entry = map_get(&planner->entries, last.pod->meta.key);
    if (last.type == ACTION_BIND) {
        entry->hold = last.hold;
        keep(&planner->plan, &last.hold->meta);
        step(planner,
             (struct control_event){EVENT_ANSWER, .action = &last, .outcome = OUTCOME_DONE});
    } else {
        note_refusal(planner, entry, last.decision);
        if (last.hold)
            evict(planner, entry);
    }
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

struct plan plan_make(struct cluster *cluster, const struct pod *const *pods, size_t count,
                      struct plan_options options)
{
    options.control.takes_any_scheduler = true;
    options.control.max_binds_in_flight = 1;
    if (options.one_by_one)
        options.control.preemption = PREEMPT_OFF;

    struct planner planner = {.control = control_new(cluster, options.control),
                              .now_ms = options.now_ms};
    struct plan *plan = &planner.plan;
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(plan->entries, (struct plan_entry){.pod = pods[i]});
        keep(plan, &pods[i]->meta);
    }
    SORT(plan->entries, options.one_by_one ? compare_age : compare_urgency);

    FOR_EACH (entry, plan->entries) {
        map_put(&planner.entries, entry->pod->meta.key, entry);
        step(&planner, (struct control_event){EVENT_PUT, .object = &entry->pod->meta});
        if (options.one_by_one) {
            run_until_idle(&planner);
            if (!entry->hold)
                remove_pod(&planner, entry->pod);
        }
    }
    run_until_idle(&planner);

    /* What is left of nominations holds nothing yet. */
    while (cluster->nominations.count > 0)
        cluster_remove(cluster, KIND_HOLD, cluster->nominations.items[0]->meta.key);
    control_free(planner.control);
    map_free(&planner.entries);
    return planner.plan;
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
