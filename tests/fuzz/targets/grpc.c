/* A message is found only in a whole frame, and is the same after it is framed again. The same
 * bytes are HTTP/2 frames to a server of our own, which keeps no call once the client has gone. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device_plugin.pb-c.h"
#include "fuzz.h"
#include "net/grpc/link.h"
#include "net/grpc/server.h"

static struct {
    char directory[32];
    struct sockaddr_un address;
    struct loop *loop;
    struct timer *turn;
    struct grpc_server *server;
} site = {.directory = "/tmp/berth-fuzz-XXXXXX"};

/* Sends the message from one exchange to another, in pieces. */
static void pass_on(const ProtobufCMessage *message, struct exchange *to)
{
    SCOPED(exchange_free) struct exchange from = {0};
    exchange_put(&from, message);
    uint8_t piece[7];
    for (size_t length; (length = exchange_take(&from, piece, sizeof(piece))) > 0;)
        assert(exchange_receive(to, piece, length));
}

static void check(const struct exchange *received, const ProtobufCMessageDescriptor *type)
{
    ProtobufCMessage *message = exchange_unpack(received, type);
    if (!message)
        return;
    SCOPED(exchange_free) struct exchange once = {0}, twice = {0};
    pass_on(message, &once);
    ProtobufCMessage *again = exchange_unpack(&once, type);
    assert(again);
    pass_on(again, &twice);
    assert(once.incoming.length == twice.incoming.length &&
           memcmp(buffer_text(&once.incoming), buffer_text(&twice.incoming),
                  once.incoming.length) == 0);

    buffer_truncate(&twice.incoming, twice.incoming.length - 1);
    assert(!exchange_unpack(&twice, type));
    protobuf_c_message_free_unpacked(again, NULL);
    protobuf_c_message_free_unpacked(message, NULL);
}

static void echo(void *context, struct grpc_call *call, const void *request)
{
    (void)context;
    grpc_reply(call, request);
}

static void watch(void *context, struct grpc_call *call, const void *request)
{
    (void)context;
    grpc_send(call, request);
    grpc_server_broadcast(site.server, request);
}

static void end_turn(void *context)
{
    (void)context;
    loop_stop(site.loop);
}

static void clean_up(void)
{
    grpc_server_free(site.server);
    rmdir(site.directory);
}

static void start_server(struct arena *arena)
{
    static const struct grpc_method methods[] = {{"/echo", &plugin__wishes__descriptor, echo},
                                                 {"/watch", &plugin__wishes__descriptor, watch},
                                                 {0}};
    struct error err;
    assert(mkdtemp(site.directory));
    const char *path = arena_printf(arena, "%s/socket", site.directory);
    site.loop = loop_new();
    site.turn = timer_new(site.loop, end_turn, NULL);
    assert(link_address(path, &site.address, &err) == 0);
    assert(grpc_server_start(site.loop, path,
                             (struct grpc_service){methods, .on_stream_end = end_turn},
                             &site.server, &err) == 0);
    atexit(clean_up);
}

static void send_to_server(const char *bytes, size_t length)
{
    static const char greeting[] = NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0"; /* no settings */
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert(connect(fd, (struct sockaddr *)&site.address, sizeof(site.address)) == 0);
    assert(write(fd, greeting, sizeof(greeting) - 1) > 0 && write(fd, bytes, length) >= 0);
    shutdown(fd, SHUT_WR);

    char answer[4096];
    for (ssize_t count; (count = read(fd, answer, sizeof(answer))) != 0;) {
        if (count < 0 && errno != EAGAIN)
            break;
        timer_start(site.turn, 0);
        loop_run(site.loop);
    }
    close(fd);
    assert(grpc_server_count_streams(site.server) == 0);
}

void fuzz_grpc(struct arena *arena, const char *bytes, size_t length)
{
    if (!site.server)
        start_server(arena);
    send_to_server(bytes, length);

    SCOPED(exchange_free) struct exchange received = {0};
    for (size_t at = 0, piece; at < length; at += piece) {
        piece = fuzz_piece_length(bytes, length, at);
        assert(exchange_receive(&received, (const uint8_t *)bytes + at, piece));
    }
    check(&received, &plugin__choices__descriptor);
    check(&received, &plugin__wishes__descriptor);
}
