/* A message is found only in a whole frame, and is the same after it is framed again. */
#include "device_plugin.pb-c.h"
#include "fuzz.h"
#include "net/grpc/link.h"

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
           memcmp(once.incoming.bytes, twice.incoming.bytes, once.incoming.length) == 0);

    buffer_truncate(&twice.incoming, twice.incoming.length - 1);
    assert(!exchange_unpack(&twice, type));
    protobuf_c_message_free_unpacked(again, NULL);
    protobuf_c_message_free_unpacked(message, NULL);
}

void fuzz_grpc(struct arena *arena, const char *bytes, size_t length)
{
    (void)arena;
    SCOPED(exchange_free) struct exchange received = {0};
    for (size_t at = 0, piece; at < length; at += piece) {
        piece = fuzz_piece_length(bytes, length, at);
        assert(exchange_receive(&received, (const uint8_t *)bytes + at, piece));
    }
    check(&received, &plugin__choices__descriptor);
    check(&received, &plugin__wishes__descriptor);
}
