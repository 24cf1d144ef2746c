#include "model/pod/pod.h"

#include "model/manifest.h"
#include "model/pod/excess.h"

static symbol decode_gate(struct decoder *decoder, const struct tree *item)
{
    return decode_required(decoder, item, "name");
}

static const struct pod_waiting *decode_waiting(struct decoder *decoder, const struct tree *tree,
                                                const struct membership *membership)
{
    const struct tree *spec = tree_get(tree, "spec"), *status = tree_get(tree, "status");
    struct pod_waiting *waiting = ARENA_NEW(&decoder->arena, struct pod_waiting);
    excess_check_others(decoder, spec);
    waiting->unsupported = fields_find_unsupported(decoder, tree);
    if (waiting->unsupported.gap == GAP_GANG && membership->gang)
        waiting->unsupported = (struct unsupported){0};
    DECODE_EACH(decoder, waiting->gates, decode_maps(decoder, spec, "schedulingGates"),
                decode_gate);
    waiting->nominated_node = decode_symbol(decoder, status, "nominatedNodeName");
    waiting->never_preempts =
        decode_choice(decoder, spec, "preemptionPolicy", WORDS("PreemptLowerPriority", "Never"), 0);
    waiting->carries_record = allocation_is_recorded(tree);

    const struct tree *condition = condition_of(tree, "PodScheduled");
    if (tree_is_at(condition, "status", "False")) {
        waiting->reason = symbol_text(decode_symbol(decoder, condition, "reason"));
        waiting->message = symbol_text(decode_symbol(decoder, condition, "message"));
        waiting->since_ms = decode_time(decoder, condition, "lastTransitionTime");
    }
    return waiting;
}

static bool is_ready(const struct tree *tree)
{
    const struct tree *conditions = tree_at(tree, "status.conditions");
    if (!conditions)
        return !object_was_stored(tree);
    return tree_true_at(tree_find(conditions, "type", "Ready"), "status");
}

static int64_t bound_at(const struct tree *tree, const struct object *object)
{
    int64_t scheduled_ms = tree_time_at(condition_of(tree, "PodScheduled"), "lastTransitionTime");
    return GREATER(scheduled_ms, object->created_ms);
}

void pod_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct pod *pod = (struct pod *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    const struct tree *status = decode_map(decoder, tree, "status");
    const char *phase = decode_text(decoder, status, "phase");

    pod->running = text_equal(phase, "Running");
    pod->succeeded = text_equal(phase, "Succeeded");
    pod->finished = pod->succeeded || text_equal(phase, "Failed");
    pod->node_name = decode_symbol(decoder, spec, "nodeName");
    pod->scheduler_name = decode_symbol(decoder, spec, "schedulerName");
    if (!pod->scheduler_name)
        pod->scheduler_name = decode_intern(decoder, DEFAULT_SCHEDULER);
    pod->ready = pod->node_name && !pod->finished && is_ready(tree);
    pod->priority = decode_int(decoder, spec, "priority", 0);
    pod->bound_ms = pod->node_name ? bound_at(tree, object) : 0;
    pod->started_ms = decode_time(decoder, status, "startTime");

    const struct tree *owner = object_controller(tree);
    pod->owner_kind = decode_symbol(decoder, owner, "kind");
    pod->owner_name = decode_symbol(decoder, owner, "name");
    pod->tied_to_node = symbol_is(pod->owner_kind, "Node") ||
                        symbol_is(pod->owner_kind, "DaemonSet") ||
                        object_annotation(decoder, tree, MIRROR_POD_ANNOTATION);

    pod->membership = membership_decode(decoder, tree, object);
    const struct tree *queue = object_annotation(decoder, tree, QUEUE_ANNOTATION);
    if (queue)
        pod->recorded_queue = decode_intern(decoder, queue->text);

    /* Before the shape, since a misspelt field explains a missing one better than the reverse. */
    if (!pod->node_name)
        pod->waiting = decode_waiting(decoder, tree, pod->membership);
    pod->shape = shape_intern(decoder, tree, object->ns);
    pod->volumes = pod_volumes_decode(decoder, spec, object);
    pod->claims = claim_uses_decode(decoder, tree, object);
    if (pod->shape->gpus.asks.count > 0)
        pod->traits = scope_traits_decode(decoder, spec);
    if (pod->node_name && pod->shape->gpus.asks.count > 0)
        pod->allocation = allocation_decode(decoder, tree);
}

void pod_release_parts(struct object *object)
{
    const struct pod *pod = (const struct pod *)object;
    shape_release(pod->shape);
    if (pod->declarer) {
        symbol_release(pod->membership->task);
        object_release(&pod->declarer->meta);
    }
}

bool pod_is_resident(const struct pod *pod)
{
    return pod->node_name && !pod->finished;
}

bool pod_is_pending(const struct pod *pod)
{
    return !pod->node_name && !pod->finished && !pod->meta.deleted_ms;
}

bool pod_is_service(const struct pod *pod)
{
    return pod->tied_to_node ||
           words_contain(WORDS("ReplicaSet", "StatefulSet", "ReplicationController"),
                         symbol_text(pod->owner_kind));
}

bool pod_is_unreadable(const struct pod *pod)
{
    return pod->meta.fault.soundness == MALFORMED || pod->shape->gpus.unreadable;
}

int pod_compare_age(const struct pod *a, const struct pod *b)
{
    int64_t a_ms = a->meta.created_ms ? a->meta.created_ms : INT64_MAX;
    int64_t b_ms = b->meta.created_ms ? b->meta.created_ms : INT64_MAX;
    return a_ms != b_ms ? COMPARE(a_ms, b_ms) : strverscmp(a->meta.key, b->meta.key);
}

static bool is_nominated(const struct pod *pod)
{
    return pod->waiting && pod->waiting->nominated_node;
}

int pod_compare_age_indirect(const void *a, const void *b)
{
    return pod_compare_age(*(const struct pod *const *)a, *(const struct pod *const *)b);
}

int pod_compare_urgency(const struct pod *a, const struct pod *b)
{
    int order = COMPARE(b->priority, a->priority);
    order = order ? order : COMPARE(is_nominated(b), is_nominated(a));
    return order ? order : pod_compare_age(a, b);
}
