#include "model/gpu/allocation.h"

#include "format/json.h"
#include "model/gpu/hami.h"

static const struct tree *annotation(const struct tree *pod, const char *key)
{
    return tree_get(tree_at(pod, "metadata.annotations"), key);
}

static struct grant decode_grant(struct decoder *decoder, const struct tree *item)
{
    return (struct grant){
        .container = decode_required(decoder, item, "container"),
        .uuid = decode_required(decoder, item, "uuid"),
        .memory_mib = decode_count(decoder, item, "memoryMiB", 0),
        .cores = decode_count(decoder, item, "cores", 0),
    };
}

static const struct tree *parse_record(struct arena *arena, const struct tree *pod)
{
    const struct tree *own = annotation(pod, ALLOCATION_ANNOTATION);
    const struct tree *hami = annotation(pod, HAMI_ALLOCATED_ANNOTATION);
    struct tree *list;
    struct error ignored;
    if (own)
        return own->text && json_parse(arena, own->text, &list, &ignored) == 0 ? list : NULL;
    return hami && hami->text ? hami_parse_grants(arena, hami->text, tree_get(pod, "spec")) : NULL;
}

struct allocation allocation_decode(struct decoder *decoder, const struct tree *pod)
{
    struct fault outer = decoder->fault;
    decoder->fault = (struct fault){0};

    struct allocation allocation = {.is_hamis = !annotation(pod, ALLOCATION_ANNOTATION)};
    const struct tree *record = parse_record(&decoder->catalog->scratch, pod);
    DECODE_EACH(decoder, allocation, decode_maps(decoder, record, NULL), decode_grant);
    if (decoder->fault.text)
        allocation.count = 0;
    allocation.is_hamis &= allocation.count > 0;

    decoder->fault = outer;
    return allocation;
}

bool allocation_is_recorded(const struct tree *pod)
{
    return annotation(pod, ALLOCATION_ANNOTATION) || annotation(pod, HAMI_ALLOCATED_ANNOTATION);
}

void allocation_write(struct json_writer *json, const char *key, struct allocation allocation)
{
    json_begin_array(json, key);
    FOR_EACH (grant, allocation) {
        json_begin_object(json, NULL);
        json_string(json, "container", grant->container->text);
        json_string(json, "uuid", grant->uuid->text);
        json_int(json, "memoryMiB", grant->memory_mib);
        json_int(json, "cores", grant->cores);
        json_end_object(json);
    }
    json_end_array(json);
}
