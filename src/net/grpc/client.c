#include "net/grpc/client.h"

#include <errno.h>
#include <event2/http.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "net/grpc/link.h"

enum {
    TIMEOUT_MS = 15 * 1000 /* a kubelet gives a plugin 10 s before it fails a registration */
};

struct grpc_client {
    struct link link;
    struct grpc_request request;
    struct exchange exchange;
    struct timer *ending;
    bool succeeded;
    struct error failure;
};

static int connect_to(const char *path, struct error *err)
{
    struct sockaddr_un address;
    if (link_address(path, &address, err) < 0)
        return -1;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;
    error_format_errno(err, "cannot connect to %s", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

bool grpc_socket_is_live(const char *path)
{
    int fd = connect_to(path, &(struct error){0});
    return fd >= 0 && close(fd) == 0;
}

void grpc_client_cancel(struct grpc_client *client)
{
    if (!client)
        return;
    link_close(&client->link);
    exchange_free(&client->exchange);
    timer_free(client->ending);
    free(client);
}

static void finish(void *context)
{
    struct grpc_client *client = context;
    struct grpc_request request = client->request;
    struct error failure = client->failure;
    ProtobufCMessage *response =
        client->succeeded ? exchange_unpack(&client->exchange, request.response) : NULL;
    if (client->succeeded)
        error_format(&failure, "its answer cannot be decoded");
    grpc_client_cancel(client);
    request.on_done(request.context, response,
                    response ? NULL : text_or(failure.message, "it gave no answer"));
    protobuf_c_message_free_unpacked(response, NULL);
}

static void on_end(struct link *link)
{
    finish(link);
}

static ssize_t produce(nghttp2_session *session, int32_t stream, uint8_t *bytes, size_t room,
                       uint32_t *flags, nghttp2_data_source *source, void *link)
{
    (void)session, (void)stream, (void)source;
    struct grpc_client *client = link;
    size_t length = exchange_take(&client->exchange, bytes, room);
    if (client->exchange.outgoing.length == 0)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)length;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *link)
{
    (void)session, (void)frame, (void)name_length, (void)value_length, (void)flags;
    struct grpc_client *client = link;
    if (text_equal((const char *)name, "grpc-status"))
        client->succeeded = text_equal((const char *)value, "0");
    if (text_equal((const char *)name, "grpc-message")) {
        AUTO_FREE char *message = evhttp_uridecode((const char *)value, 0, NULL);
        error_format(&client->failure, "%s", text_or(message, ""));
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *link)
{
    (void)session, (void)flags, (void)stream;
    struct grpc_client *client = link;
    if (exchange_receive(&client->exchange, bytes, length))
        return 0;
    error_format(&client->failure, "its answer is larger than %d MiB", GRPC_LARGEST_BYTES >> 20);
    return NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *link)
{
    (void)session, (void)stream, (void)code;
    timer_start(((struct grpc_client *)link)->ending, 0);
    return 0;
}

struct grpc_client *grpc_client_start(struct loop *loop, const struct grpc_request *request)
{
    struct grpc_client *client = NEW(struct grpc_client);
    *client = (struct grpc_client){
        {.on_end = on_end}, *request, .ending = timer_new(loop, finish, client)};
    int fd = connect_to(request->socket, &client->failure);
    timer_start(client->ending, fd < 0 ? 0 : TIMEOUT_MS);
    if (fd < 0)
        return client;

    nghttp2_session_callbacks *callbacks;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    link_open(&client->link, loop, fd, false, callbacks);

    const nghttp2_nv headers[] = {
        link_header(":method", "POST"),
        link_header(":scheme", "http"),
        link_header(":path", request->method),
        link_header(":authority", "localhost"),
        link_header("content-type", "application/grpc"),
        link_header("te", "trailers"),
    };
    exchange_put(&client->exchange, request->message);
    nghttp2_submit_request(client->link.session, NULL, headers, COUNT_OF(headers),
                           &(nghttp2_data_provider){.read_callback = produce}, NULL);
    link_flush(&client->link);
    return client;
}
