#include "agent/handover/books.h"

#include "format/json.h"

enum {
    FILE_FORMAT = 1
};

struct holding *holding_new(const char *uid, const char *ns, const char *name)
{
    struct holding *holding = NEW(struct holding);
    holding->uid = arena_strdup(&holding->arena, uid);
    holding->ns = arena_strdup(&holding->arena, ns);
    holding->name = arena_strdup(&holding->arena, name);
    return holding;
}

void holding_free(struct holding *holding)
{
    VEC_FREE(holding->shares);
    free(holding->spec_failure);
    arena_free(&holding->arena);
    free(holding);
}

void holding_add(struct holding *holding, struct share share)
{
    share.container = arena_strdup(&holding->arena, share.container);
    share.uuid = arena_strdup(&holding->arena, share.uuid);
    share.units = share.units ? arena_strdup(&holding->arena, share.units) : NULL;
    VEC_PUSH(holding->shares, share);
}

static struct pod_load add_up(const struct holding *holding, const char *uuid)
{
    struct pod_load load = {0};
    FOR_EACH (share, holding->shares)
        if (text_equal(share->uuid, uuid))
            pod_load_add(&load, (struct card_load){share->memory_mib, share->cores, 1},
                         share->is_init);
    return load;
}

struct card_load holding_peak(const struct holding *holding, const char *uuid)
{
    return add_up(holding, uuid).peak;
}

struct card_load holding_lasting(const struct holding *holding, const char *uuid)
{
    return add_up(holding, uuid).running;
}

static void write_share(struct json_writer *json, const struct share *share)
{
    json_string(json, "container", share->container);
    json_string(json, "uuid", share->uuid);
    json_int(json, "memoryMiB", share->memory_mib);
    json_int(json, "cores", share->cores);
}

const char *holding_record(const struct holding *holding, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out};
    json_begin_array(&json, NULL);
    FOR_EACH (share, holding->shares) {
        json_begin_object(&json, NULL);
        write_share(&json, share);
        json_end_object(&json);
    }
    json_end_array(&json);
    return arena_strdup(arena, out.bytes);
}

bool holding_matches(const struct holding *holding, struct allocation record)
{
    FOR_EACH (share, holding->shares) {
        bool is_there = false;
        FOR_EACH (grant, record)
            is_there |= symbol_is(grant->container, share->container) &&
                        symbol_is(grant->uuid, share->uuid);
        if (!is_there)
            return false;
    }
    return record.count == holding->shares.count;
}

struct holding *books_find(const struct books *books, const char *uid)
{
    FOR_EACH (holding, books->holdings)
        if (text_equal((*holding)->uid, uid))
            return *holding;
    return NULL;
}

struct card_load books_load_on(const struct books *books, const char *uuid)
{
    struct card_load load = {0};
    FOR_EACH (holding, books->holdings)
        load = card_load_sum(load, holding_peak(*holding, uuid));
    return load;
}

void books_free(struct books *books)
{
    FOR_EACH (holding, books->holdings)
        holding_free(*holding);
    VEC_FREE(books->holdings);
}

static void write_holding(struct json_writer *json, const struct holding *holding)
{
    json_begin_object(json, NULL);
    json_string(json, "uid", holding->uid);
    json_string(json, "namespace", holding->ns);
    json_string(json, "name", holding->name);
    json_bool(json, "lingers", holding->lingers);
    json_begin_array(json, "shares");
    FOR_EACH (share, holding->shares) {
        json_begin_object(json, NULL);
        write_share(json, share);
        json_string(json, "vendor", VENDORS[share->vendor].name);
        json_bool(json, "whole", share->is_whole);
        json_bool(json, "init", share->is_init);
        json_string(json, "computeUnits", share->units);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

const char *books_save(const struct books *books, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out, .indented = true};
    json_begin_object(&json, NULL);
    json_int(&json, "format", FILE_FORMAT);
    json_begin_array(&json, "pods");
    FOR_EACH (holding, books->holdings)
        write_holding(&json, *holding);
    json_end_array(&json);
    json_end_object(&json);
    return arena_strdup(arena, out.bytes);
}

static int32_t read_amount(const struct tree *item, const char *key)
{
    int64_t amount = tree_int_at(item, key, -1);
    return amount >= 0 && amount <= INT32_MAX ? (int32_t)amount : -1;
}

static enum vendor read_vendor(const struct tree *item)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if (tree_is_at(item, "vendor", VENDORS[vendor].name))
            return vendor;
    return VENDOR_NVIDIA;
}

static int restore_holding(struct books *books, const struct tree *pod, struct error *err)
{
    const char *uid = tree_text_at(pod, "uid"), *ns = tree_text_at(pod, "namespace"),
               *name = tree_text_at(pod, "name");
    if (!uid || !ns || !name)
        return error_set(err, "line %u: a pod lacks its uid, namespace or name", pod->line);
    struct holding *holding = holding_new(uid, ns, name);
    holding->lingers = tree_true_at(pod, "lingers");
    VEC_PUSH(books->holdings, holding);

    TREE_FOR_EACH (item, tree_get(pod, "shares")) {
        struct share share = {tree_text_at(item, "container"),
                              tree_text_at(item, "uuid"),
                              read_amount(item, "memoryMiB"),
                              read_amount(item, "cores"),
                              read_vendor(item),
                              tree_true_at(item, "whole"),
                              tree_true_at(item, "init"),
                              .units = tree_text_at(item, "computeUnits")};
        if (!share.container || !share.uuid || share.memory_mib < 0 || share.cores < 0)
            return error_set(err, "line %u: a share lacks its container, uuid or amounts",
                             item->line);
        holding_add(holding, share);
    }
    return 0;
}

int books_restore(struct books *books, const char *text, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *file;
    if (json_parse(&arena, text, &file, err) < 0)
        return -1;
    if (!tree_get(file, "pods"))
        return error_set(err, "it has no \"pods\"");
    TREE_FOR_EACH (pod, tree_get(file, "pods")) {
        if (restore_holding(books, pod, err) < 0) {
            books_free(books);
            return -1;
        }
    }
    return 0;
}
