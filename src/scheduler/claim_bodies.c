#include "scheduler/claim_bodies.h"

#include <inttypes.h>
#include <sys/random.h>

#include "format/json_writer.h"

/* Leaves "metadata" open. */
static void begin_patch(struct json_writer *json, const struct device_claim *claim,
                        const char *version)
{
    json_begin_object(json, NULL);
    json_begin_object(json, "metadata");
    json_string(json, "uid", claim->meta.uid);
    if (version)
        json_string(json, "resourceVersion", version);
}

static void write_only_string(struct json_writer *json, const char *key, const char *value)
{
    json_begin_array(json, key);
    json_string(json, NULL, value);
    json_end_array(json);
}

void body_claim_finalizer(struct buffer *out, const struct device_claim *claim)
{
    struct json_writer json = {.out = out};
    begin_patch(&json, claim, claim->meta.version);
    json_begin_array(&json, "finalizers");
    FOR_EACH (finalizer, claim->finalizers)
        json_string(&json, NULL, symbol_text(*finalizer));
    json_string(&json, NULL, DEVICE_FINALIZER);
    json_end_array(&json);
    json_end_object(&json);
    json_end_object(&json);
}

static void write_share(struct json_writer *json, const struct device_grant *grant)
{
    uint16_t parts[8];
    if (getrandom(parts, sizeof(parts), 0) != sizeof(parts))
        abort();
    AUTO_FREE char *uuid =
        xasprintf("%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", parts[0], parts[1], parts[2],
                  parts[3] & 0xfff, (parts[4] & 0x3fff) | 0x8000, parts[5], parts[6], parts[7]);
    json_string(json, "shareID", uuid);

    json_begin_object(json, "consumedCapacity");
    FOR_EACH (amount, grant->consumed) {
        AUTO_FREE char *text = xasprintf("%" PRId64 ".%03d", wide_clamp(amount->milli / 1000),
                                         (int)(amount->milli % 1000));
        if (amount->milli % 1000 == 0)
            *strchr(text, '.') = '\0';
        json_string(json, amount->name, text);
    }
    json_end_object(json);
}

static void write_result(struct json_writer *json, const struct device_grant *grant)
{
    json_begin_object(json, NULL);
    json_string(json, "request", grant->ask->name);
    json_string(json, "driver", grant->device->slice->driver);
    json_string(json, "pool", grant->device->slice->pool);
    json_string(json, "device", grant->device->name);
    if (grant->is_admin)
        json_bool(json, "adminAccess", true);
    if (grant->ask->written_tolerations)
        json_tree(json, "tolerations", grant->ask->written_tolerations);
    if (grant->is_share)
        write_share(json, grant);
    json_end_object(json);
}

/* Leaves the entry open. */
static void begin_config(struct json_writer *json, const char *source, const struct tree *config)
{
    json_begin_object(json, NULL);
    json_string(json, "source", source);
    TREE_FOR_EACH (field, config)
        json_tree(json, field->key, field);
}

/* Not if it is only for subrequests that were passed over. */
static bool config_applies(const struct tree *config, struct device_grants grants)
{
    const struct tree *requests = tree_get(config, "requests");
    TREE_FOR_EACH (name, requests)
        FOR_EACH (grant, grants)
            if (name->text && device_ask_is_named(grant->ask, name->text))
                return true;
    return tree_count(requests) == 0;
}

static void write_configs(struct json_writer *json, const struct device_choice *choice)
{
    json_begin_array(json, "config");
    FOR_EACH (grant, choice->grants) {
        if (grant->position > 0 && grant[-1].ask == grant->ask)
            continue;
        TREE_FOR_EACH (config, grant->device_class->config) {
            begin_config(json, "FromClass", config);
            write_only_string(json, "requests", grant->ask->name);
            json_end_object(json);
        }
    }
    TREE_FOR_EACH (config, choice->claim->config) {
        if (config_applies(config, choice->grants)) {
            begin_config(json, "FromClaim", config);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void write_requirements(struct json_writer *json, struct device_grants grants,
                               const char *key)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(map_free) struct map written = {0};
    json_begin_array(json, key);
    FOR_EACH (grant, grants)
        TREE_FOR_EACH (requirement, tree_get(grant->device->reach.term, key))
            if (!map_put(&written, json_text(&arena, requirement), (void *)requirement))
                json_tree(json, NULL, requirement);
    json_end_array(json);
}

static void write_node_name(struct json_writer *json, symbol node_name)
{
    json_begin_array(json, "matchFields");
    json_begin_object(json, NULL);
    json_string(json, "key", "metadata.name");
    json_string(json, "operator", "In");
    write_only_string(json, "values", node_name->text);
    json_end_object(json);
    json_end_array(json);
}

static void write_node_selector(struct json_writer *json, struct device_grants grants,
                                symbol node_name)
{
    bool is_local = false, is_selective = false;
    FOR_EACH (grant, grants) {
        is_local |= grant->device->reach.node_name || grant->device->binds_to_node;
        is_selective |= grant->device->reach.selector.present;
    }
    if (!is_local && !is_selective)
        return;

    json_begin_object(json, "nodeSelector");
    json_begin_array(json, "nodeSelectorTerms");
    json_begin_object(json, NULL);
    if (is_local) {
        write_node_name(json, node_name);
    } else {
        write_requirements(json, grants, "matchExpressions");
        write_requirements(json, grants, "matchFields");
    }
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
}

static void write_allocation(struct json_writer *json, const struct device_choice *choice,
                             symbol node_name)
{
    json_begin_object(json, "allocation");
    json_begin_object(json, "devices");
    json_begin_array(json, "results");
    FOR_EACH (grant, choice->grants)
        write_result(json, grant);
    json_end_array(json);
    write_configs(json, choice);
    json_end_object(json);
    write_node_selector(json, choice->grants, node_name);
    json_end_object(json);
}

/* The list is merged by UID. */
static void write_consumer(struct json_writer *json, const struct object *pod, bool is_leaving)
{
    json_begin_array(json, "reservedFor");
    json_begin_object(json, NULL);
    json_string(json, "uid", pod->uid);
    if (is_leaving) {
        json_string(json, "$patch", "delete");
    } else {
        json_string(json, "resource", "pods");
        json_string(json, "name", pod->name);
    }
    json_end_object(json);
    json_end_array(json);
}

void body_claim_reservation(struct buffer *out, const struct hold *hold,
                            const struct device_claim *claim, const char *version)
{
    struct json_writer json = {.out = out};
    begin_patch(&json, claim, claim->is_allocated ? NULL : version);
    json_end_object(&json);
    json_begin_object(&json, "status");
    if (!claim->is_allocated)
        write_allocation(&json, device_choices_find(hold->devices, claim->meta.key),
                         hold->node_name);
    write_consumer(&json, &hold->meta, false);
    json_end_object(&json);
    json_end_object(&json);
}

void body_claim_release(struct buffer *out, const struct pod *pod, const struct device_claim *claim)
{
    struct json_writer json = {.out = out};
    begin_patch(&json, claim, claim->meta.version);
    json_end_object(&json);
    json_begin_object(&json, "status");
    if (claim->consumers.count > 1 || !claim->has_finalizer) {
        write_consumer(&json, &pod->meta, true);
    } else {
        json_string(&json, "allocation", NULL);
        json_string(&json, "reservedFor", NULL);
        json_string(&json, "devices", NULL);
    }
    json_end_object(&json);
    json_end_object(&json);
}
