/* What scheduler/writer.c sends, what the API server makes of it, and what comes back. With no
 * fault a write lands at once, and is answered within the second. Each names its pod's UID. */
#include "world.h"

enum {
    WRITE_TIMEOUT_SECONDS = 5,
    LONGEST_GRACE_SECONDS = 30
};

struct write {
    struct action action; /* with references to its objects, while it is awaited */
    struct member *member;
    int uid, machine, term;
    unsigned cards;
    int64_t lands_ms, answered_ms; /* each 0 once it is past, or if it will never be */
    bool is_late, hides_outcome;
    enum outcome outcome;
};

static void for_each_object(const struct action *action, void (*visit)(const struct object *))
{
    const void *objects[] = {action->pod, action->hold, action->victim};
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        if (objects[i])
            visit(objects[i]);
}

static void retain(const struct object *object)
{
    object_retain(object);
}

static bool finds_pod(const struct write *write, enum phase phase)
{
    return write->member->phase == phase && write->member->uid == write->uid;
}

/* Now and then it goes on for minutes, as with a broken admission webhook. */
static bool suffers(struct world *world, enum fault_type fault, int64_t *until_ms)
{
    if (world->now_ms < *until_ms)
        return true;
    if (!fault_strikes(world, fault))
        return false;
    if (one_in(world->dice, 3))
        *until_ms = world->now_ms + roll_outage_ms(world);
    return true;
}

static bool is_refused(struct world *world, struct member *member, enum fault_type fault)
{
    bool refuses = suffers(world, fault, &member->refused_until_ms);
    member->task->is_wounded |= refuses;
    return refuses;
}

/* A pod that is gone gives 404. One that is bound, or is a namesake, gives 409, and that is no
 * refusal: it is also the answer to a Binding that was stored. */
static enum outcome land_binding(struct world *world, const struct write *write)
{
    struct member *member = write->member;
    if (member->phase == PHASE_ABSENT)
        return OUTCOME_REFUSED;
    if (!finds_pod(write, PHASE_PENDING)) {
        world->feats[FEAT_BINDS_OVERTAKEN]++;
        return OUTCOME_UNKNOWN;
    }
    if (is_refused(world, member, FAULT_BIND_REFUSED)) {
        member->is_offered &= member->is_in_doubt || write->term != world->term;
        return OUTCOME_REFUSED;
    }

    member->is_unfenced = member->is_unseen = write->is_late && write->term != world->term;
    world->feats[FEAT_UNFENCED_BINDS] += member->is_unfenced;
    world->feats[member->task->share_mib ? FEAT_SHARES_BOUND : FEAT_WHOLE_CARDS_BOUND]++;
    world->feats[FEAT_COUNTED_CARDS_BOUND] += world->machines[write->machine].is_counted;
    world->feats[FEAT_GANG_MEMBERS_BOUND] += member->task->style != GANG_NONE;
    world_bind_member(world, member, write->machine, write->cards);
    laws_check_bind(world, member);
    return OUTCOME_DONE;
}

static enum outcome land_eviction(struct world *world, const struct write *write)
{
    struct member *member = write->member;
    if (!finds_pod(write, PHASE_RUNNING)) {
        check(!finds_pod(write, PHASE_TERMINATING) || world_is_troubled(world),
              "j%d was evicted twice", member->task->number);
        bool is_namesake = member->phase != PHASE_ABSENT && member->uid != write->uid;
        return is_namesake ? OUTCOME_REFUSED : OUTCOME_DONE; /* a UID cannot be patched */
    }
    member->ordered_ms = member->task->ordered_ms = world->ordered_ms = world->now_ms;
    if (is_refused(world, member, FAULT_EVICTION_REFUSED))
        return OUTCOME_REFUSED;

    member->phase = PHASE_TERMINATING;
    member->due_ms = world->now_ms + roll_ms(world, LONGEST_GRACE_SECONDS);
    world->evictions++;
    world->evicted_ms = world->now_ms;
    if (task_count(member->task, PHASE_RUNNING) == 0)
        member->task->evicted_ms = world->now_ms;
    store_member(world, member);
    return OUTCOME_DONE;
}

static enum outcome land_failure(struct world *world, const struct write *write)
{
    struct task *task = write->member->task;
    if (write->member->uid != write->uid)
        return OUTCOME_REFUSED;
    check(task->is_hard && world->now_ms >= task->submitted_ms + GANG_DEADLINE_MS,
          "j%d was failed without cause", task->number);
    world_end_task(world, task);
    return OUTCOME_DONE;
}

static void land(struct world *world, struct write *write)
{
    write->lands_ms = 0;
    write->outcome = write->action.type == ACTION_BIND    ? land_binding(world, write)
                     : write->action.type == ACTION_EVICT ? land_eviction(world, write)
                                                          : land_failure(world, write);
}

static int last_number(const char *name)
{
    return name[strlen(name) - 1] - '0';
}

static void offer(struct world *world, struct write *write)
{
    const struct hold *hold = write->action.hold;
    write->machine = last_number(hold->node_name->text);
    FOR_EACH (grant, hold->allocation)
        write->cards |= 1U << last_number(grant->uuid->text);

    struct member *member = write->member;
    if (!finds_pod(write, PHASE_PENDING))
        return;
    if (!member->is_in_doubt) {
        laws_check_offer(world, member);
        room_offer(world, member, write->machine, write->cards);
        return;
    }
    check(member->machine == write->machine && member->cards == write->cards,
          "%s is sent elsewhere while a Binding of it may yet land", hold->meta.key);
    room_offer_again(world, member);
}

/* True if the leader is paused between checking its lease and sending this. */
static bool roll_fate(struct world *world, struct write *write)
{
    if (fault_strikes(world, FAULT_WRITE_SLOW)) {
        write->lands_ms += roll_ms(world, WRITE_TIMEOUT_SECONDS);
        write->answered_ms = write->lands_ms + roll_ms(world, 2) - SECOND_MS;
    }
    if (write->action.type == ACTION_EVICT && fault_strikes(world, FAULT_EVICTION_REPLY_LOST)) {
        write->hides_outcome = true;
        world_trouble(world, world->now_ms);
    }
    if (write->action.type != ACTION_BIND)
        return false;

    bool is_paused = fault_strikes(world, FAULT_LEADER_PAUSED);
    if (is_paused || fault_strikes(world, FAULT_BIND_LATE)) {
        write->lands_ms += LEASE_MS + roll_ms(world, 20);
        write->is_late = write->hides_outcome = true;
    } else if (suffers(world, FAULT_BIND_LOST, &write->member->unheard_until_ms)) {
        write->lands_ms = 0;
        write->hides_outcome = true;
    } else if (fault_strikes(world, FAULT_BIND_REPLY_LOST)) {
        write->answered_ms = world->now_ms; /* the connection breaks, and the write goes on */
        write->hides_outcome = true;
    } else if (fault_strikes(world, FAULT_BIND_FALSE_CONFLICT)) {
        write->hides_outcome = true;
    }
    if (write->hides_outcome && finds_pod(write, PHASE_PENDING))
        write->member->is_in_doubt = write->member->task->is_wounded = true;
    return is_paused;
}

bool writes_send(struct world *world, const struct action *action)
{
    const struct pod *pod = action->victim ? action->victim : action->pod;
    struct write write = {*action,
                          member_named(world, pod->meta.name),
                          pod_uid(pod),
                          .term = world->term,
                          .lands_ms = world->now_ms,
                          .answered_ms = world->now_ms};
    for_each_object(action, retain);
    if (action->type == ACTION_BIND)
        offer(world, &write);

    bool is_paused = roll_fate(world, &write);
    if (GREATER(write.lands_ms, write.answered_ms) > world->now_ms)
        world_trouble(world, GREATER(write.lands_ms, write.answered_ms));
    if (write.lands_ms == world->now_ms)
        land(world, &write);
    VEC_PUSH(world->writes, write);
    return !is_paused;
}

void writes_tend(struct world *world)
{
    size_t kept = 0;
    FOR_EACH (write, world->writes) {
        if (write->lands_ms && write->lands_ms <= world->now_ms)
            land(world, write);
        if (write->lands_ms || write->answered_ms)
            world->writes.items[kept++] = *write;
    }
    world->writes.count = kept;
}

static void stop_awaiting(struct write *write)
{
    for_each_object(&write->action, object_release);
    write->answered_ms = 0;
}

bool writes_answer(struct world *world)
{
    static const char *const words[] = {
        [OUTCOME_DONE] = "done", [OUTCOME_REFUSED] = "refused", [OUTCOME_UNKNOWN] = "unknown"};
    FOR_EACH (write, world->writes) {
        if (!write->answered_ms || write->answered_ms > world->now_ms)
            continue;
        enum outcome outcome = write->hides_outcome ? OUTCOME_UNKNOWN : write->outcome;
        world_trace(world, "answer for %s: %s", write->action.pod->meta.key, words[outcome]);
        leader_step(world, (struct control_event){EVENT_ANSWER, .action = &write->action,
                                                  .outcome = outcome});
        stop_awaiting(write);
        return true;
    }
    return false;
}

bool writes_are_answered(const struct world *world)
{
    FOR_EACH (write, world->writes)
        if (write->answered_ms)
            return false;
    return true;
}

void writes_abandon(struct world *world)
{
    FOR_EACH (write, world->writes)
        if (write->answered_ms)
            stop_awaiting(write);
}
