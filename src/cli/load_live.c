#include "cli/load_live.h"

#include "explain/message.h"
#include "scheduler/term.h"

enum {
    TICK_MS = 250
};

struct listing {
    struct download *download;
    enum kind kind;
    struct texts versions; /* those left to try */
    const char *ns;        /* NULL for all */
    bool over;
};

struct download {
    struct intake *intake;
    struct progress *progress;
    struct kube_client *client;
    const char *fallback;
    enum kind_state *seen;
    struct timer *ticker;
    struct arena arena;
    VEC(struct reflector *) reflectors;
    size_t unfinished;
    struct error *err;
    int result;
};

static void start(struct listing listing);

static void give_up(struct listing *listing, const struct reflection *reflection)
{
    struct download *download = listing->download;
    enum kind kind = listing->kind;
    enum kind_state state = download->seen[kind] = kind_state_after(reflection->status);
    SCOPED(buffer_free) struct buffer why = {0};
    if (state == STATE_FORBIDDEN)
        message_put_kind_state(&why, kind, state);
    else
        buffer_printf(&why, "cannot list %s: %s", KINDS[kind].resource, reflection->failure);

    if (kind != KIND_POD && (kind != KIND_NODE || state == STATE_FORBIDDEN)) {
        if (state == STATE_FAILING)
            intake_note(download->intake, "%s", why.bytes);
    } else if (download->result == 0) {
        download->result =
            error_set(download->err, "%s%s", why.bytes,
                      state == STATE_FORBIDDEN ? ", or name a namespace of yours with -n" : "");
        loop_stop(kube_client_loop(download->client));
    }
}

/* With another version, or in one namespace, if that could help. */
static bool try_again(const struct listing *listing, int status)
{
    struct listing next = *listing;
    if (status == HTTP_NOT_FOUND && next.versions.count > 1)
        next.versions = (struct texts){next.versions.items + 1, next.versions.count - 1};
    else if (status == HTTP_FORBIDDEN && KINDS[next.kind].namespaced && !next.ns)
        next.ns = listing->download->fallback;
    else
        return false;
    start(next);
    return true;
}

static void forget_kind(struct intake *intake, enum kind kind)
{
    AUTO_VEC VEC(const struct object *) objects = {0};
    MAP_FOR_EACH (const struct object, object, &intake->cluster->objects[kind])
        VEC_PUSH(objects, object);
    FOR_EACH (object, objects)
        cluster_remove(intake->cluster, kind, (*object)->key);
    if (intake->records)
        records_forget(intake->records, kind);
}

static void on_reflection(void *context, const struct reflection *reflection)
{
    struct listing *listing = context;
    struct download *download = listing->download;
    if (listing->over)
        return;

    if (reflection->type == REFLECT_LIST_BEGIN) {
        forget_kind(download->intake, listing->kind);
    } else if (reflection->type == REFLECT_PUT) {
        intake_add(download->intake, reflection->object, NULL, &(struct error){0});
        progress_count(download->progress);
    } else {
        if (reflection->type != REFLECT_LOST)
            download->seen[listing->kind] = listing->ns ? STATE_PARTIAL : STATE_READY;
        else if (!try_again(listing, reflection->status))
            give_up(listing, reflection);
        listing->over = true;
        if (--download->unfinished == 0)
            loop_stop(kube_client_loop(download->client));
    }
}

static void start(struct listing listing)
{
    struct download *download = listing.download;
    const struct kind_info *info = &KINDS[listing.kind];
    struct reflector_options options = {
        .group = info->group,
        .resource = info->resource,
        .version = listing.versions.items[0],
        .ns = listing.ns,
        .field_selector = kind_field_selector(listing.kind),
        .lists_only = true,
        .may_be_absent = kind_is_custom(listing.kind),
        .callback = on_reflection,
        .context = arena_copy(&download->arena, &listing, 1, sizeof(listing)),
    };
    VEC_PUSH(download->reflectors, reflector_start(download->client, options));
    download->unfinished++;
}

static void on_tick(void *context)
{
    struct download *download = context;
    progress_tick(download->progress);
    timer_start(download->ticker, TICK_MS);
}

int load_live(struct intake *intake, struct progress *progress, struct kube_client *client,
              enum kind_need depth, const char *fallback, enum kind_state seen[KIND_API_COUNT],
              struct error *err)
{
    struct download download = {intake, progress, client, fallback, .err = err};
    download.seen = seen;
    download.ticker = timer_new(kube_client_loop(client), on_tick, &download);
    on_tick(&download);
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        if (KINDS[kind].need <= depth)
            start((struct listing){&download, kind,
                                   .versions =
                                       text_split(&download.arena, KINDS[kind].versions, ',')});
    loop_run(kube_client_loop(client));

    FOR_EACH (reflector, download.reflectors)
        reflector_free(*reflector);
    VEC_FREE(download.reflectors);
    timer_free(download.ticker);
    arena_free(&download.arena);
    return download.result;
}
