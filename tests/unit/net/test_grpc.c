/* The gRPC server and client when the other side sends too much, or nothing, or never reads. */
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "net/grpc/client.h"
#include "net/grpc/link.h"
#include "net/grpc/server.h"
#include "unit.h"

enum {
    MIB = 1 << 20,
    MOST_PEERS = 64,
    HANG_S = 60
};

/* message Blob { bytes data = 1; } */
struct blob {
    ProtobufCMessage base;
    ProtobufCBinaryData data;
};

static const ProtobufCMessageDescriptor BLOB = {
    PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC,
    .sizeof_message = sizeof(struct blob),
    .n_fields = 1,
    .fields =
        &(const ProtobufCFieldDescriptor){"data", 1, PROTOBUF_C_LABEL_NONE, PROTOBUF_C_TYPE_BYTES,
                                          .offset = offsetof(struct blob, data)},
    .n_field_ranges = 1,
    .field_ranges = (const ProtobufCIntRange[]){{1, 0}, {0, 1}},
};

static struct blob blob_of(size_t bytes)
{
    static uint8_t zeros[GRPC_LARGEST_BYTES + MIB];
    return (struct blob){PROTOBUF_C_MESSAGE_INIT(&BLOB), {bytes, zeros}};
}

static struct {
    char directory[32], *socket;
    struct loop *loop;
    struct grpc_server *server;
    size_t answer_bytes;
    int waiting, answered;
    struct error failure; /* the last */
} scene = {.directory = "/tmp/berth-grpc-XXXXXX"};

static void answer(void *context, struct grpc_call *call, const void *request)
{
    (void)context, (void)request;
    struct blob blob = blob_of(scene.answer_bytes);
    grpc_reply(call, &blob);
}

static void keep_open(void *context, struct grpc_call *call, const void *request)
{
    (void)context, (void)call, (void)request;
    loop_stop(scene.loop);
}

static void stop(void *context)
{
    (void)context;
    loop_stop(scene.loop);
}

static void on_done(void *context, const void *response, const char *failure)
{
    (void)context;
    scene.answered += response != NULL;
    if (failure)
        error_format(&scene.failure, "%s", failure);
    if (--scene.waiting == 0)
        loop_stop(scene.loop);
}

static struct grpc_client *call(const char *method, size_t bytes)
{
    struct blob blob = blob_of(bytes);
    return grpc_client_start(
        scene.loop, &(struct grpc_request){scene.socket, method, &blob, &BLOB, .on_done = on_done});
}

/* Makes that many calls at once, and returns how many were answered. */
static int ask(int count, size_t request_bytes, size_t answer_bytes)
{
    scene.answer_bytes = answer_bytes;
    scene.answered = 0;
    for (scene.waiting = 0; scene.waiting < count; scene.waiting++)
        call("/answer", request_bytes);
    loop_run(scene.loop);
    return scene.answered;
}

static int connect_by_hand(void)
{
    struct sockaddr_un address;
    assert_int_equal(link_address(scene.socket, &address, &(struct error){0}), 0);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
    return fd;
}

static bool is_closed(int fd)
{
    char bytes[256];
    ssize_t count;
    while ((count = read(fd, bytes, sizeof(bytes))) > 0)
        continue;
    return count == 0;
}

static void test_messages_that_are_too_large(void **state)
{
    (void)state;
    assert_int_equal(ask(1, GRPC_LARGEST_BYTES, 0), 0);
    assert_string_equal(scene.failure.message, "the request is too large");
    assert_int_equal(ask(1, 0, GRPC_LARGEST_BYTES), 0);
    assert_string_equal(scene.failure.message, "its answer is larger than 16 MiB");
}

static void test_requests_under_way_share_a_bound(void **state)
{
    (void)state;
    assert_int_equal(ask(3, 15 * (size_t)MIB, MIB), 2);
    assert_string_equal(scene.failure.message, "the request is too large");
}

static void test_idle_clients_give_way_but_a_stream_does_not(void **state)
{
    (void)state;
    struct grpc_client *watcher = call("/watch", 0);
    loop_run(scene.loop);
    int idle[MOST_PEERS];
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        idle[i] = connect_by_hand();

    assert_int_equal(ask(1, 0, 0), 1);
    assert_int_equal(grpc_server_count_streams(scene.server), 1);
    for (size_t i = 0; i < COUNT_OF(idle); i++) {
        assert_int_equal(is_closed(idle[i]), i < 2);
        close(idle[i]);
    }
    grpc_client_cancel(watcher);
}

static void test_a_stream_that_is_not_read_is_reset(void **state)
{
    (void)state;
    struct grpc_client *watcher = call("/watch", 0);
    loop_run(scene.loop);
    struct blob blob = blob_of(6 * (size_t)MIB);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(grpc_server_count_streams(scene.server), 1);
        grpc_server_broadcast(scene.server, &blob);
    }
    assert_int_equal(grpc_server_count_streams(scene.server), 0);
    grpc_client_cancel(watcher);
}

static void test_a_client_that_pings_and_never_reads_is_cut_off(void **state)
{
    (void)state;
    static const char greeting[] = NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0";
    char pings[200][17] = {0};
    for (size_t i = 0; i < COUNT_OF(pings); i++)
        pings[i][2] = 8, pings[i][3] = NGHTTP2_PING;

    int fd = connect_by_hand();
    ssize_t sent = write(fd, greeting, sizeof(greeting) - 1);
    struct timer *turn = timer_new(scene.loop, stop, NULL);
    for (int round = 0; sent > 0 && round < 1000; round++) {
        timer_start(turn, 0);
        loop_run(scene.loop);
        sent = write(fd, pings, sizeof(pings));
    }
    assert_true(sent < 0 && errno != EAGAIN);
    timer_free(turn);
    close(fd);
}

static int start_server(void **state)
{
    (void)state;
    static const struct grpc_method methods[] = {
        {"/answer", &BLOB, answer}, {"/watch", &BLOB, keep_open}, {0}};
    scene.loop = loop_new();
    return grpc_server_start(scene.loop, scene.socket,
                             (struct grpc_service){methods, .on_stream_end = stop}, &scene.server,
                             &(struct error){0});
}

static int stop_server(void **state)
{
    (void)state;
    grpc_server_free(scene.server);
    loop_free(scene.loop);
    return 0;
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, start_server, stop_server)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SERVER(test_messages_that_are_too_large),
        WITH_SERVER(test_requests_under_way_share_a_bound),
        WITH_SERVER(test_idle_clients_give_way_but_a_stream_does_not),
        WITH_SERVER(test_a_stream_that_is_not_read_is_reset),
        WITH_SERVER(test_a_client_that_pings_and_never_reads_is_cut_off),
    };
    signal(SIGPIPE, SIG_IGN);
    alarm(HANG_S);
    assert(mkdtemp(scene.directory));
    scene.socket = xasprintf("%s/socket", scene.directory);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(scene.directory);
    return failures;
}
