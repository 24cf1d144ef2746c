/* Server-side apply, and only where something differs. */
#include <inttypes.h>

#include "base/log.h"
#include "format/json_writer.h"
#include "model/object.h"
#include "net/http_server.h"
#include "operator/covers.h"
#include "operator/state.h"

#define MANAGER "berth-operator"
#define ADOPTION_ANNOTATION "berth.dev/being-adopted"

/* One entry that owns next to nothing: with none at all, the API server would make one up. */
static const char DISOWN[] =
    "{\"metadata\": {\"annotations\": {\"" ADOPTION_ANNOTATION "\": null}, \"managedFields\": [{"
    "\"manager\": \"" MANAGER "\", \"operation\": \"Apply\", \"apiVersion\": \"apps/v1\","
    "\"fieldsType\": \"FieldsV1\", \"fieldsV1\": {\"f:metadata\": {\"f:labels\": {\"f:" FLEET_LABEL
    "\": {}}}}}]}}";

const char *apply_hash(struct arena *arena, const struct tree *tree)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a; another would restart every agent */
    for (const char *c = json_text(arena, tree); *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001b3U;
    return arena_printf(arena, "%016" PRIx64, hash);
}

static const char *path_of(struct pass *pass, const struct tree *object, bool is_service)
{
    return pass_path(pass, is_service ? "" : "apps", is_service ? "services" : "daemonsets",
                     namespace_of(object), name_of(object));
}

static void add_metadata(struct arena *arena, const struct fleet *fleet, struct tree *wanted)
{
    put_text(arena, wanted, "metadata", "namespace", fleet->ns);
    put_text(arena, wanted, "metadata.labels", FLEET_LABEL, fleet->id);
    put_text(arena, wanted, "metadata.labels", "app.kubernetes.io/managed-by", MANAGER);
    struct tree *owners = build(arena, JSON([ {"controller" : true} ]));
    put_text(arena, owners->first, "", "apiVersion",
             arena_printf(arena, "%s/" FLEET_VERSION, fleet->kind->group));
    put_text(arena, owners->first, "", "kind", fleet->kind->name);
    put_text(arena, owners->first, "", "name", name_of(fleet->object));
    put_text(arena, owners->first, "", "uid", tree_text_at(fleet->object, "metadata.uid"));
    put_tree(arena, wanted, "metadata", "ownerReferences", owners);

    /* This is what shows that a field has been dropped. */
    put_text(arena, wanted, "metadata.annotations", VERSION_ANNOTATION, apply_hash(arena, wanted));
}

/* An apply would leave another controller's containers beside ours. So the DaemonSet is replaced
 * whole, and then its fields are disowned, for the apply that follows to take. */
static const char *adopt(struct pass *pass, const char *path, const struct tree *wanted,
                         const struct tree *live)
{
    struct courier *courier = &pass->state->courier;
    struct tree *whole = tree_copy(pass->arena, wanted);
    put_text(pass->arena, whole, "metadata", "resourceVersion",
             tree_text_at(live, "metadata.resourceVersion"));
    put_text(pass->arena, whole, "metadata.annotations", ADOPTION_ANNOTATION, "true");
    tree_remove(tree_ensure_at(pass->arena, whole, "metadata.annotations"), VERSION_ANNOTATION);
    struct write_outcome outcome =
        courier_send(courier, "PUT", path, NULL, json_text(pass->arena, whole));
    if (outcome.is_sent)
        log_info("taking over", "path", path);
    return outcome.failure;
}

/* Why an object of the wanted name is not to be written, or NULL. */
static const char *find_obstacle(const struct fleet *fleet, const struct tree *live)
{
    const struct tree *controller = object_controller(live);
    if (controller ? !tree_is_at(controller, "kind", fleet->kind->name)
                   : !label_of(live, FLEET_LABEL) && fleet->kind != &DEVICE_CONFIG)
        return "one of that name is somebody else's";
    if (!label_of(live, FLEET_LABEL) && fleet->has_lost_nodes)
        return "taking it over would end its pods on the nodes that another fleet has";
    return NULL;
}

const char *apply_object(struct pass *pass, const struct fleet *fleet, struct tree *wanted,
                         const struct tree *live)
{
    struct courier *courier = &pass->state->courier;
    bool is_service = tree_is_at(wanted, "kind", "Service");
    add_metadata(pass->arena, fleet, wanted);
    if (live && covers(tree_get(live, "metadata"), tree_get(wanted, "metadata")) &&
        covers(tree_get(live, "spec"), tree_get(wanted, "spec")))
        return NULL;

    const char *obstacle = live ? find_obstacle(fleet, live) : NULL;
    if (obstacle)
        return obstacle;
    const char *path = path_of(pass, wanted, is_service);
    const char *apply_path =
        arena_printf(pass->arena, "%s?fieldManager=" MANAGER "&force=true", path);
    if (annotation_of(live, ADOPTION_ANNOTATION))
        return courier_send(courier, "PATCH", path, KUBE_MERGE_PATCH, DISOWN).failure;

    /* An apply merges lists, so what somebody else has put in one stays, or makes it invalid. */
    int last = courier_recall(courier, apply_path).status;
    bool was_in_vain = (last == HTTP_OK || last == HTTP_UNPROCESSABLE) &&
                       text_equal(annotation_of(live, VERSION_ANNOTATION),
                                  annotation_of(wanted, VERSION_ANNOTATION));
    if (live && is_service && last == HTTP_UNPROCESSABLE)
        pass_patch(pass, path, KUBE_MERGE_PATCH, wanted);
    if (live && !is_service &&
        (was_in_vain || !is_controlled_by(live, fleet->object) || !label_of(live, FLEET_LABEL)))
        return adopt(pass, path, wanted, live);

    struct write_outcome outcome = pass_patch(pass, apply_path, KUBE_APPLY_PATCH, wanted);
    if (outcome.is_sent)
        log_info("applying", "path", path);
    return outcome.failure;
}

static bool is_wanted(const struct fleet *fleet, const struct tree *object, bool is_service)
{
    if (is_service)
        return fleet->service && text_equal(name_of(fleet->service), name_of(object));
    FOR_EACH (operand, fleet->operands)
        if (text_equal(operand->name, name_of(object)))
            return true;
    return false;
}

static void prune(struct pass *pass, enum source source)
{
    bool is_service = source == SOURCE_SERVICES;
    struct trees objects = mirror_list(pass->state->sources[source], pass->arena);
    FOR_EACH (object, objects) {
        const char *id = label_of(*object, FLEET_LABEL);
        const char *owner = text_or(tree_text_at(object_controller(*object), "kind"), "");
        if (!id || !words_contain(WORDS(GPU_FLEET.name, DEVICE_CONFIG.name), owner) ||
            pass_is_blind_to(pass, id))
            continue;
        struct fleet *fleet = pass_find_fleet(pass, id);
        if (fleet)
            fleet->has_traces = true;
        if (is_being_deleted(*object) ||
            (fleet && (fleet->refusal.reason || is_wanted(fleet, *object, is_service))))
            continue;
        const char *path = path_of(pass, *object, is_service);
        if (courier_send(&pass->state->courier, "DELETE", path, NULL, NULL).is_sent)
            log_info("deleting", "path", path);
    }
}

void apply_pruning(struct pass *pass)
{
    prune(pass, SOURCE_DAEMON_SETS);
    prune(pass, SOURCE_SERVICES);
}
