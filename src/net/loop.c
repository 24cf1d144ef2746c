#include "net/loop.h"

#include <event2/event.h>
#include <signal.h>

#include "base/alloc.h"

struct timer {
    struct event *event;
    loop_callback *callback;
    void *context;
};

struct loop {
    struct event_base *base;
    struct timer signals[2];
};

static void fire(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    const struct timer *timer = argument;
    timer->callback(timer->context);
}

struct loop *loop_new(void)
{
    signal(SIGPIPE, SIG_IGN);
    struct event_config *config = event_config_new();
    assert(config);
    /* Or a delay would count from the start of the loop's turn, and end early after a long one. */
    event_config_set_flag(config, EVENT_BASE_FLAG_NO_CACHE_TIME);

    struct loop *loop = NEW(struct loop);
    loop->base = event_base_new_with_config(config);
    event_config_free(config);
    assert(loop->base);
    return loop;
}

void loop_free(struct loop *loop)
{
    for (size_t i = 0; i < COUNT_OF(loop->signals); i++)
        if (loop->signals[i].event)
            event_free(loop->signals[i].event);
    event_base_free(loop->base);
    free(loop);
}

void loop_run(struct loop *loop)
{
    event_base_loop(loop->base, EVLOOP_NO_EXIT_ON_EMPTY);
}

void loop_stop(struct loop *loop)
{
    event_base_loopexit(loop->base, NULL);
}

void loop_on_termination(struct loop *loop, loop_callback *callback, void *context)
{
    static const int numbers[] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct timer *handler = &loop->signals[i];
        *handler =
            (struct timer){evsignal_new(loop->base, numbers[i], fire, handler), callback, context};
        event_add(handler->event, NULL);
    }
}

struct event_base *loop_base(const struct loop *loop)
{
    return loop->base;
}

struct timer *timer_new(struct loop *loop, loop_callback *callback, void *context)
{
    struct timer *timer = NEW(struct timer);
    *timer = (struct timer){evtimer_new(loop->base, fire, timer), callback, context};
    return timer;
}

void timer_free(struct timer *timer)
{
    event_free(timer->event);
    free(timer);
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    delay_ms = GREATER(delay_ms, 0);
    event_add(timer->event, &(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000});
}

void timer_stop(struct timer *timer)
{
    event_del(timer->event);
}
