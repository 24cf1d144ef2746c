#include "cli/load_live.h"

#include "explain/message.h"
#include "scheduler/term.h"

struct listing {
    struct download *download;
    enum kind kind;
    struct reflector *reflector;
    bool over;
};

struct download {
    struct intake *intake;
    struct loop *loop;
    struct listing listings[KIND_API_COUNT];
    size_t unfinished;
    struct error *err;
    int result;
};

static void give_up(struct listing *listing, const struct reflection *reflection)
{
    struct download *download = listing->download;
    enum kind_state state = kind_state_after(reflection->status);
    SCOPED(buffer_free) struct buffer why = {0};
    if (state == STATE_FORBIDDEN)
        message_put_kind_state(&why, listing->kind, state);
    else
        buffer_printf(&why, "cannot list %s: %s", KINDS[listing->kind].resource,
                      reflection->failure);

    cluster_set_state(download->intake->cluster, listing->kind, state);
    if (KINDS[listing->kind].need != NEEDED_ALWAYS) {
        intake_note(download->intake, "%s", why.bytes);
    } else if (download->result == 0) {
        download->result = error_set(download->err, "%s", why.bytes);
        loop_stop(download->loop);
    }
}

static void forget_kind(struct cluster *cluster, enum kind kind)
{
    AUTO_VEC VEC(const struct object *) objects = {0};
    MAP_FOR_EACH (const struct object, object, &cluster->objects[kind])
        VEC_PUSH(objects, object);
    FOR_EACH (object, objects)
        cluster_remove(cluster, kind, (*object)->key);
}

static void on_reflection(void *context, const struct reflection *reflection)
{
    struct listing *listing = context;
    struct download *download = listing->download;
    if (listing->over)
        return;

    if (reflection->type == REFLECT_LIST_BEGIN) {
        forget_kind(download->intake->cluster, listing->kind);
    } else if (reflection->type == REFLECT_PUT) {
        intake_add(download->intake, reflection->object, NULL, &(struct error){0});
    } else {
        if (reflection->type == REFLECT_LOST)
            give_up(listing, reflection);
        listing->over = true;
        if (--download->unfinished == 0)
            loop_stop(download->loop);
    }
}

int load_live(struct intake *intake, const struct kube_config *config, bool for_drafts,
              struct error *err)
{
    AUTO(loop_free) struct loop *loop = loop_new();
    AUTO(kube_client_free) struct kube_client *client = kube_client_new(loop, config);
    struct download download = {.intake = intake, .loop = loop, .err = err};

    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        if (KINDS[kind].need == NEEDED_FOR_DRAFTS && !for_drafts)
            continue;
        struct listing *listing = &download.listings[kind];
        *listing = (struct listing){.download = &download, .kind = kind};
        listing->reflector = reflector_start(
            client,
            (struct reflector_options){KINDS[kind].group, KINDS[kind].resource, .lists_only = true,
                                       .callback = on_reflection, .context = listing});
        download.unfinished++;
    }
    loop_run(loop);

    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        if (download.listings[kind].reflector)
            reflector_free(download.listings[kind].reflector);
    return download.result;
}
