#include "model/fields.h"

#include "base/text.h"
#include "model/gpu/vendor.h"
#include "model/object.h"
#include "model/pod/affinity.h"

/* A map's known fields. An array of these ends with an empty one. */
struct field {
    const char *key;
    const struct field *inner; /* NULL if the value is not looked into */
};

/* clang-format off */
#define LEAF(key) {key, NULL}

static const struct field EXPRESSION[] = {LEAF("key"), LEAF("operator"), LEAF("values"), {0}};
static const struct field SELECTOR[] = {LEAF("matchLabels"), {"matchExpressions", EXPRESSION}, {0}};
static const struct field NODE_TERM[] = {
    {"matchExpressions", EXPRESSION}, {"matchFields", EXPRESSION}, {0}};
static const struct field NODE_TERMS[] = {{"nodeSelectorTerms", NODE_TERM}, {0}};
static const struct field NODE_PREFERENCE[] = {LEAF("weight"), {"preference", NODE_TERM}, {0}};
static const struct field NODE_RULES[] = {
    {REQUIRED_TERMS, NODE_TERMS}, {PREFERRED_TERMS, NODE_PREFERENCE}, {0}};
static const struct field POD_TERM[] = {
    {"labelSelector", SELECTOR}, {"namespaceSelector", SELECTOR}, LEAF("namespaces"),
    LEAF("topologyKey"), LEAF("matchLabelKeys"), LEAF("mismatchLabelKeys"), {0}};
static const struct field POD_PREFERENCE[] = {LEAF("weight"), {"podAffinityTerm", POD_TERM}, {0}};
static const struct field POD_RULES[] = {
    {REQUIRED_TERMS, POD_TERM}, {PREFERRED_TERMS, POD_PREFERENCE}, {0}};
static const struct field AFFINITY[] = {
    {"nodeAffinity", NODE_RULES}, {"podAffinity", POD_RULES}, {"podAntiAffinity", POD_RULES}, {0}};
static const struct field TOLERATION[] = {
    LEAF("key"), LEAF("operator"), LEAF("value"), LEAF("effect"), LEAF("tolerationSeconds"), {0}};
static const struct field SPREAD[] = {
    LEAF("maxSkew"), LEAF("topologyKey"), LEAF("whenUnsatisfiable"), {"labelSelector", SELECTOR},
    LEAF("minDomains"), LEAF("nodeAffinityPolicy"), LEAF("nodeTaintsPolicy"),
    LEAF("matchLabelKeys"), {0}};
static const struct field RESOURCES[] = {LEAF("limits"), LEAF("requests"), LEAF("claims"), {0}};
static const struct field CLAIM[] = {
    LEAF("name"), LEAF("resourceClaimName"), LEAF("resourceClaimTemplateName"), {0}};

/* These list only what bears on scheduling. */
static const struct field VOLUME[] = {LEAF("persistentVolumeClaim"), LEAF("ephemeral"), {0}};
static const struct field PORT[] = {LEAF("hostPort"), LEAF("hostIP"), LEAF("protocol"), {0}};
static const struct field CONTAINER[] = {
    {"resources", RESOURCES}, {"ports", PORT}, LEAF("restartPolicy"), {0}};
static const struct field SPEC[] = {
    {"containers", CONTAINER}, {"initContainers", CONTAINER}, {"resources", RESOURCES},
    {"affinity", AFFINITY}, {"tolerations", TOLERATION}, {"topologySpreadConstraints", SPREAD},
    LEAF("nodeSelector"), LEAF("nodeName"), LEAF("schedulerName"), LEAF("schedulingGates"),
    LEAF("priority"), LEAF("priorityClassName"), LEAF("preemptionPolicy"), LEAF("overhead"),
    LEAF("runtimeClassName"), {"resourceClaims", CLAIM}, LEAF("hostNetwork"),
    {"volumes", VOLUME}, {0}};
static const struct field METADATA[] = {LEAF("namespace"), LEAF("labels"), LEAF("annotations"), {0}};
static const struct field POD[] = {{"metadata", METADATA}, {"spec", SPEC}, {0}};
static const struct field NODE_SPEC[] = {LEAF("taints"), LEAF("unschedulable"), {0}};
static const struct field NODE_STATUS[] = {LEAF("allocatable"), LEAF("capacity"), {0}};
static const struct field NODE[] = {
    {"metadata", METADATA}, {"spec", NODE_SPEC}, {"status", NODE_STATUS}, {0}};
static const struct field *const PARTIAL_LISTS[] = {
    VOLUME, PORT, CONTAINER, SPEC, METADATA, POD, NODE_SPEC, NODE_STATUS, NODE};

/* A field of the spec that is newer than berth bears on scheduling if its name holds one of these.
 * Refusing all new fields would stop every pod on the day that Kubernetes gives one a default. */
static const char *const SCHEDULING_WORDS[] = {
    "schedul", "affinit", "topolog", "placement", "tolerat", "preempt", "priorit", "workload",
    "gang", "group", "claim", "node", "numa", "resource", "device", NULL};
/* clang-format on */

/* Annotations that ask for what only another scheduler does. The worst come first. */
static const struct marker {
    const char *key, *feature;
    enum gap gap;
} MARKERS[] = {
    {"gpu-fraction", "KAI's GPU sharing", GAP_SHARE},
    {"gpu-memory", "KAI's GPU sharing", GAP_SHARE},
    {KAI_GANG_ANNOTATION, "gang scheduling", GAP_GANG},
    {"scheduling.volcano.sh/group-min-member", "gang scheduling", GAP_GANG},
};

struct field_check {
    struct decoder *decoder;
    bool hand_written;
    const struct tree *unknown; /* the first that may bear on scheduling */
};

static const struct field *find_field(const struct field *fields, const char *key)
{
    for (; fields->key; fields++)
        if (strcmp(fields->key, key) == 0)
            return fields;
    return NULL;
}

bool fields_is_scheduling(const char *key)
{
    return find_field(SPEC, key);
}

static const char *nearest_field(const struct field *fields, const char *key)
{
    const char *keys[COUNT_OF(SPEC)];
    size_t count = 0;
    for (; fields[count].key; count++) {
        keys[count] = fields[count].key;
        if (text_starts_with(keys[count], key) && text_equal(keys[count] + strlen(key), "Name"))
            return keys[count];
    }
    return text_nearest(key, keys, count);
}

/* Where a field that was indented wrongly belongs, or NULL. */
static const char *proper_place(const struct field *fields, const char *key)
{
    if (fields == NODE || fields == NODE_SPEC || fields == NODE_STATUS)
        return find_field(NODE_SPEC, key) ? "spec" : find_field(NODE_STATUS, key) ? "status" : NULL;
    if (fields == SELECTOR && !nearest_field(SELECTOR, key))
        return "matchLabels";
    if (fields == POD && find_field(METADATA, key))
        return "metadata";
    if (fields != AFFINITY && find_field(AFFINITY, key))
        return "spec.affinity";
    if ((fields == SPEC || fields == CONTAINER) && find_field(RESOURCES, key))
        return "a container's resources";
    if (fields == RESOURCES &&
        (strchr(key, '/') || text_equal(key, "cpu") || text_equal(key, "memory")))
        return "limits or requests";
    return fields != SPEC && find_field(SPEC, key) ? "the pod's spec" : NULL;
}

static void check_unknown(struct field_check *check, const struct tree *value,
                          const struct field *fields)
{
    const char *meant = check->hand_written ? nearest_field(fields, value->key) : NULL;
    const char *place = check->hand_written ? proper_place(fields, value->key) : NULL;
    bool lists_all = true;
    for (size_t i = 0; i < COUNT_OF(PARTIAL_LISTS); i++)
        lists_all = lists_all && fields != PARTIAL_LISTS[i];
    bool is_set = value->type != TREE_NULL && (value->text || value->count > 0);

    if (place)
        decode_flaw(check->decoder, value, "this belongs under %s", place);
    else if (meant)
        decode_flaw(check->decoder, value, "no such field; did you mean %s?", meant);
    else if (!check->unknown && is_set &&
             (lists_all || (fields == SPEC && text_mentions_any(value->key, SCHEDULING_WORDS))))
        check->unknown = value;
}

static void check_fields(struct field_check *check, const struct tree *tree,
                         const struct field *fields)
{
    TREE_FOR_EACH (child, tree) {
        const struct field *field = child->key ? find_field(fields, child->key) : NULL;
        if (!child->key)
            check_fields(check, child, fields);
        else if (!field)
            check_unknown(check, child, fields);
        else if (field->inner)
            check_fields(check, child, field->inner);
    }
}

/* Each key of `map` that is nearly, but not quite, a vendor's prefix and one of `suffixes`. */
static void check_vendor_keys(struct decoder *decoder, const struct tree *map,
                              struct texts suffixes)
{
    TREE_FOR_EACH (entry, map) {
        enum vendor vendor;
        const char *suffix = entry->key ? vendor_suffix(entry->key, &vendor) : NULL;
        const char *meant = suffix ? text_nearest(suffix, suffixes.items, suffixes.count) : NULL;
        if (meant && !text_equal(meant, suffix))
            decode_flaw(decoder, entry, "no such name; did you mean %s%s?", VENDORS[vendor].prefix,
                        meant);
    }
}

static void check_gpu_names(struct decoder *decoder, const struct tree *pod)
{
    const char *resources[] = {"gpu", "gpumem", "gpumem-percentage", "gpucores", "pgpu", "vgpu"};
    const char *annotations[] = {"use-gputype",  "nouse-gputype",  "use-gpuuuid", "nouse-gpuuuid",
                                 "use-gpu-uuid", "nouse-gpu-uuid", "numa-bind",   "vgpu-mode"};
    const struct tree *groups[] = {tree_at(pod, "spec.initContainers"),
                                   tree_at(pod, "spec.containers")};

    check_vendor_keys(decoder, tree_at(pod, "metadata.annotations"),
                      (struct texts){annotations, COUNT_OF(annotations)});
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        TREE_FOR_EACH (container, groups[i])
            TREE_FOR_EACH (amounts, tree_get(container, "resources"))
                check_vendor_keys(decoder, amounts, (struct texts){resources, COUNT_OF(resources)});
}

void fields_check_node(struct decoder *decoder, const struct tree *node)
{
    if (!object_was_stored(node))
        check_fields(&(struct field_check){.decoder = decoder, .hand_written = true}, node, NODE);
}

struct unsupported fields_find_unsupported(struct decoder *decoder, const struct tree *pod)
{
    struct arena *arena = &decoder->arena;
    struct field_check check = {.decoder = decoder, .hand_written = !object_was_stored(pod)};
    check_fields(&check, pod, POD);
    if (check.hand_written)
        check_gpu_names(decoder, pod);

    if (check.unknown) {
        SCOPED(buffer_free) struct buffer path = {0};
        tree_put_path(&path, check.unknown);
        return (struct unsupported){GAP_OTHER, arena_printf(arena, "the field %.200s", path.bytes)};
    }
    const struct tree *annotations = tree_at(pod, "metadata.annotations");
    for (const struct marker *marker = MARKERS; marker < MARKERS + COUNT_OF(MARKERS); marker++)
        if (tree_get(annotations, marker->key))
            return (struct unsupported){
                marker->gap, arena_printf(arena, "%s (%s)", marker->feature, marker->key)};
    return (struct unsupported){0};
}
