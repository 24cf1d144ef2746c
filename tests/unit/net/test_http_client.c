/* The client when the network stops answering. Nothing here leaves loopback. */
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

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
};

static void on_done(void *context, const struct http_response *response)
{
    struct round *round = context;
    round->answered += response->status == 200;
    if (--round->waiting == 0)
        loop_stop(round->loop);
}

/* Sends that many at once, and returns how many were answered. */
static int ask(struct loop *loop, struct http_client *client, const char *url, int count,
               int64_t timeout_ms)
{
    struct round round = {loop, count, 0};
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

static void test_one_silent_connection_condemns_those_that_were_idle(void **state)
{
    (void)state;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    assert_int_equal(listen(listener, POOLED), 0);
    pthread_t server;
    pthread_create(&server, NULL, serve, &listener);

    AUTO_FREE char *url = xasprintf("http://127.0.0.1:%d/", ntohs(address.sin_port));
    AUTO(loop_free) struct loop *loop = loop_new();
    struct http_client *client = http_client_new(loop);
    assert_int_equal(ask(loop, client, url, POOLED, 10000), POOLED);
    assert_int_equal(ask(loop, client, url, 1, 2100), 0);
    assert_int_equal(ask(loop, client, url, 1, 10000), 1);

    http_client_free(client);
    shutdown(listener, SHUT_RDWR);
    pthread_join(server, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_resolver_that_hangs_does_not_stop_the_loop),
        cmocka_unit_test(test_one_silent_connection_condemns_those_that_were_idle),
    };
    clearenv(); /* of proxies */
    sem_init(&resolver_may_end, 0, 0);
    alarm(HANG_S);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
