#include "model/record/records.h"

#include "format/json.h"
#include "format/json_writer.h"
#include "model/fields.h"
#include "model/manifest.h"
#include "model/pod/membership.h"
#include "model/record/redact.h"

static void put_ref(struct buffer *out, const char *kind, const char *ns, const char *name)
{
    bool namespaced = ns && *ns;
    enum kind known = 0;
    while (known < KIND_API_COUNT && !text_equal(KINDS[known].name, kind))
        known++;

    buffer_puts(out, kind);
    buffer_putc(out, '/');
    if (namespaced && (known == KIND_API_COUNT || KINDS[known].namespaced)) {
        buffer_puts(out, ns);
        buffer_putc(out, '/');
    }
    buffer_puts(out, name);
}

const char *ref_make(struct arena *arena, const char *kind, const char *ns, const char *name)
{
    SCOPED(buffer_free) struct buffer ref = {0};
    put_ref(&ref, kind, ns, name);
    return arena_strdup(arena, ref.bytes);
}

/* Of an owner reference or an event's subject. */
static const char *ref_of(struct arena *arena, const struct tree *reference, const char *ns)
{
    const char *kind = tree_text_at(reference, "kind"), *name = tree_text_at(reference, "name");
    return kind && name ? ref_make(arena, kind, ns, name) : NULL;
}

/* KAI's gangs are explained too, though berth does not run them. */
static const char *find_gang(const struct tree *pod)
{
    const char *name;
    if (membership_find_gang(pod, &name) != GANG_NONE)
        return name;
    return text_or(annotation_of(pod, KAI_GANG_ANNOTATION), NULL);
}

static void describe(struct record *record, const struct tree *tree)
{
    struct records *records = record->records;
    struct arena *arena = &records->arena;
    const struct tree *subject = tree_get(tree, "involvedObject");
    subject = subject ? subject : tree_get(tree, "regarding");

    record->uid = arena_strdup(arena, text_or(tree_text_at(tree, "metadata.uid"), ""));
    record->owner = ref_of(arena, object_controller(tree), record->ns);
    record->subject =
        ref_of(arena, subject, text_or(tree_text_at(subject, "namespace"), record->ns));
    record->gang = record->kind == KIND_POD ? arena_strdup(arena, find_gang(tree)) : NULL;
    record->created_ms = tree_time_at(tree, "metadata.creationTimestamp");

    buffer_truncate(&records->text, 0);
    json_masked_tree(&(struct json_writer){.out = &records->text}, NULL, tree,
                     record->kind == KIND_POD ? redact_mask(KIND_POD) : NULL);
    record->ticket = stash_put(&records->stash, records->text.bytes, records->text.length);
}

void records_add(struct records *records, enum kind kind, const struct tree *whole)
{
    arena_reset(&records->scratch);
    const struct tree *tree = kind == KIND_POD ? whole : redact(&records->scratch, kind, whole);
    const char *name = text_or(tree_text_at(tree, "metadata.name"), NULL);
    if (!name)
        return;

    struct arena *arena = &records->arena;
    const char *ns = text_or(tree_text_at(tree, "metadata.namespace"), "default");
    const char *ref = ref_make(arena, KINDS[kind].name, ns, name);
    int64_t version = tree_int_at(tree, "metadata.resourceVersion", INT64_MAX);
    struct record *record = map_get(&records->by_ref, ref);
    if (record && (record->kind != kind || record->version > version))
        return;
    if (!record) {
        record = ARENA_NEW(arena, struct record);
        map_put(&records->by_ref, ref, record);
        VEC_PUSH(records->of[kind], record);
    }
    *record = (struct record){
        .kind = kind,
        .ns = KINDS[kind].namespaced ? arena_strdup(arena, ns) : "",
        .name = ref + strlen(ref) - strlen(name),
        .key = strchr(ref, '/') + 1,
        .ref = ref,
        .version = version,
        .records = records,
    };
    describe(record, tree);
}

void records_forget(struct records *records, enum kind kind)
{
    while (records->of[kind].count > 0)
        map_remove(&records->by_ref, VEC_POP(records->of[kind])->ref);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const struct record *const *)a)->key, (*(const struct record *const *)b)->key);
}

static int compare_times(const void *a, const void *b)
{
    int order = COMPARE(event_time_ms(*(const struct record *const *)a),
                        event_time_ms(*(const struct record *const *)b));
    return order ? order : compare_keys(a, b);
}

static void enlist(struct records *records, const char *relation, const char *ref,
                   const struct record *record)
{
    AUTO_FREE char *key = xasprintf("%s %s", relation, ref);
    struct record_list *list = map_get(&records->lists, key);
    if (!list) {
        list = ARENA_NEW(&records->arena, struct record_list);
        map_put(&records->lists, arena_strdup(&records->arena, key), list);
    }
    VEC_PUSH(*list, record);
}

static struct record_list *listed(const struct records *records, const char *relation,
                                  const char *ref)
{
    static struct record_list none;
    AUTO_FREE char *key = xasprintf("%s %s", relation, text_or(ref, ""));
    struct record_list *list = map_get(&records->lists, key);
    return list ? list : &none;
}

void records_finish(struct records *records)
{
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        SORT(records->of[kind], compare_keys);
        FOR_EACH (each, records->of[kind]) {
            const struct record *record = *each;
            if (record->owner)
                enlist(records, "children", record->owner, record);
            if (record->subject)
                enlist(records, "events", record->subject, record);
            if (record->gang)
                enlist(records, "gang",
                       arena_printf(&records->scratch, "%s/%s", record->ns, record->gang), record);
        }
    }
}

void records_free(struct records *records)
{
    MAP_FOR_EACH (struct record_list, list, &records->lists)
        VEC_FREE(*list);
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        VEC_FREE(records->of[kind]);
    map_free(&records->lists);
    map_free(&records->by_ref);
    stash_free(&records->stash);
    buffer_free(&records->text);
    arena_free(&records->scratch);
    arena_free(&records->arena);
}

const struct record *records_get(const struct records *records, const char *ref)
{
    return ref ? map_get(&records->by_ref, ref) : NULL;
}

const struct record *records_find(const struct records *records, enum kind kind, const char *ns,
                                  const char *name)
{
    SCOPED(buffer_free) struct buffer ref = {0};
    put_ref(&ref, KINDS[kind].name, ns, text_or(name, ""));
    return records_get(records, ref.bytes);
}

const struct record *records_of(const struct records *records, const struct object *object)
{
    return records_find(records, object->kind, symbol_text(object->ns), object->name);
}

const struct record_list *records_children(const struct records *records, const char *ref)
{
    return listed(records, "children", ref);
}

const struct record_list *records_events(const struct records *records, const char *ref)
{
    struct record_list *events = listed(records, "events", ref);
    SORT(*events, compare_times);
    return events;
}

const struct record_list *records_gang(const struct records *records, const char *ns,
                                       const char *name)
{
    AUTO_FREE char *key = xasprintf("%s/%s", ns, name);
    return listed(records, "gang", key);
}

const struct tree *record_glance(const struct record *record, struct arena *arena)
{
    if (record->tree)
        return record->tree;

    struct tree *tree;
    const char *json = stash_get(&record->records->stash, record->ticket);
    if (json_parse(arena, json, &tree, &(struct error){0}) < 0)
        return NULL;
    if (record->kind == KIND_POD)
        redact_masked(tree);
    return tree;
}

const struct tree *record_tree(const struct record *record)
{
    if (record)
        ((struct record *)record)->tree = record_glance(record, &record->records->arena);
    return record ? record->tree : NULL;
}

const struct tree *record_at(const struct record *record, const char *path)
{
    return tree_at(record_tree(record), path);
}

const char *record_text(const struct record *record, const char *path)
{
    return tree_text_at(record_tree(record), path);
}

const char *record_label(const struct record *record, const char *key)
{
    return label_of(record_tree(record), key);
}

const char *record_annotation(const struct record *record, const char *key)
{
    return annotation_of(record_tree(record), key);
}

const struct tree *record_condition(const struct record *record, const char *type)
{
    return condition_of(record_tree(record), type);
}

const char *event_message(const struct record *event)
{
    return text_or(record_text(event, "message"), text_or(record_text(event, "note"), ""));
}

int64_t event_time_ms(const struct record *event)
{
    const char *const *paths =
        WORDS("lastTimestamp", "series.lastObservedTime", "eventTime", "deprecatedLastTimestamp");
    int64_t latest_ms = event->created_ms;
    for (; *paths; paths++)
        latest_ms = GREATER(latest_ms, tree_time_at(record_tree(event), *paths));
    return latest_ms;
}
