#include "scheduler/bodies.h"

#include "base/timestamp.h"

static void write_annotation(struct json_writer *json, const char *key, const char *value)
{
    json_begin_object(json, "annotations");
    json_string(json, key, value);
    json_end_object(json);
}

void body_binding(struct buffer *out, const struct hold *hold, const char *queue)
{
    SCOPED(buffer_free) struct buffer record = {0};
    allocation_write(&(struct json_writer){.out = &record}, NULL, hold->allocation);

    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_string(&json, "name", hold->meta.name);
    json_string(&json, "uid", hold->meta.uid);
    json_begin_object(&json, "annotations");
    if (hold->allocation.count > 0 || hold->pod->waiting->carries_record)
        json_string(&json, ALLOCATION_ANNOTATION, record.bytes);
    if (queue || hold->pod->recorded_queue)
        json_string(&json, QUEUE_ANNOTATION, text_or(queue, ""));
    json_end_object(&json);
    json_end_object(&json);
    json_begin_object(&json, "target");
    json_string(&json, "kind", "Node");
    json_string(&json, "name", hold->node_name->text);
    json_end_object(&json);
    json_end_object(&json);
}

/* Leaves "status" open. */
static void begin_status_patch(struct json_writer *json, const struct pod *pod, bool same_version,
                               const struct condition *condition)
{
    json_begin_object(json, NULL);
    json_begin_object(json, "metadata");
    json_string(json, "uid", pod->meta.uid);
    if (same_version)
        json_string(json, "resourceVersion", pod->meta.version);
    json_end_object(json);

    json_begin_object(json, "status");
    json_begin_array(json, "conditions");
    json_begin_object(json, NULL);
    json_string(json, "type", condition->type);
    json_string(json, "status", condition->status);
    json_string(json, "reason", condition->reason);
    json_string(json, "message", condition->message);
    json_string(json, "lastTransitionTime", timestamp_seconds(condition->since_ms).text);
    json_end_object(json);
    json_end_array(json);
}

void body_pod_refusal(struct buffer *out, const struct pod *pod, const struct condition *condition,
                      const char *nominated_node)
{
    struct json_writer json = {.out = out};
    begin_status_patch(&json, pod, true, condition);
    json_string(&json, "nominatedNodeName", nominated_node);
    json_end_object(&json);
    json_end_object(&json);
}

void body_pod_condition(struct buffer *out, const struct pod *pod,
                        const struct condition *condition)
{
    struct json_writer json = {.out = out};
    begin_status_patch(&json, pod, false, condition);
    json_end_object(&json);
    json_end_object(&json);
}

void body_pod_failure(struct buffer *out, const struct pod *pod, const char *reason,
                      const char *message)
{
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_string(&json, "resourceVersion", pod->meta.version);
    json_end_object(&json);
    json_begin_object(&json, "status");
    json_string(&json, "phase", "Failed");
    json_string(&json, "reason", reason);
    json_string(&json, "message", message);
    json_end_object(&json);
    json_end_object(&json);
}

void body_deletion(struct buffer *out, const struct pod *pod)
{
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    json_string(&json, "apiVersion", "v1");
    json_string(&json, "kind", "DeleteOptions");
    json_begin_object(&json, "preconditions");
    json_string(&json, "uid", pod->meta.uid);
    json_end_object(&json);
    json_end_object(&json);
}

static void write_claim_reference(struct json_writer *json, const struct object *claim)
{
    json_begin_object(json, "spec");
    json_begin_object(json, "claimRef");
    json_string(json, "apiVersion", "v1");
    json_string(json, "kind", KINDS[KIND_CLAIM].name);
    json_string(json, "namespace", claim->ns->text);
    json_string(json, "name", claim->name);
    json_string(json, "uid", claim->uid);
    json_string(json, "resourceVersion", claim->version);
    json_end_object(json);
    json_end_object(json);
}

void body_volume_choice(struct buffer *out, const struct volume_choice *choice, symbol node_name)
{
    const struct object *claim = &choice->claim->meta;
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_string(&json, "resourceVersion",
                choice->volume ? choice->volume->meta.version : claim->version);
    if (choice->volume)
        write_annotation(&json, "pv.kubernetes.io/bound-by-controller", "yes");
    else
        write_annotation(&json, SELECTED_NODE_ANNOTATION, node_name->text);
    json_end_object(&json);
    if (choice->volume)
        write_claim_reference(&json, claim);
    json_end_object(&json);
}
