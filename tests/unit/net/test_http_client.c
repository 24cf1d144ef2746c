/* The client when the network stops answering, or never stops. Nothing here leaves loopback. */
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "net/http_client.h"
#include "unit.h"

enum {
    HANG_S = 30, /* after which a test that hangs is ended */
    POOLED = 3,
};

static sem_t resolver_may_end;

/* Takes the place of libc's, for libcurl too. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    (void)name, (void)service, (void)req, (void)pai;
    sem_wait(&resolver_may_end);
    return EAI_AGAIN;
}

struct round {
    struct loop *loop;
    int waiting, answered;
    struct error failure;
};

static void on_done(void *context, const struct http_response *response)
{
    struct round *round = context;
    round->answered += response->status == 200;
    error_format(&round->failure, "%s", text_or(response->error, ""));
    if (--round->waiting == 0)
        loop_stop(round->loop);
}

/* Sends that many at once, and returns how many were answered. */
static int ask(struct loop *loop, struct http_client *client, const char *url, int count,
               int64_t timeout_ms)
{
    struct round round = {loop, .waiting = count};
    for (int i = 0; i < count; i++)
        http_send(client, &(struct http_request){"GET", url, .timeout_ms = timeout_ms,
                                                 .on_done = on_done, .context = &round});
    loop_run(loop);
    return round.answered;
}

static void test_a_resolver_that_hangs_does_not_stop_the_loop(void **state)
{
    (void)state;
    AUTO(loop_free) struct loop *loop = loop_new();
    struct http_client *client = http_client_new(loop);
    assert_int_equal(ask(loop, client, "http://api.invalid/", 1, 200), 0);
    sem_post(&resolver_may_end);
    http_client_free(client);
}

/* Answers once on each connection, and then keeps it open in silence. */
static void *serve(void *listener)
{
    static const char answer[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    char request[1024];
    for (int fd; (fd = accept(*(int *)listener, NULL, NULL)) >= 0;)
        if (read(fd, request, sizeof(request)) < 0 || write(fd, answer, strlen(answer)) < 0)
            break;
    return NULL;
}

/* Returns the URL. */
static char *listen_on_loopback(int *ret_listener)
{
    int listener = *ret_listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    assert_int_equal(listen(listener, POOLED), 0);
    return xasprintf("http://127.0.0.1:%d/", ntohs(address.sin_port));
}

static void test_one_silent_connection_condemns_those_that_were_idle(void **state)
{
    (void)state;
    int listener;
    AUTO_FREE char *url = listen_on_loopback(&listener);
    pthread_t server;
    pthread_create(&server, NULL, serve, &listener);

    AUTO(loop_free) struct loop *loop = loop_new();
    struct http_client *client = http_client_new(loop);
    assert_int_equal(ask(loop, client, url, POOLED, 10000), POOLED);
    assert_int_equal(ask(loop, client, url, 1, 2100), 0);
    assert_int_equal(ask(loop, client, url, 1, 10000), 1);

    http_client_free(client);
    shutdown(listener, SHUT_RDWR);
    pthread_join(server, NULL);
}

static void *serve_100_mib(void *listener)
{
    static char bytes[1 << 20] = "HTTP/1.1 200 OK\r\n\r\n";
    char request[1024];
    int fd = accept(*(int *)listener, NULL, NULL);
    bool is_open = read(fd, request, sizeof(request)) > 0;
    for (int mib = 0; is_open && mib < 100; mib++)
        is_open = send(fd, bytes, sizeof(bytes), MSG_NOSIGNAL) > 0;
    close(fd);
    return NULL;
}

static void test_an_answer_that_is_too_large(void **state)
{
    (void)state;
    int listener;
    AUTO_FREE char *url = listen_on_loopback(&listener);
    pthread_t server;
    pthread_create(&server, NULL, serve_100_mib, &listener);

    AUTO(loop_free) struct loop *loop = loop_new();
    struct http_client *client = http_client_new(loop);
    struct round round = {loop, .waiting = 1};
    http_send(client, &(struct http_request){"GET", url, .on_done = on_done, .context = &round});
    loop_run(loop);
    assert_string_equal(round.failure.message, "the answer is larger than 64 MiB");

    http_client_free(client);
    pthread_join(server, NULL);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_resolver_that_hangs_does_not_stop_the_loop),
        cmocka_unit_test(test_one_silent_connection_condemns_those_that_were_idle),
        cmocka_unit_test(test_an_answer_that_is_too_large),
    };
    clearenv(); /* of proxies */
    sem_init(&resolver_may_end, 0, 0);
    alarm(HANG_S);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
