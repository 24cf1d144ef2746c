#include "scheduler/webhook/mirror.h"

#include "base/alloc.h"
#include "base/log.h"
#include "format/rbac.h"

static void note_failure(struct mirror *mirror, const struct reflection *reflection)
{
    bool is_news = !*mirror->failure.message, forbidden = reflection->status == HTTP_FORBIDDEN;
    struct rbac_advice advice = rbac_advise(mirror->group, mirror->resource, "list,watch");
    error_format(&mirror->failure, "cannot read %s/%s: %s", mirror->resource, mirror->name,
                 forbidden ? advice.text : reflection->failure);
    if (is_news)
        log_warn("the webhook's certificate cannot be kept", "error", mirror->failure.message);
}

static void on_reflection(void *context, const struct reflection *reflection)
{
    struct mirror *mirror = context;
    switch (reflection->type) {
    case REFLECT_LIST_BEGIN:
        mirror->is_current = false;
        mirror->object = NULL;
        break;
    case REFLECT_PUT:
        arena_reset(&mirror->arena);
        mirror->object = tree_copy(&mirror->arena, reflection->object);
        break;
    case REFLECT_REMOVE:
        mirror->object = NULL;
        break;
    case REFLECT_LIST_END:
    case REFLECT_RESUMED:
        mirror->is_current = true;
        *mirror->failure.message = '\0';
        break;
    case REFLECT_LOST:
        mirror->is_current = false;
        note_failure(mirror, reflection);
        break;
    }
    mirror->on_change(mirror->context);
}

void mirror_start(struct mirror *mirror, struct kube_client *client)
{
    mirror->selector = xasprintf("metadata.name=%s", mirror->name);
    mirror->reflector = reflector_start(
        client,
        (struct reflector_options){mirror->group, mirror->resource, mirror->selector, mirror->ns,
                                   .callback = on_reflection, .context = mirror});
}

void mirror_stop(struct mirror *mirror)
{
    reflector_free(mirror->reflector);
    arena_free(&mirror->arena);
    free(mirror->selector);
}
