#include "scheduler/claim_update.h"

#include "claim.pb-c.h"

static const char MAGIC[] = "k8s"; /* with its NUL */

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, GREATER(size, 1), 1);
}

static void leave(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

static void put_packed(struct buffer *out, const ProtobufCMessage *message)
{
    char *room = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    out->length += protobuf_c_message_pack(message, (uint8_t *)room);
    out->bytes[out->length] = '\0';
}

static void add_finalizer(struct arena *arena, Claim__Metadata *metadata)
{
    char **all = arena_alloc(arena, metadata->n_finalizers + 1, sizeof(*all));
    for (size_t i = 0; i < metadata->n_finalizers; i++)
        all[i] = metadata->finalizers[i];
    all[metadata->n_finalizers++] = DEVICE_FINALIZER;
    metadata->finalizers = all;
}

static void set_consumer(struct arena *arena, Claim__Status *status, const struct object *pod,
                         bool is_present)
{
    Claim__Consumer **kept = arena_alloc(arena, status->n_consumers + 1, sizeof(*kept));
    size_t count = 0;
    for (size_t i = 0; i < status->n_consumers; i++)
        if (!text_equal(status->consumers[i]->uid, pod->uid))
            kept[count++] = status->consumers[i];
    if (is_present) {
        Claim__Consumer *consumer = kept[count++] = ARENA_NEW(arena, Claim__Consumer);
        claim__consumer__init(consumer);
        consumer->resource = "pods";
        consumer->name = (char *)pod->name;
        consumer->uid = (char *)pod->uid;
    }
    status->consumers = kept;
    status->n_consumers = count;
}

bool claim_update_body(struct buffer *out, const struct kube_response *stored, enum claim_edit edit,
                       const struct device_claim *claim, const struct object *pod)
{
    if (stored->body_length < sizeof(MAGIC) || memcmp(stored->body, MAGIC, sizeof(MAGIC)) != 0)
        return false;
    SCOPED(arena_free) struct arena arena = {0};
    ProtobufCAllocator allocator = {allocate, leave, &arena};
    Claim__Envelope *envelope = claim__envelope__unpack(
        &allocator, stored->body_length - sizeof(MAGIC), (uint8_t *)stored->body + sizeof(MAGIC));
    Claim__Claim *object =
        envelope ? claim__claim__unpack(&allocator, envelope->object.len, envelope->object.data)
                 : NULL;
    if (!object)
        return false;

    object->metadata->uid = (char *)claim->meta.uid;
    if (edit != CLAIM_ADD_CONSUMER || !claim->is_allocated)
        object->metadata->version = (char *)claim->meta.version;
    if (edit == CLAIM_ADD_FINALIZER)
        add_finalizer(&arena, object->metadata);
    else
        set_consumer(&arena, object->status, pod, edit == CLAIM_ADD_CONSUMER);

    SCOPED(buffer_free) struct buffer packed = {0};
    put_packed(&packed, &object->base);
    envelope->object = (ProtobufCBinaryData){packed.length, (uint8_t *)packed.bytes};
    buffer_append(out, MAGIC, sizeof(MAGIC));
    put_packed(out, &envelope->base);
    return true;
}
