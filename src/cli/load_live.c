#include "cli/load_live.h"

#include "explain/message.h"
#include "scheduler/term.h"

enum {
    TICK_MS = 250
};

struct listing {
    struct download *download;
    struct listing_place place;
    bool over;
};

struct download {
    struct intake *intake;
    struct progress *progress;
    struct live_order order;
    struct timer *ticker;
    VEC(struct reflector *) reflectors;
    size_t unfinished;
    struct error *err;
    int result;
};

struct listing_place listing_place_first(struct arena *arena, enum kind kind)
{
    return (struct listing_place){kind, .versions = text_split(arena, KINDS[kind].versions, ',')};
}

bool listing_place_advance(struct listing_place *place, int status, const char *fallback)
{
    if (status == HTTP_NOT_FOUND && place->versions.count > 1)
        place->versions = (struct texts){place->versions.items + 1, place->versions.count - 1};
    else if (status == HTTP_FORBIDDEN && KINDS[place->kind].namespaced && !place->ns)
        place->ns = fallback;
    else
        return false;
    return true;
}

struct reflector_options listing_place_options(const struct listing_place *place)
{
    return (struct reflector_options){
        .group = KINDS[place->kind].group,
        .resource = KINDS[place->kind].resource,
        .version = place->versions.items[0],
        .ns = place->ns,
        .listed_at = place->resource_version,
        .field_selector = kind_field_selector(place->kind),
        .may_be_absent = kind_is_custom(place->kind),
    };
}

static void start(struct listing listing);

static void give_up(struct listing *listing, const struct reflection *reflection)
{
    struct download *download = listing->download;
    enum kind kind = listing->place.kind;
    enum kind_state state = download->order.seen[kind] = kind_state_after(reflection->status);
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
        loop_stop(kube_client_loop(download->order.client));
    }
}

static void finish(struct listing *listing, const struct reflection *reflection)
{
    const struct live_order *order = &listing->download->order;
    struct listing_place place = listing->place;
    if (reflection->type != REFLECT_LOST) {
        place.resource_version = arena_strdup(order->arena, reflection->resource_version);
        order->places[place.kind] = place;
        order->seen[place.kind] = place.ns ? STATE_PARTIAL : STATE_READY;
    } else if (listing_place_advance(&place, reflection->status, order->fallback)) {
        start((struct listing){listing->download, .place = place});
    } else {
        give_up(listing, reflection);
    }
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
        forget_kind(download->intake, listing->place.kind);
    } else if (reflection->type == REFLECT_PUT) {
        intake_add(download->intake, reflection->object, NULL, &(struct error){0});
        progress_count(download->progress);
    } else {
        finish(listing, reflection);
        listing->over = true;
        if (--download->unfinished == 0)
            loop_stop(kube_client_loop(download->order.client));
    }
}

static void start(struct listing listing)
{
    struct download *download = listing.download;
    struct reflector_options options = listing_place_options(&listing.place);
    options.lists_only = true;
    options.callback = on_reflection;
    options.context = arena_copy(download->order.arena, &listing, 1, sizeof(listing));
    VEC_PUSH(download->reflectors, reflector_start(download->order.client, options));
    download->unfinished++;
}

static void on_tick(void *context)
{
    struct download *download = context;
    progress_tick(download->progress);
    timer_start(download->ticker, TICK_MS);
}

int load_live(struct intake *intake, struct progress *progress, struct live_order order,
              struct error *err)
{
    struct download download = {intake, progress, order, .err = err};
    download.ticker = timer_new(kube_client_loop(order.client), on_tick, &download);
    on_tick(&download);
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        if (KINDS[kind].need <= order.depth)
            start((struct listing){&download, .place = listing_place_first(order.arena, kind)});
    loop_run(kube_client_loop(order.client));

    FOR_EACH (reflector, download.reflectors)
        reflector_free(*reflector);
    VEC_FREE(download.reflectors);
    timer_free(download.ticker);
    if (download.result == 0 && download.unfinished > 0)
        return error_set(err, "the reading of the cluster was interrupted");
    return download.result;
}
