#include "control/state.h"
#include "model/change.h"

struct control *control_new(struct cluster *cluster, struct control_settings settings)
{
    struct control *control = NEW(struct control);
    control->cluster = cluster;
    control->engine = engine_new(cluster, settings.engine);
    control->settings = settings;
    backlog_init(&control->backlog, cluster);
    gangs_init(&control->gangs);
    return control;
}

static void forget_list(struct control *control, enum kind kind)
{
    MAP_FOR_EACH (const struct object, object, &control->listed[kind])
        object_release(object);
    map_free(&control->listed[kind]);
    control->listing[kind] = false;
}

const struct object *control_keep(struct control *control, const struct object *object)
{
    VEC_PUSH(control->kept, object_retain(object));
    return object;
}

static void forget_step(struct control *control)
{
    control->actions.count = 0;
    while (control->kept.count > 0)
        object_release(VEC_POP(control->kept));
    arena_reset(&control->arena);
}

static void set_refused_config(struct control *control, enum kind kind, const struct object *object)
{
    if (control->refused_configs[kind])
        object_release(control->refused_configs[kind]);
    control->refused_configs[kind] = object ? object_retain(object) : NULL;
}

void control_free(struct control *control)
{
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++) {
        forget_list(control, kind);
        set_refused_config(control, kind, NULL);
    }
    for (struct booking *booking; (booking = map_next(&control->bookings, &(size_t){0}));)
        reservation_end(control, booking);
    map_free(&control->bookings);
    forget_step(control);
    VEC_FREE(control->kept);
    arena_free(&control->arena);
    gangs_free(&control->gangs);
    eviction_free(control);
    devices_forget_withdrawals(control);
    backlog_free(&control->backlog);
    engine_free(control->engine);
    VEC_FREE(control->actions);
    VEC_FREE(control->refusals);
    free(control);
}

/* Before the change is made. */
static void note_room(struct control *control, const struct object *old)
{
    const struct pod *pod = (const struct pod *)old;
    const struct hold *hold = (const struct hold *)old;
    if (old->kind == KIND_POD)
        backlog_note_opening(&control->backlog, (struct opening){pod, pod->node_name}, false);
    else if (old->kind == KIND_HOLD)
        backlog_note_opening(&control->backlog, (struct opening){hold->pod, hold->node_name},
                             hold_is_promise(hold));
    else
        backlog_note_changes(&control->backlog, CHANGE_ROOM);
}

void control_change(struct control *control, enum kind kind, const char *key,
                    const struct object *object)
{
    const struct object *old = cluster_get(control->cluster, kind, key);
    unsigned changes = changes_between(old, object);
    if (kind == KIND_DEVICE_CLAIM)
        devices_note_claim(control, key, object);
    if (old || object)
        gangs_note_change(control, old, object);
    if (old && changes & CHANGE_ROOM)
        note_room(control, old);
    if (object)
        cluster_put(control->cluster, object);
    else
        cluster_remove(control->cluster, kind, key);

    backlog_note_changes(&control->backlog, changes & ~(unsigned)CHANGE_ROOM);
    if (object && changes & CHANGE_ARRIVAL)
        backlog_note_arrival(&control->backlog, control->cluster,
                             kind == KIND_HOLD ? ((const struct hold *)object)->pod
                                               : (const struct pod *)object);
}

const struct hold *control_hold_of(const struct control *control, const struct ticket *ticket)
{
    return cluster_get(control->cluster, KIND_HOLD, ticket->pod->meta.key);
}

const struct hold *control_hold(struct control *control, enum hold_purpose purpose,
                                const struct hold *found)
{
    const struct hold *hold = hold_with_devices(
        hold_new(purpose, found->pod, found->node_name, found->allocation, found->volumes),
        found->devices);
    control_change(control, KIND_HOLD, hold->meta.key, &hold->meta);
    object_release(&hold->meta);
    if (purpose == HOLD_BINDING)
        packer_note_placement(engine_packer(control->engine), hold->pod);
    return hold;
}

void control_release(struct control *control, const struct ticket *ticket)
{
    control_change(control, KIND_HOLD, ticket->pod->meta.key, NULL);
}

void control_start_over(struct control *control, struct ticket *ticket)
{
    assert(!ticket->bind_in_doubt);

    ticket->volumes_deadline_ms = 0;
    devices_withdraw(control, ticket->pod, NULL);
    struct hold kept = *control_hold_of(control, ticket);
    kept.volumes.count = 0;
    if (ticket->pod->membership->gang && !hold_is_promise(&kept))
        control_hold(control, HOLD_GANG, &kept);
    else
        control_release(control, ticket);
    gangs_note_member(control, ticket->pod, false);
    backlog_back_off(&control->backlog, ticket, control->now_ms);
}

bool control_takes(const struct control *control, const struct pod *pod)
{
    return control->settings.takes_any_scheduler ||
           texts_contain(control->settings.engine.scheduler_names, pod->scheduler_name->text);
}

static bool wants_ticket(const struct control *control, const struct pod *pod)
{
    return pod && pod_is_pending(pod) && control_takes(control, pod) &&
           (!control->settings.shadows || shadow_follows(pod));
}

/* Whether a pending pod's new version could be decided differently from its old one. */
static bool asks_anew(const struct control *control, const struct pod *old, const struct pod *new)
{
    return old->shape != new->shape || !SPAN_EQUAL(old->claims, new->claims) ||
           !membership_equal(old->membership, new->membership) ||
           !labels_equal(old->meta.labels, new->meta.labels) ||
           !scope_traits_equal(old->traits, new->traits) ||
           old->waiting->gates.count != new->waiting->gates.count ||
           !text_equal(old->waiting->unsupported.text, new->waiting->unsupported.text) ||
           !text_equal(old->meta.fault.text, new->meta.fault.text) ||
           (control->settings.shadows && !text_equal(old->waiting->message, new->waiting->message));
}

/* `pod` is what now has the ticket's key, if anything does. */
static void close_ticket(struct control *control, struct ticket *ticket, const struct pod *pod)
{
    if (ticket->booking)
        reservation_end(control, ticket->booking);

    const struct hold *hold = control_hold_of(control, ticket);
    if (hold && pod && hold->purpose == HOLD_BINDING && hold_has_landed(hold, pod))
        binding_confirm(control, ticket, pod);

    if (hold && pod && hold_is_fulfilled_by(hold, pod)) {
        cluster_remove(control->cluster, KIND_HOLD, pod->meta.key); /* which frees no room */
        if (control_has_long_line(control))
            backlog_note_settling(&control->backlog);
        else
            backlog_note_changes(&control->backlog, CHANGE_SETTLED);
    } else {
        control_release(control, ticket);
    }
    backlog_drop(&control->backlog, ticket);
}

static void track_pod(struct control *control, const char *key, const struct pod *pod)
{
    struct ticket *ticket = map_get(&control->backlog.tickets, key);
    bool wanted = wants_ticket(control, pod);
    if (ticket && wanted && text_equal(ticket->pod->meta.uid, pod->meta.uid)) {
        if (ticket->stage <= STAGE_BLOCKED && asks_anew(control, ticket->pod, pod))
            backlog_reconsider(&control->backlog, ticket);
        backlog_update(&control->backlog, ticket, pod);
        return;
    }
    if (ticket)
        close_ticket(control, ticket, pod);
    if (wanted)
        backlog_add(&control->backlog, pod);
    if (wanted && control->has_begun)
        packer_note_arrival(engine_packer(control->engine), pod);
}

/* A bad queue file leaves the last good one in force. Only at the start is there none. */
static bool refuses_config(struct control *control, const struct object *object)
{
    if (object->kind != KIND_OWN_QUEUES && object->kind != KIND_YUNIKORN_QUEUES)
        return false;

    const struct object *known = cluster_get(control->cluster, object->kind, object->key);
    const struct object *refused = control->refused_configs[object->kind];
    bool refuses = object->fault.text && (known ? !known->fault.text : control->was_synced) &&
                   queue_books_look_in(&control->cluster->books, object->ns);
    if (refuses || (refused && text_equal(refused->key, object->key)))
        set_refused_config(control, object->kind, refuses ? object : NULL);
    return refuses;
}

static void put_object(struct control *control, const struct object *object)
{
    if (control->listing[object->kind]) {
        const struct object *earlier =
            map_put(&control->listed[object->kind], object->key, (void *)object_retain(object));
        if (earlier)
            object_release(earlier);
    }

    if (refuses_config(control, object))
        return;
    const void *old = cluster_get(control->cluster, object->kind, object->key);
    binding_note_news(control, old, object);
    if (object->kind == KIND_POD) {
        const struct pod *pod = (const struct pod *)object;
        if (control->settings.shadows && old && control_takes(control, pod) &&
            control_is_synced(control))
            shadow_judge_binding(control, old, pod);
        track_pod(control, object->key, pod);
    }
    control_change(control, object->kind, object->key, object);
}

static void remove_object(struct control *control, enum kind kind, const char *key)
{
    /* The key may live in the object. */
    const struct object *known = cluster_get(control->cluster, kind, key);
    AUTO(object_release) const struct object *kept = known ? object_retain(known) : NULL;
    if (known)
        binding_note_news(control, known, NULL);
    if (kind == KIND_POD)
        track_pod(control, key, NULL);
    if (control->refused_configs[kind] && text_equal(control->refused_configs[kind]->key, key))
        set_refused_config(control, kind, NULL);
    control_change(control, kind, key, NULL);
}

static void set_state(struct control *control, enum kind kind, enum kind_state state)
{
    if (control->cluster->states[kind] != state)
        backlog_note_changes(&control->backlog, CHANGE_KIND_STATE);
    cluster_set_state(control->cluster, kind, state);
    forget_list(control, kind);
}

static void end_list(struct control *control, enum kind kind)
{
    assert(control->listing[kind]);

    AUTO_VEC VEC(const char *) gone = {0};
    MAP_FOR_EACH (const struct object, object, &control->cluster->objects[kind])
        if (!map_get(&control->listed[kind], object->key))
            VEC_PUSH(gone, object->key);
    FOR_EACH (key, gone)
        remove_object(control, kind, *key);
    const struct object *refused = control->refused_configs[kind];
    if (refused && !map_get(&control->listed[kind], refused->key))
        set_refused_config(control, kind, NULL);
    set_state(control, kind, STATE_READY);
}

static void take_answer(struct control *control, const struct action *action, enum outcome outcome)
{
    control->binds_in_flight -= action->type == ACTION_BIND;
    if (action->type == ACTION_EVICT && outcome != OUTCOME_DONE) {
        eviction_forget_order(control, action->victim);
        gangs_wake_members(control, action->victim);
    }
    if (action->type == ACTION_RELEASE_CLAIM && outcome == OUTCOME_REFUSED &&
        map_get(&control->withdrawn, action->claim->meta.key) == action->claim)
        devices_forget_withdrawal(control, action->claim->meta.key);
    if (!action->hold)
        return;

    /* An answer about a hold that has since ended says nothing of the pod's present. */
    struct ticket *ticket = map_get(&control->backlog.tickets, action->hold->meta.key);
    if (!ticket || control_hold_of(control, ticket) != action->hold)
        return;
    if (action->type == ACTION_BIND) {
        binding_answer(control, ticket, outcome);
    } else if (outcome != OUTCOME_DONE) {
        control_start_over(control, ticket);
        ticket->failed_to_evict = action->type == ACTION_EVICT;
    }
}

static bool can_take_turn(const struct control *control)
{
    return control_is_synced(control) &&
           control->binds_in_flight < control->settings.max_binds_in_flight;
}

static void recall_pods(struct control *control)
{
    AUTO_VEC struct pod_list waiting = {0};
    MAP_FOR_EACH (const struct ticket, ticket, &control->backlog.tickets)
        VEC_PUSH(waiting, ticket->pod);
    packer_recall(engine_packer(control->engine), waiting);
}

void control_begin(struct control *control, int64_t now_ms)
{
    control->now_ms = now_ms;
    engine_set_time(control->engine, now_ms);
    control->has_begun = true;
    recall_pods(control);
    MAP_FOR_EACH (const struct pod, pod, &control->cluster->objects[KIND_POD])
        gangs_note_member(control, pod, false);
    while (gangs_review_next(control))
        continue;
    if (!control->settings.shadows)
        reservation_open(control);
}

static void take_turn(struct control *control)
{
    if (!can_take_turn(control))
        return;

    engine_set_time(control->engine, control->now_ms);
    queue_books_tidy(control->cluster);
    if (!control->has_begun)
        control_begin(control, control->now_ms);
    if (gangs_review_next(control))
        return;

    backlog_wake_due(&control->backlog, control->now_ms);
    triage(control);
    struct ticket *ticket = line_first(&control->backlog.line);
    if (!ticket || binding_resume(control, ticket))
        return;
    if (control->settings.shadows)
        shadow_judge_refusal(control, ticket);
    else
        turn_take(control, ticket);
}

const struct actions *control_step(struct control *control, struct control_event event,
                                   int64_t now_ms)
{
    control->now_ms = now_ms;
    forget_step(control);
    switch (event.type) {
    case EVENT_PUT:
        put_object(control, event.object);
        break;
    case EVENT_REMOVE:
        remove_object(control, event.kind, event.key);
        break;
    case EVENT_LIST_BEGIN:
        set_state(control, event.kind, STATE_LOADING);
        control->listing[event.kind] = true;
        break;
    case EVENT_LIST_END:
        end_list(control, event.kind);
        break;
    case EVENT_KIND_STATE:
        set_state(control, event.kind, event.state);
        break;
    case EVENT_ANSWER:
        take_answer(control, event.action, event.outcome);
        break;
    case EVENT_TURN:
        take_turn(control);
        break;
    }
    control->was_synced |= event.type != EVENT_KIND_STATE && control_is_synced(control);
    return &control->actions;
}

int64_t control_next_turn_ms(const struct control *control)
{
    if (!can_take_turn(control))
        return INT64_MAX;
    return LESSER(backlog_next_due_ms(&control->backlog), gangs_next_due_ms(&control->gangs));
}

const struct object *control_refused_config(const struct control *control)
{
    const struct object *own = control->refused_configs[KIND_OWN_QUEUES];
    return own ? own : control->refused_configs[KIND_YUNIKORN_QUEUES];
}

bool control_is_synced(const struct control *control)
{
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++) {
        enum kind_state state = control->cluster->states[kind];
        if (state == STATE_LOADING || (state != STATE_READY && KINDS[kind].need == NEEDED_ALWAYS))
            return false;
    }
    return true;
}

struct control_counts control_count(const struct control *control)
{
    const size_t *counts = control->backlog.counts;
    return (struct control_counts){
        .ready = counts[STAGE_READY],
        .blocked = counts[STAGE_BLOCKED],
        .backing_off = counts[STAGE_BACKING_OFF],
        .binding = counts[STAGE_BINDING],
        .binds_in_flight = control->binds_in_flight,
    };
}

bool control_has_bind_in_doubt(const struct control *control)
{
    MAP_FOR_EACH (const struct ticket, ticket, &control->backlog.tickets)
        if (ticket->bind_in_doubt)
            return true;
    return control->binds_in_flight > 0;
}
