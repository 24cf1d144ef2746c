/* The compute cap. At P percent, each nanosecond for which the card was busy
 * uses up 100 / P nanoseconds of the container's time, and a launch waits until
 * the clock has caught up. */
#pragma once

#include "meter.h"

struct turn {
    struct throttle *throttle; /* NULL if the launch is not timed */
    struct ticket ticket;
};

/* Sleeps for as long as the cap asks. */
struct turn throttle_wait(cu_stream stream);
/* These go just before the launch and just after it. The second takes the
 * driver's answer, and returns it. */
void throttle_start(struct turn *turn);
unsigned throttle_end(const struct turn *turn, unsigned result);

void throttle_end_context(cu_context context);
