/* libevent 2.1 tells nobody of a new connection. It only asks for a stream, and then makes the
 * connection the argument of that stream's callbacks, where it is found a moment later. */
#include "net/http_guard.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>

#include "base/vec.h"

struct visitor {
    struct http_guard *guard;
    struct bufferevent *stream;           /* referenced until the connection is found */
    struct evhttp_connection *connection; /* NULL until then */
    struct event *alarm;                  /* finds it; the next time, closes it */
    size_t request_bytes, answer_bytes;
    bool is_dismissed;
};

struct http_guard {
    struct loop *loop;
    struct http_bounds bounds;
    VEC(struct visitor *) visitors; /* the one that has gone longest without a request first */
    size_t staying, total_bytes;    /* of those that are not dismissed */
};

static void wait_for(struct visitor *visitor, int64_t delay_ms)
{
    evtimer_add(visitor->alarm, (&(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000}));
}

static void set_bytes(struct visitor *visitor, size_t request_bytes, size_t answer_bytes)
{
    visitor->guard->total_bytes -= visitor->request_bytes + visitor->answer_bytes;
    visitor->guard->total_bytes += request_bytes + answer_bytes;
    visitor->request_bytes = request_bytes;
    visitor->answer_bytes = answer_bytes;
}

/* It is closed from the loop, since one of its own callbacks may be running. */
static void dismiss(struct visitor *visitor)
{
    if (visitor->is_dismissed)
        return;
    visitor->is_dismissed = true;
    visitor->guard->staying--;
    set_bytes(visitor, 0, 0);
    event_active(visitor->alarm, EV_TIMEOUT, 0);
}

static void make_room(struct http_guard *guard, const struct visitor *spared)
{
    FOR_EACH (each, guard->visitors) {
        bool is_crowded = guard->staying > guard->bounds.connections;
        if (!is_crowded && guard->total_bytes <= guard->bounds.total_bytes)
            return;
        if (*each != spared && (is_crowded || (*each)->request_bytes + (*each)->answer_bytes > 0))
            dismiss(*each);
    }
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    (void)input;
    struct visitor *visitor = context;
    if (visitor->is_dismissed || change->n_added == 0)
        return;
    set_bytes(visitor, visitor->request_bytes + change->n_added, visitor->answer_bytes);
    if (visitor->request_bytes > visitor->guard->bounds.request_bytes)
        dismiss(visitor);
    make_room(visitor->guard, visitor);
}

static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change, void *context)
{
    (void)change;
    struct visitor *visitor = context;
    if (visitor->is_dismissed)
        return;
    set_bytes(visitor, visitor->request_bytes, evbuffer_get_length(output));
    make_room(visitor->guard, visitor);
}

/* NULL if there is none. */
static struct visitor *take_out(struct http_guard *guard, const struct bufferevent *stream)
{
    for (size_t i = guard->visitors.count; i-- > 0;) {
        struct visitor *visitor = guard->visitors.items[i];
        if (visitor->stream == stream) {
            VEC_REMOVE(guard->visitors, i);
            return visitor;
        }
    }
    return NULL;
}

static void forget(struct visitor *visitor)
{
    dismiss(visitor);
    take_out(visitor->guard, visitor->stream);
    evbuffer_remove_cb(bufferevent_get_input(visitor->stream), on_input, visitor);
    evbuffer_remove_cb(bufferevent_get_output(visitor->stream), on_output, visitor);
    if (!visitor->connection)
        bufferevent_decref(visitor->stream);
    event_free(visitor->alarm);
    free(visitor);
}

static void on_closed(struct evhttp_connection *connection, void *visitor)
{
    (void)connection;
    forget(visitor);
}

static void on_alarm(evutil_socket_t none, short what, void *context)
{
    (void)none, (void)what;
    struct visitor *visitor = context;
    if (visitor->connection) {
        evhttp_connection_free(visitor->connection);
        return;
    }

    void *connection;
    bufferevent_getcb(visitor->stream, NULL, NULL, NULL, &connection);
    visitor->connection = connection;
    if (!connection) {
        forget(visitor);
        return;
    }
    bufferevent_decref(visitor->stream);
    evhttp_connection_set_closecb(connection, on_closed, visitor);
    wait_for(visitor, visitor->is_dismissed ? 0 : visitor->guard->bounds.patience_ms);
}

struct http_guard *http_guard_new(struct loop *loop, struct http_bounds bounds)
{
    struct http_guard *guard = NEW(struct http_guard);
    *guard = (struct http_guard){loop, .bounds = bounds};
    return guard;
}

void http_guard_free(struct http_guard *guard)
{
    while (guard->visitors.count > 0)
        forget(VEC_POP(guard->visitors));
    VEC_FREE(guard->visitors);
    free(guard);
}

void http_guard_admit(struct http_guard *guard, struct bufferevent *stream)
{
    struct visitor *visitor = NEW(struct visitor);
    *visitor = (struct visitor){guard, stream,
                                .alarm = evtimer_new(loop_base(guard->loop), on_alarm, visitor)};
    bufferevent_incref(stream);
    evbuffer_add_cb(bufferevent_get_input(stream), on_input, visitor);
    evbuffer_add_cb(bufferevent_get_output(stream), on_output, visitor);
    event_active(visitor->alarm, EV_TIMEOUT, 0);

    VEC_PUSH(guard->visitors, visitor);
    guard->staying++;
    make_room(guard, visitor);
}

void http_guard_note(struct http_guard *guard, struct evhttp_request *request)
{
    struct bufferevent *stream =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    struct visitor *visitor = take_out(guard, stream);
    assert(visitor);
    VEC_PUSH(guard->visitors, visitor);
    if (visitor->is_dismissed || !visitor->connection)
        return;
    set_bytes(visitor, evbuffer_get_length(bufferevent_get_input(stream)), visitor->answer_bytes);
    wait_for(visitor, guard->bounds.patience_ms);
}
