#include "meter.h"

#include "driver.h"

#include <sys/param.h>

static cu_event take_event(struct meter *meter)
{
    cu_event event;
    if (meter->spare_count > 0)
        return meter->spare[--meter->spare_count];
    unsigned result = DRIVER(cuEventCreate)(&event, CUK_EVENT_DEFAULT);
    if (result == CUR_SUCCESS)
        return event;
    WARN_ONCE("cuEventCreate failed with %u; the compute cap may not hold", result);
    return NULL;
}

static void keep_event(struct meter *meter, cu_event event)
{
    if (event && meter->spare_count < 2 * MOST_IN_FLIGHT)
        meter->spare[meter->spare_count++] = event;
    else if (event)
        DRIVER(cuEventDestroy_v2)(event);
}

static void add_unpaid(struct meter *meter, const struct ticket *ticket, int64_t busy_ns)
{
    if (meter->unpaid_ns == 0)
        meter->unpaid_from_ns = ticket->launched_ns;
    meter->unpaid_ns += busy_ns;
}

bool meter_issue(struct meter *meter, struct ticket *ticket)
{
    ticket->start = take_event(meter);
    ticket->end = take_event(meter);
    if (ticket->start && ticket->end)
        return true;
    meter_return(meter, ticket, false);
    add_unpaid(meter, ticket, meter->mean_ns);
    return false;
}

void meter_return(struct meter *meter, const struct ticket *ticket, bool recorded)
{
    if (recorded && meter->in_flight_count < MOST_IN_FLIGHT) {
        meter->in_flight[meter->in_flight_count++] = *ticket;
        return;
    }
    if (recorded)
        add_unpaid(meter, ticket, meter->mean_ns);
    keep_event(meter, ticket->start);
    keep_event(meter, ticket->end);
}

static bool elapsed(cu_event from, cu_event to, int64_t *ret_ns)
{
    float ms;
    if (!from || DRIVER(cuEventElapsedTime)(&ms, from, to) != CUR_SUCCESS)
        return false;
    *ret_ns = (int64_t)((double)ms * MS);
    return true;
}

/* Streams run side by side, and time in which two were busy counts once.
 * Returns the part of a launch that lies outside the last busy stretch, and
 * moves the horizon. */
static int64_t without_overlap(struct meter *meter, struct ticket *ticket, int64_t duration_ns)
{
    int64_t end_ns; /* these count from the horizon */
    if (!elapsed(meter->horizon, ticket->end, &end_ns))
        end_ns = duration_ns + 1;
    int64_t start_ns = end_ns - duration_ns;
    int64_t overlap_ns = MIN(end_ns, 0) - MAX(start_ns, -meter->stretch_ns);
    if (end_ns > 0) {
        meter->stretch_ns = start_ns > 0 ? duration_ns : MAX(meter->stretch_ns, -start_ns) + end_ns;
        cu_event passed = meter->horizon;
        meter->horizon = ticket->end;
        ticket->end = passed;
    }
    return duration_ns - MAX(overlap_ns, 0);
}

static void read_ticket(struct meter *meter, struct ticket *ticket)
{
    int64_t duration_ns;
    if (elapsed(ticket->start, ticket->end, &duration_ns)) {
        duration_ns = MAX(duration_ns, 1);
        meter->mean_ns = meter->mean_ns ? (7 * meter->mean_ns + duration_ns) / 8 : duration_ns;
        add_unpaid(meter, ticket, without_overlap(meter, ticket, duration_ns));
    }
    keep_event(meter, ticket->start);
    keep_event(meter, ticket->end);
}

void meter_collect(struct meter *meter)
{
    int kept = 0;
    for (int i = 0; i < meter->in_flight_count; i++) {
        struct ticket *ticket = &meter->in_flight[i];
        /* A stream runs in order, so there is no need to ask behind one that has
         * not ended. */
        bool queued = kept > 0 && meter->in_flight[kept - 1].stream == ticket->stream;
        if (queued || DRIVER(cuEventQuery)(ticket->end) == CUR_ERROR_NOT_READY)
            meter->in_flight[kept++] = *ticket;
        else
            read_ticket(meter, ticket);
    }
    meter->in_flight_count = kept;
}

void meter_abandon(struct meter *meter)
{
    for (int i = 0; i < meter->in_flight_count; i++)
        add_unpaid(meter, &meter->in_flight[i], meter->mean_ns);
    meter->in_flight_count = 0;
}
