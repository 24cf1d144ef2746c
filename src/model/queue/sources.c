#include "model/queue/sources.h"

#include "format/base64.h"
#include "format/gzip.h"
#include "format/json.h"
#include "model/pod/membership.h"
#include "model/queue/names.h"
#include "model/queue/parse/amounts.h"

static int unpack(const char *encoded, struct buffer *out, struct error *err)
{
    SCOPED(arena_free) struct arena scratch = {0};
    size_t length;
    const char *bytes = base64_decode(&scratch, encoded, &length);
    if (!bytes)
        return error_set(err, "not base64");
    if (gzip_inflate(bytes, length, QUEUE_FILE_MAX_BYTES, out, err) < 0)
        return -1;
    return strlen(buffer_text(out)) == out->length ? 0 : error_set(err, "not UTF-8 text");
}

static int parse_value(const struct tree *value, struct queue_file **ret, struct error *err)
{
    if (text_equal(value->key, QUEUES_KEY))
        return queue_file_parse(value->text, ret, err);

    SCOPED(buffer_free) struct buffer text = {0};
    return unpack(value->text, &text, err) < 0 ? -1
                                               : queue_file_parse(buffer_text(&text), ret, err);
}

/* NULL if it is absent or empty. */
static const struct tree *find_value(struct decoder *decoder, const struct tree *tree,
                                     const char *section, const char *key)
{
    const struct tree *values = decode_map(decoder, tree, section);
    return text_or(decode_text(decoder, values, key), NULL) ? tree_get(values, key) : NULL;
}

void queue_config_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    const struct tree *value = find_value(decoder, tree, "data", QUEUES_KEY);
    if (!value)
        value = find_value(decoder, tree, "binaryData", GZIPPED_QUEUES_KEY);
    if (!value)
        return;

    AUTO(queue_file_free) struct queue_file *file = NULL;
    struct error err;
    if (parse_value(value, &file, &err) < 0) {
        error_format_prefix(&err, "%s", value->key);
        decode_adopt_fault(decoder, (struct fault){FLAWED, value->line, err.message});
    } else if (!file->is_default) {
        ((struct queue_config *)object)->file = MOVE(file);
    }
}

void queue_config_release_parts(struct object *object)
{
    queue_file_free(((struct queue_config *)object)->file);
}

/* NULL if it is absent or empty. */
static const struct tree *find_annotation(struct decoder *decoder, const struct tree *tree,
                                          const char *key)
{
    const struct tree *annotation = object_annotation(decoder, tree, key);
    return annotation && *annotation->text ? annotation : NULL;
}

/* None if any is bad, which is a flaw of `annotation`. */
static struct caps decode_caps(struct decoder *decoder, const struct tree *annotation,
                               const struct tree *map)
{
    SCOPED(conf_reader_free) struct conf_reader reader = {.arena = &decoder->arena};
    struct caps caps = conf_caps(&reader, map);
    if (!reader.fault)
        return caps;
    decode_flaw(decoder, annotation, "%s", reader.fault);
    return (struct caps){0};
}

static struct caps decode_json_caps(struct decoder *decoder, const struct tree *annotation)
{
    if (!annotation)
        return (struct caps){0};

    SCOPED(arena_free) struct arena scratch = {0};
    struct tree *map;
    if (json_parse(&scratch, annotation->text, &map, &(struct error){0}) == 0 &&
        map->type == TREE_MAP)
        return decode_caps(decoder, annotation, map);
    decode_flaw(decoder, annotation, "expected JSON such as {\"cpu\": \"8\"}, not \"%.80s\"",
                annotation->text);
    return (struct caps){0};
}

static void add_old_max(struct decoder *decoder, const struct tree *annotation, const char *name,
                        struct caps *max)
{
    if (!annotation)
        return;

    struct tree map = {.type = TREE_MAP}, amount = {.type = TREE_STRING, .text = annotation->text};
    tree_append(&map, name, &amount);
    struct caps one = decode_caps(decoder, annotation, &map);
    FOR_EACH (cap, one)
        max->items[max->count++] = *cap;
}

static struct caps decode_max(struct decoder *decoder, const struct tree *tree)
{
    const struct tree *quota = find_annotation(decoder, tree, YUNIKORN_PREFIX "namespace.quota");
    const struct tree *cpu = find_annotation(decoder, tree, YUNIKORN_PREFIX "namespace.max.cpu");
    const struct tree *memory =
        find_annotation(decoder, tree, YUNIKORN_PREFIX "namespace.max.memory");
    if (quota || (!cpu && !memory))
        return decode_json_caps(decoder, quota);

    struct caps max = {.items = arena_alloc(&decoder->arena, 2, sizeof(struct cap))};
    add_old_max(decoder, cpu, "cpu", &max);
    add_old_max(decoder, memory, "memory", &max);
    return max;
}

static int64_t decode_max_applications(struct decoder *decoder, const struct tree *annotation)
{
    int64_t count = 0;
    if (!annotation || (text_to_int(annotation->text, &count) && count >= 0))
        return count;
    decode_flaw(decoder, annotation, "expected a whole number from 0 up, not \"%.80s\"",
                annotation->text);
    return 0;
}

static const char *decode_parent_queue(struct decoder *decoder, const struct tree *annotation)
{
    if (!annotation)
        return NULL;
    if (queue_path_is_valid(annotation->text))
        return arena_strdup(&decoder->arena, annotation->text);
    decode_flaw(decoder, annotation, "\"%.80s\" is not a queue's path", annotation->text);
    return NULL;
}

static int compare_caps(const void *a, const void *b)
{
    return strcmp(((const struct cap *)a)->name, ((const struct cap *)b)->name);
}

static void put_caps(struct buffer *out, struct caps caps)
{
    FOR_EACH (cap, caps) {
        text_put_quoted(out, cap->name);
        buffer_printf(out, "%lld.%03d", (long long)(cap->milli / 1000), (int)(cap->milli % 1000));
    }
    buffer_putc(out, ';');
}

static symbol identify(struct decoder *decoder, const struct namespace_terms *terms)
{
    if (!terms->parent_queue && terms->guaranteed.count == 0 && terms->max.count == 0 &&
        terms->max_applications == 0 && !decoder->fault.text)
        return NULL;

    SCOPED(buffer_free) struct buffer identity = {0};
    put_caps(&identity, terms->guaranteed);
    put_caps(&identity, terms->max);
    buffer_printf(&identity, "%lld;%s;%s", (long long)terms->max_applications,
                  text_or(terms->parent_queue, ""), text_or(decoder->fault.text, ""));
    return decode_intern(decoder, identity.bytes);
}

void tenant_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct tenant *tenant = (struct tenant *)object;
    struct namespace_terms *terms = &tenant->terms;
    terms->max = decode_max(decoder, tree);
    terms->guaranteed = decode_json_caps(
        decoder, find_annotation(decoder, tree, YUNIKORN_PREFIX "namespace.guaranteed"));
    terms->max_applications = decode_max_applications(
        decoder, find_annotation(decoder, tree, YUNIKORN_PREFIX "namespace.maxApps"));
    terms->parent_queue =
        decode_parent_queue(decoder, find_annotation(decoder, tree, YUNIKORN_PREFIX "parentqueue"));

    SORT(terms->max, compare_caps);
    SORT(terms->guaranteed, compare_caps);
    tenant->identity = identify(decoder, terms);
}
