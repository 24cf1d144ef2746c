/* Measures how long a context keeps its card busy, by the card's own clock:
 * each launch runs between two CUDA events. The caller provides the locking,
 * and makes the context current. */
#pragma once

#include "api.h"
#include "guest.h"

enum {
    MOST_IN_FLIGHT = 128
};

struct ticket {
    cu_event start, end;
    cu_stream stream;
    int64_t launched_ns;
};

struct meter {
    struct ticket in_flight[MOST_IN_FLIGHT]; /* oldest first */
    int in_flight_count;
    cu_event spare[2 * MOST_IN_FLIGHT];
    int spare_count;

    cu_event horizon;       /* the latest end seen */
    int64_t stretch_ns;     /* how long the card had been busy without a break, at the
                               horizon */
    int64_t mean_ns;        /* of recent launches; 0 until one has ended */
    int64_t unpaid_ns;      /* busy time that the caller has yet to take */
    int64_t unpaid_from_ns; /* when the first of it was launched */
};

/* Gives a ticket its events. False if the launch cannot be timed; it then
 * counts as a usual one. */
bool meter_issue(struct meter *meter, struct ticket *ticket);
/* Takes a ticket back, to be timed if the launch was made and both events were
 * recorded. */
void meter_return(struct meter *meter, const struct ticket *ticket, bool recorded);
/* Adds the launches that have ended to `unpaid_ns`. Never waits for the card. */
void meter_collect(struct meter *meter);
/* For when the events are gone: adds what was in flight as usual launches. */
void meter_abandon(struct meter *meter);
