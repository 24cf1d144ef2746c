#include "kube/mirror.h"

#include "base/log.h"
#include "base/map.h"
#include "format/rbac.h"

struct copy {
    const char *key;
    const struct tree *object;
    bool was_listed;
    struct arena arena;
};

struct mirror {
    struct mirror_options options;
    struct reflector *reflector;
    struct map copies;
    bool is_listing, is_absent;
    struct error failure;
};

static char *make_key(const char *ns, const char *name)
{
    return xasprintf("%s/%s", text_or(ns, ""), text_or(name, ""));
}

static void copy_free(struct copy *copy)
{
    arena_free(&copy->arena);
    free(copy);
}

static bool are_alike(const struct tree *a, const struct tree *b)
{
    SCOPED(buffer_free) struct buffer first = {0}, second = {0};
    tree_put_identity(&first, a);
    tree_put_identity(&second, b);
    return text_equal(first.bytes, second.bytes);
}

/* Returns whether anything has changed. */
static bool put(struct mirror *mirror, const struct tree *object, bool is_removed)
{
    AUTO_FREE char *key =
        make_key(tree_text_at(object, "metadata.namespace"), tree_text_at(object, "metadata.name"));
    struct copy *old = map_remove(&mirror->copies, key), *new = NULL;
    if (!is_removed && (!mirror->options.keeps || mirror->options.keeps(object))) {
        SCOPED(arena_free) struct arena scratch = {0};
        new = NEW(struct copy);
        new->key = arena_strdup(&new->arena, key);
        new->object = tree_copy(&new->arena, tree_prune(&scratch, object, mirror->options.mask));
        new->was_listed = true;
        map_put(&mirror->copies, new->key, new);
    }
    bool has_changed = old && new ? !are_alike(old->object, new->object) : old || new;
    if (old)
        copy_free(old);
    return has_changed;
}

static void drop_unlisted(struct mirror *mirror)
{
    AUTO_VEC struct text_list keys = {0};
    MAP_FOR_EACH (const struct copy, copy, &mirror->copies)
        if (!copy->was_listed)
            VEC_PUSH(keys, copy->key);
    FOR_EACH (key, keys)
        copy_free(map_remove(&mirror->copies, *key));
}

static void begin_list(struct mirror *mirror)
{
    mirror->is_listing = true;
    MAP_FOR_EACH (struct copy, copy, &mirror->copies)
        copy->was_listed = false;
}

static void end_list(struct mirror *mirror, bool is_absent)
{
    drop_unlisted(mirror);
    mirror->is_listing = false;
    mirror->is_absent = is_absent;
    *mirror->failure.message = '\0';
}

static void lose(struct mirror *mirror, const struct reflection *reflection)
{
    const struct mirror_options *options = &mirror->options;
    if (reflection->status == HTTP_NOT_FOUND) {
        begin_list(mirror);
        end_list(mirror, true);
        return;
    }
    bool is_news = !*mirror->failure.message;
    struct rbac_advice advice = rbac_advise(options->group, options->resource, "list,watch");
    error_format(&mirror->failure, "cannot read %s: %s", options->resource,
                 reflection->status == HTTP_FORBIDDEN ? advice.text : reflection->failure);
    if (is_news)
        log_warn("a resource is out of sight", "error", mirror->failure.message);
}

static void on_reflection(void *context, const struct reflection *reflection)
{
    struct mirror *mirror = context;
    switch (reflection->type) {
    case REFLECT_LIST_BEGIN:
        begin_list(mirror);
        return;
    case REFLECT_PUT:
    case REFLECT_REMOVE:
        if (!put(mirror, reflection->object, reflection->type == REFLECT_REMOVE))
            return;
        break;
    case REFLECT_LIST_END:
        end_list(mirror, false);
        break;
    case REFLECT_LOST:
        lose(mirror, reflection);
        break;
    case REFLECT_RESUMED:
        *mirror->failure.message = '\0';
        break;
    }
    mirror->options.on_change(mirror->options.context);
}

struct mirror *mirror_start(struct kube_client *client, struct mirror_options options)
{
    struct mirror *mirror = NEW(struct mirror);
    *mirror = (struct mirror){options, .is_listing = true};
    mirror->reflector = reflector_start(
        client, (struct reflector_options){options.group, options.resource, options.field_selector,
                                           options.ns, options.version,
                                           .may_be_absent = options.may_be_absent,
                                           .callback = on_reflection, .context = mirror});
    return mirror;
}

void mirror_free(struct mirror *mirror)
{
    if (!mirror)
        return;
    reflector_free(mirror->reflector);
    MAP_FOR_EACH (struct copy, copy, &mirror->copies)
        copy_free(copy);
    map_free(&mirror->copies);
    free(mirror);
}

const char *mirror_failure(const struct mirror *mirror)
{
    return text_or(mirror->failure.message, mirror->is_listing ? MIRROR_LOADING : NULL);
}

bool mirror_is_absent(const struct mirror *mirror)
{
    return mirror->is_absent;
}

const struct tree *mirror_get(const struct mirror *mirror, const char *ns, const char *name)
{
    AUTO_FREE char *key = make_key(ns, name);
    const struct copy *copy = map_get(&mirror->copies, key);
    return copy ? copy->object : NULL;
}

static int compare_copies(const void *a, const void *b)
{
    return strverscmp((*(const struct copy *const *)a)->key, (*(const struct copy *const *)b)->key);
}

struct trees mirror_list(const struct mirror *mirror, struct arena *arena)
{
    AUTO_VEC VEC(const struct copy *) copies = {0};
    MAP_FOR_EACH (const struct copy, copy, &mirror->copies)
        VEC_PUSH(copies, copy);
    SORT(copies, compare_copies);

    struct trees objects;
    SPAN_ALLOC(arena, objects, copies.count);
    for (size_t i = 0; i < copies.count; i++)
        objects.items[i] = copies.items[i]->object;
    return objects;
}
