#include "throttle.h"

#include "cards.h"
#include "ledger.h"
#include "lock.h"
#include "share.h"
#include "streams.h"

#include <stdlib.h>
#include <sys/param.h>

/* How much of its idle time a container may make up for. */
#define BURST_NS (100 * MS)
/* Smaller debts wait, to save system calls. */
#define SMALLEST_PAYMENT_NS (MS / 2)
/* Work is paid for when it has ended, so only about this much may be queued. */
#define QUEUE_NS (5 * MS)
/* A kernel may be waiting for one that is yet to be launched. Past this age it
 * holds none back. */
#define PATIENCE_NS SECOND

/* One for each context. */
struct throttle {
    struct throttle *next;
    cu_context context;
    int card;
    int64_t resume_ns;
    struct meter meter;
};

static struct throttle *throttles;

static void start_afresh_in_child(void)
{
    throttles = NULL;
}

static struct lock lock = LOCK(start_afresh_in_child);

static void sleep_unlocked(int64_t until_ns)
{
    lock_drop(&lock);
    guest_sleep_until(until_ns);
    lock_take(&lock);
}

static struct throttle *find(cu_context context)
{
    struct throttle *throttle = throttles;
    while (throttle && throttle->context != context)
        throttle = throttle->next;
    return throttle;
}

/* Records are used again and never freed, since another thread may be asleep on
 * one. */
static struct throttle *find_or_add(cu_context context, int card)
{
    struct throttle *throttle = find(context);
    if (throttle)
        return throttle;
    if (!(throttle = find(NULL))) {
        if (!(throttle = calloc(1, sizeof(*throttle))))
            return NULL;
        throttle->next = throttles;
        throttles = throttle;
    }
    throttle->context = context;
    throttle->card = card;
    throttle->resume_ns = ledger_spend(card, 0, 0);
    return throttle;
}

/* The debt dates from the launch, so a program that has since been idle has
 * served it. */
static void pay(struct throttle *throttle)
{
    struct meter *meter = &throttle->meter;
    int64_t cost_ns = meter->unpaid_ns * 100 / share()->compute_percent;
    throttle->resume_ns = ledger_spend(throttle->card, meter->unpaid_from_ns - BURST_NS, cost_ns);
    meter->unpaid_ns = 0;
}

static bool queue_is_full(const struct meter *meter)
{
    int64_t depth = meter->mean_ns ? QUEUE_NS / meter->mean_ns : 0;
    depth = MIN(MAX(depth, 2), MOST_IN_FLIGHT / 2);
    if (meter->in_flight_count < depth)
        return false;
    const struct ticket *first = &meter->in_flight[meter->in_flight_count - depth];
    return guest_now_ns() - first->launched_ns < PATIENCE_NS;
}

static void wait_for_turn(struct throttle *throttle)
{
    struct meter *meter = &throttle->meter;
    for (meter_collect(meter); queue_is_full(meter); meter_collect(meter))
        sleep_unlocked(guest_now_ns() + MIN(MAX(meter->mean_ns / 4, MS / 20), MS));
    if (meter->unpaid_ns >= SMALLEST_PAYMENT_NS)
        pay(throttle);
    if (throttle->resume_ns > guest_now_ns())
        sleep_unlocked(throttle->resume_ns);
}

static struct turn take_turn(cu_context context, int card, cu_stream stream)
{
    struct turn turn = {.ticket.stream = stream};
    lock_take(&lock);
    struct throttle *throttle = find_or_add(context, card);
    if (throttle) {
        wait_for_turn(throttle);
        turn.ticket.launched_ns = guest_now_ns();
        if (throttle->context == context && meter_issue(&throttle->meter, &turn.ticket))
            turn.throttle = throttle;
    }
    lock_drop(&lock);
    return turn;
}

static void give_back(const struct turn *turn, bool recorded)
{
    lock_take(&lock);
    meter_return(&turn->throttle->meter, &turn->ticket, recorded);
    lock_drop(&lock);
}

struct turn throttle_wait(cu_stream stream)
{
    struct turn turn = {0};
    if (stream_is_capturing(stream))
        return turn;
    unsigned mode = capture_relax();
    struct visit visit = stream_visit(stream);
    int card = card_of_device(current_device());
    if (visit.context && card != NO_CARD)
        turn = take_turn(visit.context, card, stream);
    stream_leave(visit);
    capture_restore(mode);
    return turn;
}

void throttle_start(struct turn *turn)
{
    const struct ticket *ticket = &turn->ticket;
    if (turn->throttle && DRIVER(cuEventRecord)(ticket->start, ticket->stream) != CUR_SUCCESS) {
        give_back(turn, false);
        turn->throttle = NULL;
    }
}

unsigned throttle_end(const struct turn *turn, unsigned result)
{
    const struct ticket *ticket = &turn->ticket;
    if (turn->throttle)
        give_back(turn, result == CUR_SUCCESS &&
                            DRIVER(cuEventRecord)(ticket->end, ticket->stream) == CUR_SUCCESS);
    return result;
}

void throttle_end_context(cu_context context)
{
    lock_take(&lock);
    struct throttle *throttle = find(context);
    if (throttle) {
        meter_abandon(&throttle->meter);
        pay(throttle);
        *throttle = (struct throttle){.next = throttle->next};
    }
    lock_drop(&lock);
}
