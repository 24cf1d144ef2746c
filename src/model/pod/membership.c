#include "model/pod/membership.h"

#include "base/text.h"
#include "format/json.h"
#include "model/gang/task_groups.h"
#include "model/manifest.h"

#include <string.h>

enum {
    TASK_GROUPS_TIMEOUT_MS = 900 * 1000,
    MOST_GANG_NAME_BYTES = 1024, /* each stand-in's name repeats it */
    MOST_PREFERRED_KEYS = 16,    /* each is another attempt at the whole gang */
};

/* Where a value may be written. An array of these ends with an empty one; the first found wins. */
struct source {
    const char *place, *key;
};

/* clang-format off */
static const struct source APPLICATION[] = {
    {"labels", YUNIKORN_PREFIX "app-id"}, {"annotations", YUNIKORN_PREFIX "app-id"},
    {"labels", "applicationId"}, {"labels", "spark-app-selector"}, {0}};
static const struct source QUEUE[] = {
    {"labels", YUNIKORN_PREFIX "queue"}, {"annotations", YUNIKORN_PREFIX "queue"},
    {"labels", "queue"}, {"annotations", "volcano.sh/queue-name"},
    {"annotations", "scheduling.volcano.sh/queue-name"}, {0}};
static const struct source PLUGINS_GROUP[] = {
    {"labels", "scheduling.x-k8s.io/pod-group"}, {"labels", "pod-group.scheduling.sigs.k8s.io"}, {0}};
static const struct source VOLCANO_GROUP[] = {
    {"annotations", "scheduling.k8s.io/group-name"},
    {"annotations", "scheduling.volcano.sh/group-name"}, {0}};
static const struct source VOLCANO_TASK[] = {
    {"annotations", "volcano.sh/task-spec"}, {"labels", "volcano.sh/task-spec"}, {0}};
static const struct source ALLOWS_PREEMPTION[] = {
    {"annotations", YUNIKORN_PREFIX "allow-preemption"}, {"annotations", "volcano.sh/preemptable"},
    {0}};
/* clang-format on */

static const char *find(const struct tree *metadata, const struct source *sources)
{
    for (; sources->key; sources++) {
        const struct tree *value = tree_get(tree_get(metadata, sources->place), sources->key);
        if (value && value->text && *value->text)
            return value->text;
    }
    return NULL;
}

static symbol qualify(struct decoder *decoder, const struct object *object, const char *name)
{
    if (!name)
        return NULL;
    return decode_intern(decoder,
                         arena_printf(&decoder->catalog->scratch, "%s/%s", object->ns->text, name));
}

/* A stamp that cannot be read names nobody, as does a missing one. */
static void decode_identity(struct decoder *decoder, const struct tree *stamp,
                            struct membership *membership)
{
    struct tree *identity;
    if (!stamp ||
        json_parse(&decoder->catalog->scratch, stamp->text, &identity, &(struct error){0}) < 0)
        return;

    const struct tree *groups = tree_get(identity, "groups");
    membership->user = decode_intern(decoder, tree_text_at(identity, "user"));
    membership->groups.items = arena_alloc(&decoder->arena, tree_count(groups), sizeof(char *));
    TREE_FOR_EACH (group, groups)
        if (group->text && *group->text)
            membership->groups.items[membership->groups.count++] =
                decode_intern(decoder, group->text)->text;
}

static bool decode_parameter(const char *parameter, struct membership *membership)
{
    static const char timeout[] = "placeholderTimeoutInSeconds=", style[] = "gangSchedulingStyle=";

    if (text_starts_with(parameter, style)) {
        membership->is_hard = strcasecmp(parameter + strlen(style), "Hard") == 0;
        return membership->is_hard || strcasecmp(parameter + strlen(style), "Soft") == 0;
    }
    int64_t seconds;
    if (!text_starts_with(parameter, timeout) ||
        !text_to_int(parameter + strlen(timeout), &seconds) || seconds < 0 || seconds > INT32_MAX)
        return false;
    membership->timeout_ms = seconds ? seconds * 1000 : TASK_GROUPS_TIMEOUT_MS;
    return true;
}

static void decode_task_groups(struct decoder *decoder, const struct tree *tree,
                               const struct tree *declared, struct membership *membership)
{
    struct arena *scratch = &decoder->catalog->scratch;
    struct task_groups groups;
    struct error err;
    if (strlen(symbol_text(membership->gang)) > MOST_GANG_NAME_BYTES) {
        decode_flaw(decoder, declared, "the application's name is over %d bytes",
                    MOST_GANG_NAME_BYTES);
        return;
    }
    if (task_groups_parse(scratch, declared->text, &groups, &err) < 0) {
        decode_flaw(decoder, declared, "%s", err.message);
        return;
    }
    membership->task_groups = decode_intern(decoder, declared->text);
    membership->timeout_ms = TASK_GROUPS_TIMEOUT_MS;

    const struct tree *policy =
        object_annotation(decoder, tree, YUNIKORN_PREFIX "schedulingPolicyParameters");
    struct texts parameters = text_split(scratch, policy ? policy->text : "", ' ');
    FOR_EACH (parameter, parameters)
        if (!decode_parameter(*parameter, membership))
            decode_flaw(decoder, policy,
                        "expected placeholderTimeoutInSeconds=N or gangSchedulingStyle=Soft|Hard, "
                        "not \"%.80s\"",
                        *parameter);
}

enum gang_style membership_find_gang(const struct tree *pod, const char **ret_name)
{
    const struct tree *metadata = tree_get(pod, "metadata");
    if ((*ret_name = find(metadata, PLUGINS_GROUP)))
        return GANG_PLUGINS;
    if ((*ret_name = find(metadata, VOLCANO_GROUP)))
        return GANG_VOLCANO;
    if (!annotation_of(pod, TASK_GROUPS_ANNOTATION) && !annotation_of(pod, TASK_ANNOTATION))
        return GANG_NONE;
    *ret_name = text_or(find(metadata, APPLICATION), "autogen");
    return GANG_TASK_GROUPS;
}

static void decode_gang(struct decoder *decoder, const struct tree *tree,
                        const struct object *object, struct membership *membership)
{
    const struct tree *declared = object_annotation(decoder, tree, TASK_GROUPS_ANNOTATION);
    const struct tree *task = object_annotation(decoder, tree, TASK_ANNOTATION);
    const char *name;
    membership->style = membership_find_gang(tree, &name);
    membership->gang = qualify(decoder, object, name);

    if (membership->style == GANG_VOLCANO) {
        membership->task = decode_intern(decoder, find(tree_get(tree, "metadata"), VOLCANO_TASK));
    } else if (membership->style == GANG_TASK_GROUPS) {
        membership->task = decode_intern(decoder, task ? task->text : NULL);
        if (declared)
            decode_task_groups(decoder, tree, declared, membership);
    }
    if (membership->gang)
        membership->topology = topology_decode(decoder, tree);
}

struct topology topology_decode(struct decoder *decoder, const struct tree *tree)
{
    const struct tree *required = object_annotation(decoder, tree, REQUIRED_TOPOLOGY_ANNOTATION);
    const struct tree *preferred = object_annotation(decoder, tree, PREFERRED_TOPOLOGY_ANNOTATION);
    struct texts keys =
        text_split(&decoder->catalog->scratch, preferred ? preferred->text : "", ',');
    if (keys.count > MOST_PREFERRED_KEYS) {
        decode_flaw(decoder, preferred, "more than %d keys", MOST_PREFERRED_KEYS);
        keys.count = 0;
    }

    struct topology topology = {.required = decode_intern(decoder, required ? required->text : "")};
    SPAN_ALLOC(&decoder->arena, topology.preferred, keys.count);
    for (size_t i = 0; i < keys.count; i++)
        topology.preferred.items[i] = decode_intern(decoder, keys.items[i]);
    return topology;
}

const struct membership *membership_decode(struct decoder *decoder, const struct tree *tree,
                                           const struct object *object)
{
    static const struct membership nothing;

    const struct tree *metadata = tree_get(tree, "metadata");
    int64_t seconds = tree_int_at(tree, "spec.activeDeadlineSeconds", 0);
    struct membership membership = {
        .application = qualify(decoder, object, find(metadata, APPLICATION)),
        .queue = decode_intern(decoder, find(metadata, QUEUE)),
        .run_time_ms = LESSER(GREATER(seconds, 0), INT32_MAX) * 1000,
        .shuns_preemption = text_equal(find(metadata, ALLOWS_PREEMPTION), "false"),
    };
    decode_identity(decoder, object_annotation(decoder, tree, USER_ANNOTATION), &membership);
    decode_gang(decoder, tree, object, &membership);
    if (!membership.application)
        membership.application = membership.gang;

    return membership_equal(&membership, &nothing)
               ? &nothing
               : arena_copy(&decoder->arena, &membership, 1, sizeof(membership));
}

bool membership_equal(const struct membership *a, const struct membership *b)
{
    return a->application == b->application && a->queue == b->queue && a->user == b->user &&
           SPAN_EQUAL(a->groups, b->groups) && a->style == b->style && a->gang == b->gang &&
           a->task == b->task && a->topology.required == b->topology.required &&
           SPAN_EQUAL(a->topology.preferred, b->topology.preferred) &&
           a->task_groups == b->task_groups && a->timeout_ms == b->timeout_ms &&
           a->is_hard == b->is_hard && a->run_time_ms == b->run_time_ms &&
           a->shuns_preemption == b->shuns_preemption;
}
