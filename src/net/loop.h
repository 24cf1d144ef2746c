/* The event loop. One thread runs it, and every callback runs on that thread. */
#pragma once

#include "base/macros.h"

struct loop;
struct timer;

typedef void loop_callback(void *context);

struct loop *loop_new(void);
void loop_free(struct loop *loop);
DEFINE_AUTO(struct loop *, loop_free);

/* Runs until loop_stop. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* Calls back on SIGTERM and SIGINT, in place of ending the process. */
void loop_on_termination(struct loop *loop, loop_callback *callback, void *context);

/* For the rest of this layer. */
struct event_base *loop_base(const struct loop *loop);

struct timer *timer_new(struct loop *loop, loop_callback *callback, void *context);
void timer_free(struct timer *timer);

/* Fires once, in place of any earlier setting. With no delay it still waits for pending I/O. */
void timer_start(struct timer *timer, int64_t delay_ms);
void timer_stop(struct timer *timer);
