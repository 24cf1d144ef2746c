#include "explain/doctor/queues.h"

#include "explain/doctor/rule.h"
#include "explain/doctor/schedulers.h"
#include "format/yaml_stream.h"
#include "model/queue/file.h"
#include "model/queue/names.h"

int64_t queues_amount(const struct tree *quantity, const char *resource)
{
    wide milli;
    if (!quantity || !quantity->text || !quantity_parse(quantity->text, &milli) || milli < 0)
        return -1;
    return text_equal(resource, "cpu") ? wide_clamp(milli) : quantity_units(milli);
}

static bool is_overdrawn(const struct overdraft *draft)
{
    return draft->limit >= 0 && draft->asked > 0 && draft->asked > draft->limit - draft->used;
}

static int64_t ask_of(const struct patient *patient, const char *resource)
{
    const struct gang *gang = &patient->exam->gang;
    int64_t pods = gang->name ? GREATER(gang->minimum - gang->placed, 1) : 1;
    return wide_clamp((wide)resources_named(&patient->pod->shape->resources, resource) * pods);
}

static const char *volcano_queue_of(const struct record *group)
{
    return text_or(record_text(group, "spec.queue"), "default");
}

static int64_t volcano_usage(const struct doctor *doctor, const char *queue, const char *resource)
{
    wide used = 0;
    FOR_EACH (group, doctor->records->of[KIND_VOLCANO_GROUP]) {
        const struct record_list *members =
            records_gang(doctor->records, (*group)->ns, (*group)->name);
        FOR_EACH (member, *members) {
            const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*member)->key);
            if (pod && pod_is_resident(pod) && text_equal(volcano_queue_of(*group), queue))
                used += resources_named(&pod->shape->resources, resource);
        }
    }
    return wide_clamp(used);
}

/* `patient` is NULL for the group's own minResources. */
static bool check_volcano(struct doctor *doctor, const struct record *group,
                          const struct patient *patient, struct overdraft *ret)
{
    const char *name = volcano_queue_of(group);
    const struct record *queue = records_find(doctor->records, KIND_VOLCANO_QUEUE, "", name);
    int64_t members = tree_int_at(record_tree(group), "spec.minMember", 1);
    bool has_started = tree_int_at(record_tree(group), "status.running", 0) > 0;
    TREE_FOR_EACH (limit, record_at(queue, "spec.capability")) {
        const char *resource = text_or(limit->key, "");
        int64_t asked =
            queues_amount(tree_get(record_at(group, "spec.minResources"), resource), resource);
        if (patient && (asked < 0 || has_started))
            asked = wide_clamp((wide)resources_named(&patient->pod->shape->resources, resource) *
                               (has_started ? 1 : members));
        *ret = (struct overdraft){queue,
                                  name,
                                  resource,
                                  queues_amount(limit, resource),
                                  volcano_usage(doctor, name, resource),
                                  asked};
        if (is_overdrawn(ret))
            return true;
    }
    return false;
}

bool queues_check_group(struct doctor *doctor, const struct record *group, struct overdraft *ret)
{
    return check_volcano(doctor, group, NULL, ret);
}

static const char *yunikorn_queue_of(struct doctor *doctor, const struct pod *pod)
{
    const struct record *record = records_of(doctor->records, &pod->meta);
    const char *queue = text_or(record_label(record, "yunikorn.apache.org/queue"),
                                text_or(record_annotation(record, "yunikorn.apache.org/queue"),
                                        text_or(record_label(record, "queue"), record->ns)));
    bool is_whole = text_equal(queue, ROOT_QUEUE) || queue_path_is_qualified(queue);
    return doctor_text(doctor, "%s%s.", is_whole ? "" : ROOT_QUEUE ".", queue);
}

/* `path` ends with a dot. */
static int64_t yunikorn_usage(struct doctor *doctor, symbol scheduler, const char *path,
                              const char *resource)
{
    const char *key = doctor_text(doctor, "usage %s %s", path, resource);
    wide used = 0;
    int64_t *known = map_get(&doctor->memos, key);
    if (known)
        return *known;
    MAP_FOR_EACH (const struct pod, pod, &doctor->cluster->objects[KIND_POD])
        if (pod_is_resident(pod) && pod->scheduler_name == scheduler &&
            cluster_node(doctor->cluster, pod->node_name->text) &&
            text_starts_with(yunikorn_queue_of(doctor, pod), path))
            used += resources_named(&pod->shape->resources, resource);
    int64_t result = wide_clamp(used);
    map_put(&doctor->memos, key, arena_copy(doctor->arena, &result, 1, sizeof(result)));
    return result;
}

static bool check_maximum(struct doctor *doctor, const struct patient *patient, const char *path,
                          const struct tree *maximum, struct overdraft *ret)
{
    TREE_FOR_EACH (limit, maximum) {
        const char *resource = text_equal(limit->key, "vcore") ? "cpu" : text_or(limit->key, "");
        *ret =
            (struct overdraft){ret->source,
                               arena_strndup(doctor->arena, path, strlen(path) - 1),
                               resource,
                               queues_amount(limit, resource),
                               yunikorn_usage(doctor, patient->pod->scheduler_name, path, resource),
                               ask_of(patient, resource)};
        if (is_overdrawn(ret))
            return true;
    }
    return false;
}

static bool check_tree(struct doctor *doctor, const struct patient *patient,
                       const struct tree *queue, struct overdraft *ret)
{
    const char *path = "";
    struct texts names = text_split(doctor->arena, yunikorn_queue_of(doctor, patient->pod), '.');
    FOR_EACH (name, names) {
        queue = tree_find(tree_get(queue, "queues"), "name", *name);
        path = doctor_text(doctor, "%s%s.", path, *name);
        if (check_maximum(doctor, patient, path, tree_at(queue, "resources.max"), ret))
            return true;
    }
    return false;
}

static bool check_yunikorn(struct doctor *doctor, const struct patient *patient,
                           struct overdraft *ret)
{
    const enum kind kinds[] = {KIND_YUNIKORN_QUEUES, KIND_CONFIG_MAP};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        FOR_EACH (map, doctor->records->of[kinds[i]]) {
            const struct tree *file = tree_get(record_at(*map, "data"), QUEUES_KEY);
            ret->source = *map;
            if (file && file->text &&
                check_tree(
                    doctor, patient,
                    tree_first(tree_get(yaml_parse_text(doctor->arena, file->text), "partitions")),
                    ret))
                return true;
        }
    ret->source = records_find(doctor->records, KIND_NAMESPACE, "", patient->record->ns);
    const char *quota = record_annotation(ret->source, "yunikorn.apache.org/namespace.quota");
    return quota && check_maximum(doctor, patient, yunikorn_queue_of(doctor, patient->pod),
                                  yaml_parse_text(doctor->arena, quota), ret);
}

bool queues_check_pod(struct doctor *doctor, const struct patient *patient, struct overdraft *ret)
{
    const struct record *group = records_find(doctor->records, KIND_VOLCANO_GROUP,
                                              patient->record->ns, patient->record->gang);
    if (group)
        return group->kind == KIND_VOLCANO_GROUP && check_volcano(doctor, group, patient, ret);
    const struct server *server = schedulers_find(doctor, patient->pod->scheduler_name->text);
    bool is_yunikorn =
        symbol_is(patient->pod->scheduler_name, "yunikorn") ||
        (!server->is_guess && container_mentions(server->container, WORDS("yunikorn")));
    return is_yunikorn && check_yunikorn(doctor, patient, ret);
}
