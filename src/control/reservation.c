/* Keeping room for a job that smaller ones would otherwise starve.
 *
 * There is one reservation of nodes, and one of quota for each queue that is full. Each goes to the
 * first job, in the order of turns, that is blocked there and has waited a while. It stays until
 * that job starts, unless a higher priority or a gang that has begun takes it over. Were it always
 * the oldest job's, one queue's backlog would have every turn and no other its fair share. */
#include "control/state.h"

#include "base/text.h"

#define NODES_SCOPE ""

enum {
    REPLAN_AFTER_MS = 10 * 1000,
    HOPELESS_FOR_MS = 5 * 60 * 1000,
    MOST_TRIED_AT_OPENING = 32,
};

struct booking {
    char *scope;        /* the path of a queue, or NODES_SCOPE */
    uint64_t seniority; /* which the job keeps from one scope to the next */
    int64_t planned_ms, needed_ms;
    VEC(struct ticket *) tickets;
    VEC(const struct hold *) holds;
};

static void release_holds(struct control *control, struct booking *booking, bool wakes)
{
    while (booking->holds.count > 0) {
        AUTO(object_release) const struct object *hold = &VEC_POP(booking->holds)->meta;
        if (cluster_get(control->cluster, KIND_HOLD, hold->key) != hold)
            continue;
        if (wakes)
            control_change(control, KIND_HOLD, hold->key, NULL);
        else
            cluster_remove(control->cluster, KIND_HOLD, hold->key);
    }
}

void reservation_end(struct control *control, struct booking *booking)
{
    release_holds(control, booking, true);
    FOR_EACH (ticket, booking->tickets) {
        (*ticket)->booking = NULL;
        if ((*ticket)->precedence == PRECEDENCE_PROMISED)
            (*ticket)->precedence = PRECEDENCE_NONE;
    }
    map_remove(&control->bookings, booking->scope);
    VEC_FREE(booking->tickets);
    VEC_FREE(booking->holds);
    free(booking->scope);
    free(booking);
}

void reservation_end_for(struct control *control, const struct party *party)
{
    FOR_EACH (ticket, party->tickets)
        if ((*ticket)->booking)
            reservation_end(control, (*ticket)->booking);
}

/* NULL if no pod's ending would help. */
static const char *scope_of(const struct diagnosis *diagnosis)
{
    if (diagnosis->queue.path || diagnosis->queue.rejection)
        return queue_refusal_is_of_max(&diagnosis->queue) &&
                       diagnosis->queue.asked <= diagnosis->queue.max
                   ? diagnosis->queue.path
                   : NULL;
    bool lacks_room =
        !diagnosis->objection.reason && !diagnosis->quota.reason && diagnosis->could_fit_later;
    return lacks_room ? NODES_SCOPE : NULL;
}

static bool may_take(const struct control *control, const char *scope, const struct ticket *ticket)
{
    const struct booking *booking = map_get(&control->bookings, scope);
    if (!booking || booking == ticket->booking)
        return true;

    const struct ticket *holder = booking->tickets.items[0];
    if ((holder->precedence == PRECEDENCE_OWED) != (ticket->precedence == PRECEDENCE_OWED))
        return ticket->precedence == PRECEDENCE_OWED;
    return ticket->pod->priority > holder->pod->priority;
}

bool reservation_is_on_offer(const struct control *control)
{
    return control->settings.reserves && !map_get(&control->bookings, NODES_SCOPE);
}

/* Whatever fills a limit of a job that has its nodes may be backfill, which goes in time. */
static const char *choose_scope(struct control *control, const struct ticket *ticket,
                                const struct diagnosis *diagnosis)
{
    const char *held =
        ticket->booking ? arena_strdup(&control->arena, ticket->booking->scope) : NULL;
    if (text_equal(held, NODES_SCOPE) && diagnosis->queue.path && !diagnosis->queue.rejection)
        return held;

    const char *wanted = scope_of(diagnosis);
    return !wanted || may_take(control, wanted, ticket) ? wanted : held;
}

static bool is_same_room(const struct booking *booking, struct holds holds, bool has_nodes)
{
    bool same = booking->holds.count == holds.count;
    for (size_t i = 0; same && i < holds.count; i++) {
        const struct hold *old = booking->holds.items[i], *found = holds.items[i];
        same = text_equal(old->meta.key, found->meta.key) && old->pod->shape == found->pod->shape &&
               labels_equal(old->meta.labels, found->meta.labels) &&
               scope_traits_equal(old->pod->traits, found->pod->traits) &&
               (!has_nodes || (old->node_name == found->node_name &&
                               SPAN_EQUAL(old->allocation, found->allocation)));
    }
    return same;
}

static struct booking *open_booking(struct control *control, const struct party *party,
                                    const char *scope)
{
    struct booking *booking = NEW(struct booking);
    booking->scope = xstrdup(scope);
    const struct booking *earlier = party->tickets.items[0]->booking;
    booking->seniority = earlier ? earlier->seniority : UINT64_MAX - control->bookings_made++;
    reservation_end_for(control, party);
    if (map_get(&control->bookings, booking->scope))
        reservation_end(control, map_get(&control->bookings, booking->scope));

    map_put(&control->bookings, booking->scope, booking);
    FOR_EACH (ticket, party->tickets) {
        VEC_PUSH(booking->tickets, *ticket);
        (*ticket)->booking = booking;
    }
    return booking;
}

/* A later date admits more backfill. One that merely moves with the clock, for a pod in the way has
 * not started, does not count: two reservations would wake each other for ever. */
static bool is_put_off(const struct booking *booking, int64_t needed_ms, int64_t now_ms)
{
    return needed_ms > booking->needed_ms &&
           needed_ms - booking->needed_ms != now_ms - booking->planned_ms;
}

static void book(struct control *control, const struct party *party, const char *scope,
                 struct reservation reservation, bool is_renewal)
{
    bool has_nodes = *scope == '\0';
    struct booking *booking =
        is_renewal ? party->lead->booking : open_booking(control, party, scope);
    bool has_moved = !is_same_room(booking, reservation.holds, has_nodes);
    release_holds(control, booking,
                  has_moved || is_put_off(booking, reservation.needed_ms, control->now_ms));
    booking->needed_ms = reservation.needed_ms;
    booking->planned_ms = control->now_ms;

    FOR_EACH (each, reservation.holds) {
        const struct hold *found = *each;
        if (cluster_get(control->cluster, KIND_HOLD, found->meta.key))
            continue; /* its gang has kept its room */
        struct hold *hold = hold_new(HOLD_RESERVED, found->pod, has_nodes ? found->node_name : NULL,
                                     has_nodes ? found->allocation : (struct allocation){0},
                                     (struct volume_choices){0});
        if (has_nodes)
            hold_with_devices(hold, found->devices);
        hold->needed_ms = reservation.needed_ms;
        hold->seniority = booking->seniority;
        cluster_put(control->cluster, &hold->meta);
        VEC_PUSH(booking->holds, hold);
        if (has_moved && has_nodes)
            backlog_note_arrival(&control->backlog, control->cluster, hold->pod);
    }
}

static bool is_booked_whole(const struct party *party, const char *scope)
{
    const struct booking *booking = party->lead->booking;
    return booking && text_equal(booking->scope, scope) &&
           SPAN_EQUAL(booking->tickets, party->tickets);
}

static int64_t eligible_ms(const struct control *control, const struct ticket *ticket)
{
    int64_t created_ms = ticket->pod->meta.created_ms;
    int64_t waited_ms = ticket->precedence == PRECEDENCE_OWED ? 0
                        : created_ms ? created_ms + control->settings.reserve_after_ms
                                     : INT64_MAX;
    return GREATER(waited_ms, ticket->may_book_ms);
}

/* The pods that the reservation awaits are still there, so beside it the nominee would seem not to
 * fit, and would lose the room that it has evicted for. */
static bool crowds_nominee(const struct cluster *cluster, struct holds holds)
{
    FOR_EACH (promise, cluster->promised)
        for (size_t i = 0; (*promise)->purpose == HOLD_NOMINATED && i < holds.count; i++)
            if (holds.items[i]->node_name == (*promise)->node_name &&
                holds.items[i]->pod->priority <= (*promise)->pod->priority)
                return true;
    return false;
}

void reservation_consider(struct control *control, const struct party *party,
                          const struct diagnosis *diagnosis, bool alone, int64_t *due_ms)
{
    struct ticket *first = party->tickets.items[0];
    const char *scope = control->settings.reserves ? choose_scope(control, first, diagnosis) : NULL;
    if (!scope) {
        reservation_end_for(control, party);
        return;
    }

    bool is_renewal = is_booked_whole(party, scope);
    int64_t from_ms =
        is_renewal ? first->booking->planned_ms + REPLAN_AFTER_MS : eligible_ms(control, first);
    if (control->now_ms < from_ms) {
        if (from_ms < INT64_MAX && from_ms != first->may_book_ms)
            due_by(due_ms, from_ms);
        return;
    }

    struct reservation reservation =
        engine_reserve(control->engine, party->lead->pod, alone, !text_equal(scope, NODES_SCOPE));
    if (text_equal(scope, NODES_SCOPE) && crowds_nominee(control->cluster, reservation.holds))
        return;
    if (reservation.holds.count > 0) {
        book(control, party, scope, reservation, is_renewal);
    } else {
        first->may_book_ms = control->now_ms + HOPELESS_FOR_MS;
        reservation_end_for(control, party);
    }
}

static int compare_tickets(const void *a, const void *b)
{
    return pod_compare_urgency((*(struct ticket *const *)a)->pod,
                               (*(struct ticket *const *)b)->pod);
}

void reservation_open(struct control *control)
{
    AUTO_VEC VEC(struct ticket *) tickets = {0};
    MAP_FOR_EACH (struct ticket, ticket, &control->backlog.tickets)
        VEC_PUSH(tickets, ticket);
    SORT(tickets, compare_tickets);
    tickets.count = control->settings.reserves ? LESSER(tickets.count, MOST_TRIED_AT_OPENING) : 0;

    FOR_EACH (ticket, tickets) {
        if (control->now_ms < eligible_ms(control, *ticket) ||
            map_get(&control->bookings, NODES_SCOPE))
            return;
        const struct decision *decision =
            engine_decide_job(control->engine, (*ticket)->pod, NULL, false);
        if (decision->placement.host)
            return;

        struct party party = party_of(control, *ticket, decision);
        struct decision kept = decision_copy(&control->arena, decision);
        reservation_consider(control, &party, &kept.diagnosis, false, &(int64_t){0});
    }
}
