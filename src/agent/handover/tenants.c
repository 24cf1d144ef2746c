#include "agent/handover/tenants.h"

#include "base/log.h"
#include "kube/reflector.h"
#include "model/gpu/hami.h"
#include "model/manifest.h"

enum {
    FIRST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 30 * 1000,
};

/* A static pod's is a hash. It has no dash, so it cannot be made to pass for another pod's. */
const char *kubelets_uid(const struct tree *pod)
{
    const char *mirrored = annotation_of(pod, MIRROR_POD_ANNOTATION);
    return mirrored && !strchr(mirrored, '-') ? mirrored
                                              : text_or(tree_text_at(pod, "metadata.uid"), "");
}

static bool has_started(const struct tree *tree, const struct pod *pod)
{
    FOR_EACH (ask, pod->shape->gpus.asks)
        for (const char *const *list =
                 WORDS("status.initContainerStatuses", "status.containerStatuses");
             *list; list++)
            if (tree_get(tree_find(tree_at(tree, *list), "name", ask->container->text),
                         "containerID"))
                return true;
    return false;
}

static struct texts list_containers(struct arena *arena, const struct tree *pod)
{
    AUTO_VEC struct text_list names = {0};
    for (const char *const *list = WORDS("spec.initContainers", "spec.containers"); *list; list++)
        TREE_FOR_EACH (container, tree_at(pod, *list))
            VEC_PUSH(names, arena_strdup(arena, text_or(tree_text_at(container, "name"), "")));
    struct texts result;
    SPAN_COPY(arena, result, names);
    return result;
}

static void end_pause(void *context)
{
    struct tenant *tenant = context;
    tenant->is_pausing = false;
    tenant->tenants->on_change(tenant->tenants->context);
}

static void drop(struct tenant *tenant)
{
    struct tenants *tenants = tenant->tenants;
    for (size_t i = tenants->list.count; i-- > 0;)
        if (tenants->list.items[i] == tenant)
            VEC_REMOVE(tenants->list, i);
    if (tenant->call)
        kube_cancel(tenant->call);
    timer_free(tenant->pause);
    object_release(&tenant->applicant.pod->meta);
    arena_free(&tenant->arena);
    free(tenant->refusal);
    free(tenant);
}

/* Returns whether the pod is, or was, a tenant. */
static bool put(struct tenants *tenants, const struct tree *tree, bool is_removed)
{
    AUTO(object_release)
    const struct object *object = object_decode(tenants->catalog, KIND_POD, tree);
    const struct pod *pod = (const struct pod *)object;
    struct tenant *tenant = tenants_find(tenants, kubelets_uid(tree));
    if (is_removed || pod->finished || pod->shape->gpus.asks.count == 0) {
        if (tenant)
            drop(tenant);
        return tenant;
    }

    if (tenant) {
        object_release(&tenant->applicant.pod->meta);
        arena_reset(&tenant->arena);
    } else {
        tenant = NEW(struct tenant);
        tenant->tenants = tenants;
        tenant->pause = timer_new(kube_client_loop(tenants->client), end_pause, tenant);
        VEC_PUSH(tenants->list, tenant);
    }
    const char *hamis = annotation_of(tree, HAMI_ALLOCATED_ANNOTATION);
    tenant->applicant = (struct applicant){(const struct pod *)object_retain(object),
                                           arena_strdup(&tenant->arena, kubelets_uid(tree)),
                                           .has_started = has_started(tree, pod)};
    tenant->containers = list_containers(&tenant->arena, tree);
    tenant->hamis_record = hamis ? arena_strdup(&tenant->arena, hamis) : NULL;
    tenant->was_listed = true;
    return true;
}

static void on_reflection(void *context, const struct reflection *reflection)
{
    struct tenants *tenants = context;
    switch (reflection->type) {
    case REFLECT_LIST_BEGIN:
        tenants->is_whole = false;
        FOR_EACH (tenant, tenants->list)
            (*tenant)->was_listed = false;
        return;
    case REFLECT_PUT:
    case REFLECT_REMOVE:
        if (!put(tenants, reflection->object, reflection->type == REFLECT_REMOVE))
            return;
        break;
    case REFLECT_LIST_END:
        for (size_t i = tenants->list.count; i-- > 0;)
            if (!tenants->list.items[i]->was_listed)
                drop(tenants->list.items[i]);
        tenants->is_whole = true;
        *tenants->failure.message = '\0';
        break;
    case REFLECT_LOST:
        error_format(&tenants->failure, "cannot read the node's pods: %s", reflection->failure);
        break;
    case REFLECT_RESUMED:
        *tenants->failure.message = '\0';
        break;
    }
    tenants->on_change(tenants->context);
}

void tenants_start(struct tenants *tenants, struct kube_client *client, const char *node_name)
{
    if (tenants->reflector)
        return;
    tenants->client = client;
    tenants->selector = xasprintf("spec.nodeName=%s", node_name);
    tenants->reflector = reflector_start(
        client, (struct reflector_options){"", "pods", tenants->selector, .callback = on_reflection,
                                           .context = tenants});
}

void tenants_free(struct tenants *tenants)
{
    if (tenants->reflector)
        reflector_free(tenants->reflector);
    while (tenants->list.count > 0)
        drop(VEC_POP(tenants->list));
    VEC_FREE(tenants->list);
    free(tenants->selector);
}

struct tenant *tenants_find(const struct tenants *tenants, const char *uid)
{
    FOR_EACH (tenant, tenants->list)
        if (text_equal((*tenant)->applicant.uid, uid))
            return *tenant;
    return NULL;
}

/* A pod seldom needs a second write, so the pause grows whatever the answer. */
static void on_written(void *context, const struct kube_response *response)
{
    struct tenant *tenant = context;
    tenant->call = NULL;
    if (response->failure && response->status != HTTP_NOT_FOUND)
        log_warn("cannot write a pod", "pod", tenant->applicant.pod->meta.key, "error",
                 response->failure);
    tenant->pause_ms = LESSER(GREATER(tenant->pause_ms * 2, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    tenant->is_pausing = true;
    timer_start(tenant->pause, tenant->pause_ms);
}

static bool send(struct tenant *tenant, const char *subresource, struct kube_request request)
{
    if (tenant->call || tenant->is_pausing)
        return false;
    const struct object *pod = &tenant->applicant.pod->meta;
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, "", "pods", symbol_text(pod->ns), pod->name);
    buffer_puts(&path, subresource);
    request.path = path.bytes;
    request.on_done = on_written;
    request.context = tenant;
    tenant->call = kube_send(tenant->tenants->client, &request);
    return true;
}

bool tenant_annotate(struct tenant *tenant, const char *key, const char *value)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *patch = tree_new(&arena, TREE_MAP, NULL, 0);
    tree_set_text(&arena, tree_ensure_at(&arena, patch, "metadata"), "uid",
                  tenant->applicant.pod->meta.uid);
    tree_set_text(&arena, tree_ensure_at(&arena, patch, "metadata.annotations"), key, value);
    return send(
        tenant, "",
        (struct kube_request){"PATCH", .content_type = KUBE_MERGE_PATCH, json_text(&arena, patch)});
}

bool tenant_evict(struct tenant *tenant)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct object *pod = &tenant->applicant.pod->meta;
    struct tree *eviction = tree_new(&arena, TREE_MAP, NULL, 0);
    tree_set_text(&arena, eviction, "apiVersion", "policy/v1");
    tree_set_text(&arena, eviction, "kind", "Eviction");
    tree_set_text(&arena, tree_ensure_at(&arena, eviction, "metadata"), "name", pod->name);
    /* The admission policy looks up the pods of only those evictions that have this label. */
    tree_set_text(&arena, tree_ensure_at(&arena, eviction, "metadata.labels"), "berth.dev/by",
                  "agent");
    tree_set_text(&arena, tree_ensure_at(&arena, eviction, "deleteOptions.preconditions"), "uid",
                  pod->uid);
    return send(tenant, "/eviction",
                (struct kube_request){"POST", .body = json_text(&arena, eviction)});
}
