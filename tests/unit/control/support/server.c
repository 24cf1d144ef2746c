/* A write takes effect at once. Its answer and its echo on the watch come within the same second,
 * but any number of turns later. BERTH_TRACE=1 prints all that passes. */
#include "world.h"

#include <stdio.h>

enum {
    MOST_TURNS_AT_ONCE = 5000,
    LONGEST_GRACE_SECONDS = 30
};

static void trace(const struct world *world, const char *verb, const char *subject)
{
    if (getenv("BERTH_TRACE"))
        fprintf(stderr, "%lld %s %s\n", (long long)world->now_ms / SECOND_MS, verb, subject);
}

static void trace_promises(const struct world *world)
{
    FOR_EACH (hold, world->cluster->promised) {
        AUTO_FREE char *text =
            xasprintf("%s on %s at %lld", (*hold)->meta.key, symbol_text((*hold)->node_name),
                      (long long)(*hold)->needed_ms / SECOND_MS);
        trace(world, (*hold)->purpose == HOLD_RESERVED ? "reserved" : "nominated", text);
    }
}

void server_put(struct world *world, char *text)
{
    trace(world, "put", text);
    const struct object *object = parse_object(world->cluster, text);
    check(!object->fault.text, "%s in %s", object->fault.text, text);
    VEC_PUSH(world->messages, (struct message){.event = {EVENT_PUT, .object = object}});
    free(text);
}

void server_remove(struct world *world, enum kind kind, char *key)
{
    trace(world, "remove", key);
    VEC_PUSH(world->messages,
             (struct message){{EVENT_REMOVE, .kind = kind, .key = key}, .key = key});
}

void server_show_member(struct world *world, const struct member *member)
{
    if (member->phase == PHASE_ABSENT)
        server_remove(world, KIND_POD, member_key(member));
    else
        server_put(world, member_manifest(world, member));
}

void server_show_budget(struct world *world)
{
    int allowance = GREATER(laws_allowance(world), 0);
    if (allowance != world->shown_allowance)
        server_put(world, budget_manifest(allowance));
    world->shown_allowance = allowance;
}

static void for_each_object(const struct message *message, void (*visit)(const struct object *))
{
    const void *objects[] = {message->event.object, message->action.pod, message->action.hold,
                             message->action.victim};
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        if (objects[i])
            visit(objects[i]);
}

static void retain(const struct object *object)
{
    object_retain(object);
}

static void answer(struct world *world, const struct action *action, enum outcome outcome)
{
    struct message message = {{EVENT_ANSWER, .outcome = outcome}, .action = *action};
    for_each_object(&message, retain);
    VEC_PUSH(world->messages, message);
}

static void message_free(struct message *message)
{
    for_each_object(message, object_release);
    free(message->key);
}

static void deliver(struct world *world)
{
    SCOPED(message_free) struct message message = world->messages.items[0];
    VEC_REMOVE(world->messages, 0);
    message.event.action = &message.action;
    control_step(world->control, message.event, world->now_ms);
}

void server_stop_scheduler(struct world *world)
{
    FOR_EACH (message, world->messages)
        message_free(message);
    VEC_FREE(world->messages);
    engine_free(world->second_opinion);
    control_free(world->control);
    cluster_free(world->cluster);
}

static void list_task(struct world *world, struct task *task)
{
    task->is_wounded = true;
    if (task->style == GANG_PLUGINS || task->style == GANG_VOLCANO)
        server_put(world, group_manifest(task));
    FOR_EACH_MEMBER (member, task) {
        member->is_in_doubt = false;
        if (member->phase != PHASE_ABSENT)
            server_show_member(world, member);
    }
}

static void list_everything(struct world *world)
{
    server_put(world, queues_manifest(world));
    world->shown_allowance = -1;
    server_show_budget(world);
    for (int machine = 0; machine < world->machine_count; machine++)
        if (!world->machines[machine].lost_until_ms)
            server_put(world, machine_manifest(world, machine));
    FOR_EACH (task, world->live)
        list_task(world, *task);
    while (world->messages.count > 0)
        deliver(world);
}

void server_restart_scheduler(struct world *world)
{
    static const char *names[] = {"berth"};
    struct control_settings settings = {
        .engine = {.live = true, .scheduler_names = {names, 1}},
        .preemption = PREEMPT_ON,
        .max_evictions_per_minute = world->evictions_per_minute,
        .max_binds_in_flight = 1 + (size_t)roll(world->dice, 4),
        .long_line = (size_t)roll(world->dice, 4),
        .reserves = !world->forgoes_reservations,
        .reserve_after_ms = USUAL_RESERVE_AFTER_MS,
        .gang_deadline_ms = GANG_DEADLINE_MS,
    };
    trace(world, "start", "the scheduler");
    if (world->control)
        server_stop_scheduler(world);
    world->cluster = cluster_new();
    world->control = control_new(world->cluster, settings);
    world->second_opinion = engine_new(world->cluster, settings.engine);
    world->restarted_ms = world->now_ms;
    list_everything(world);
}

static bool by_mishap(struct world *world, int sides)
{
    return world->has_mishaps && one_in(world->dice, sides);
}

static int last_number(const char *name)
{
    return name[strlen(name) - 1] - '0';
}

static void land(struct world *world, struct member *member, const struct hold *hold)
{
    member->phase = PHASE_RUNNING;
    member->started_ms = world->now_ms;
    member->machine = last_number(hold->node_name->text);
    member->cards = 0;
    FOR_EACH (grant, hold->allocation)
        member->cards |= 1U << last_number(grant->uuid->text);
    laws_check_bind(world, member);
    if (world->machines[member->machine].lost_until_ms)
        member->due_ms = world->now_ms + SECOND_MS;
    server_show_member(world, member);
}

static bool is_current(const struct member *member, const struct pod *pod, enum phase phase)
{
    return member->phase == phase && strtol(pod->meta.uid + 1, NULL, 10) == member->uid;
}

static bool is_refused(struct world *world, struct member *member)
{
    if (by_mishap(world, 30))
        member->refused_until_ms = world->now_ms + (int64_t)roll(world->dice, 200) * SECOND_MS;
    if (world->now_ms >= member->refused_until_ms && !by_mishap(world, 20))
        return false;
    member->task->is_wounded = true;
    return true;
}

static enum outcome bind(struct world *world, const struct action *action)
{
    struct member *member = member_of(world, action->pod);
    if (!is_current(member, action->pod, PHASE_PENDING) || is_refused(world, member))
        return OUTCOME_REFUSED;
    if (by_mishap(world, 20)) {
        member->task->is_wounded = member->is_in_doubt = true;
        return OUTCOME_UNKNOWN;
    }

    land(world, member, action->hold);
    return by_mishap(world, 20) ? OUTCOME_UNKNOWN : OUTCOME_DONE;
}

static enum outcome evict(struct world *world, const struct action *action)
{
    struct member *member = member_of(world, action->victim);
    check(member->phase != PHASE_TERMINATING, "%s was evicted twice", action->victim->meta.key);
    member->ordered_ms = world->now_ms;
    if (is_refused(world, member))
        return OUTCOME_REFUSED;

    member->phase = PHASE_TERMINATING;
    member->due_ms =
        world->now_ms + (int64_t)(1 + roll(world->dice, LONGEST_GRACE_SECONDS)) * SECOND_MS;
    world->evictions++;
    world->evicted_ms = world->now_ms;
    if (task_count(member->task, PHASE_RUNNING) == 0)
        member->task->evicted_ms = world->now_ms;
    server_show_member(world, member);
    return OUTCOME_DONE;
}

static void carry_out(struct world *world, const struct action *action)
{
    static const char *const verbs[] = {[ACTION_BIND] = "bind",
                                        [ACTION_EVICT] = "evict for",
                                        [ACTION_FAIL] = "fail",
                                        [ACTION_REFUSE] = "refuse"};
    trace(world, verbs[action->type], action->pod->meta.key);
    if (action->type == ACTION_BIND) {
        answer(world, action, bind(world, action));
    } else if (action->type == ACTION_EVICT) {
        answer(world, action, evict(world, action));
    } else if (action->type == ACTION_FAIL) {
        struct task *task = member_of(world, action->pod)->task;
        check(task->is_hard && world->now_ms >= task->submitted_ms + GANG_DEADLINE_MS,
              "%s was failed without cause", action->pod->meta.key);
        world_end_task(world, task);
    }
}

static void take_turn(struct world *world)
{
    const struct actions *actions =
        control_step(world->control, (struct control_event){.type = EVENT_TURN}, world->now_ms);
    world->turned_ms = world->now_ms;
    FOR_EACH (action, *actions)
        carry_out(world, action);
    FOR_EACH (action, *actions)
        if (action->type == ACTION_EVICT)
            laws_check_eviction(world, action->hold ? member_of(world, action->pod)->task : NULL,
                                member_of(world, action->victim));
    if (getenv("BERTH_TRACE"))
        trace_promises(world);
    server_show_budget(world);
    if (actions->count > 0 && actions->items[0].type == ACTION_BIND && by_mishap(world, 40))
        server_restart_scheduler(world);
}

void server_settle(struct world *world)
{
    server_show_budget(world);
    while (world->messages.count > 0)
        deliver(world);

    for (int turns = 0;;) {
        bool has_turn = control_next_turn_ms(world->control) <= world->now_ms;
        if (world->messages.count > 0 && (!has_turn || one_in(world->dice, 2))) {
            deliver(world);
        } else if (has_turn) {
            check(turns++ < MOST_TURNS_AT_ONCE, "turns do not come to rest");
            take_turn(world);
        } else {
            return;
        }
    }
}
