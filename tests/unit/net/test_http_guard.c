#include <arpa/inet.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <unistd.h>

#include "net/http_guard.h"
#include "unit.h"

enum {
    PATIENCE_MS = 500,
    TICK_MS = 5
};

/* A client that sends something at every tick. */
struct scene {
    struct loop *loop;
    struct http_guard *guard;
    struct timer *tick;
    int client, answered;
};

static struct bufferevent *open_stream(struct event_base *base, void *scene)
{
    struct bufferevent *stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    http_guard_admit(((struct scene *)scene)->guard, stream);
    return stream;
}

static void answer(struct evhttp_request *request, void *context)
{
    struct scene *scene = context;
    http_guard_note(scene->guard, request);
    scene->answered++;
    evhttp_send_reply(request, HTTP_NOCONTENT, NULL, NULL);
}

/* Whole requests for longer than the guard's patience, and then one that never ends. */
static void on_tick(void *context)
{
    struct scene *scene = context;
    const char *text = scene->answered < 2 * PATIENCE_MS / TICK_MS ? "GET / HTTP/1.1\r\n\r\n" : "G";
    if (send(scene->client, text, strlen(text), MSG_NOSIGNAL) < 0)
        loop_stop(scene->loop);
    timer_start(scene->tick, TICK_MS);
}

static void test_only_whole_requests_keep_a_connection(void **state)
{
    (void)state;
    AUTO(loop_free) struct loop *loop = loop_new();
    struct scene scene = {loop,
                          http_guard_new(loop, (struct http_bounds){1, 9999, 9999, PATIENCE_MS}),
                          timer_new(loop, on_tick, &scene), socket(AF_INET, SOCK_STREAM, 0), 0};
    struct evhttp *http = evhttp_new(loop_base(loop));
    evhttp_set_bevcb(http, open_stream, &scene);
    evhttp_set_gencb(http, answer, &scene);
    int listener = evhttp_bound_socket_get_fd(evhttp_bind_socket_with_handle(http, "127.0.0.1", 0));
    struct sockaddr address;
    getsockname(listener, &address, &(socklen_t){sizeof(address)});
    assert_int_equal(connect(scene.client, &address, sizeof(address)), 0);

    alarm(20); /* long before the trickle reaches the bound on bytes */
    on_tick(&scene);
    loop_run(loop);
    assert_true(scene.answered >= 2 * PATIENCE_MS / TICK_MS);

    close(scene.client);
    timer_free(scene.tick);
    evhttp_free(http);
    http_guard_free(scene.guard);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_whole_requests_keep_a_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
