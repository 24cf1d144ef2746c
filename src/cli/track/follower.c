#include "cli/track/follower.h"

#include "model/record/upkeep.h"
#include "net/clock.h"
#include "scheduler/term.h"

enum {
    ASK_AGAIN_MS = 60 * 1000, /* for a kind that is absent or forbidden */
    MOST_REFUSALS = 12,       /* of a watch, which is over half a minute of them */
};

struct watch {
    struct follower *follower;
    struct listing_place first, place;
    struct reflector *reflector;
    struct timer *timer; /* replaces that, which cannot be done from its callback */

    bool is_dismissed; /* the reflector is no longer heeded */
    bool has_list;     /* from `place` */
    bool is_unwatchable;
    int refusals;
    int64_t refused_ms; /* the last of those */
    int64_t rest_ms;    /* until the next reflector, once this one is freed; negative for never */
    char *failure;

    /* During a list. */
    bool is_listing;
    struct map listed_keys;
    struct arena listed_arena;
};

struct follower {
    struct snapshot *snapshot;
    struct changes *changes;
    struct upkeep upkeep;
    struct watch watches[KIND_API_COUNT];
    struct arena arena;
};

/* Leases are renewed every few seconds, and say nothing new by that. */
static void count_change(struct follower *follower, enum kind kind)
{
    follower->changes->all += kind != KIND_LEASE;
    follower->changes->major += kind <= KIND_JOB;
}

/* What the user's files lay over the cluster stays. */
static bool is_draft(const struct follower *follower, enum kind kind, const char *key)
{
    const struct object *known = cluster_get(follower->snapshot->cluster, kind, key);
    if (known || follower->snapshot->files.count == 0 || kind < KIND_TYPED_COUNT)
        return known && !*known->version;
    AUTO_FREE char *ref = xasprintf("%s/%s", KINDS[kind].name, key);
    SCOPED(arena_free) struct arena arena = {0};
    const struct record *record = records_get(follower->upkeep.records, ref);
    return record && !object_was_stored(record_glance(record, &arena));
}

static void remove_object(struct follower *follower, enum kind kind, const char *key)
{
    if (is_draft(follower, kind, key))
        return;
    cluster_remove(follower->snapshot->cluster, kind, key);
    if (upkeep_remove(&follower->upkeep, kind, key) || kind < KIND_TYPED_COUNT)
        count_change(follower, kind);
}

static void put_object(struct follower *follower, enum kind kind, const char *key,
                       const struct tree *tree)
{
    struct cluster *cluster = follower->snapshot->cluster;
    if (is_draft(follower, kind, key))
        return;
    if (kind_of(tree, &kind)) {
        AUTO(object_release)
        const struct object *object = object_decode(&cluster->catalog, kind, tree);
        if (*object->name)
            cluster_put(cluster, object);
    }
    if (upkeep_put(&follower->upkeep, kind, key, tree) || kind < KIND_TYPED_COUNT)
        count_change(follower, kind);
}

static void take_object(struct watch *watch, const struct reflection *reflection)
{
    /* The watch on all ConfigMaps also brings those that are kinds of their own. */
    enum kind kind;
    if (!kind_identify(reflection->object, &kind) || kind != watch->place.kind)
        return;

    SCOPED(buffer_free) struct buffer key = {0};
    object_put_key(&key, KINDS[kind].namespaced, reflection->object);
    if (watch->is_listing)
        map_put(&watch->listed_keys, arena_strdup(&watch->listed_arena, key.bytes), watch);
    if (reflection->type == REFLECT_PUT)
        put_object(watch->follower, kind, key.bytes, reflection->object);
    else
        remove_object(watch->follower, kind, key.bytes);
}

static void forget_listed(struct watch *watch)
{
    map_free(&watch->listed_keys);
    arena_free(&watch->listed_arena);
    watch->is_listing = false;
}

static void remove_unlisted(struct watch *watch)
{
    struct follower *follower = watch->follower;
    enum kind kind = watch->place.kind;
    AUTO_VEC struct text_list keys = {0};
    FOR_EACH (record, follower->upkeep.records->of[kind])
        if (!map_get(&watch->listed_keys, (*record)->key))
            VEC_PUSH(keys, arena_strdup(&watch->listed_arena, (*record)->key));
    MAP_FOR_EACH (const struct object, object, &follower->snapshot->cluster->objects[kind])
        if (!map_get(&watch->listed_keys, object->key)) /* PodGroups of two APIs share a record */
            VEC_PUSH(keys, arena_strdup(&watch->listed_arena, object->key));
    FOR_EACH (key, keys)
        remove_object(follower, kind, *key);
    forget_listed(watch);
}

static void set_state(struct watch *watch, enum kind_state state)
{
    enum kind_state *seen = &watch->follower->snapshot->seen[watch->place.kind];
    if (*seen != state)
        count_change(watch->follower, watch->place.kind);
    *seen = state;
}

static void set_failure(struct watch *watch, const char *failure)
{
    watch->is_unwatchable = false;
    free(watch->failure);
    watch->failure = failure ? xstrdup(failure) : NULL;
}

static void dismiss(struct watch *watch, int64_t rest_ms)
{
    watch->is_dismissed = true;
    watch->rest_ms = rest_ms;
    timer_start(watch->timer, 0);
}

/* An API server that has just started may refuse for a moment, until it has read its roles. */
static void bear_refusal(struct watch *watch)
{
    int64_t now_ms = clock_steady_ms();
    watch->refusals = now_ms - watch->refused_ms < ASK_AGAIN_MS ? watch->refusals + 1 : 1;
    watch->refused_ms = now_ms;
    set_failure(watch, NULL);
    watch->is_unwatchable = true;
    if (watch->refusals == MOST_REFUSALS)
        dismiss(watch, -1);
}

static void take_refusal(struct watch *watch, int status)
{
    if (watch->has_list && status == HTTP_FORBIDDEN) {
        bear_refusal(watch);
        return;
    }
    set_failure(watch, NULL);
    watch->has_list = false;
    watch->place.resource_version = NULL;
    if (listing_place_advance(&watch->place, status, watch->follower->snapshot->seen_namespace)) {
        dismiss(watch, 0);
        return;
    }
    forget_listed(watch);
    remove_unlisted(watch);
    set_state(watch, kind_state_after(status));
    watch->place = watch->first;
    dismiss(watch, ASK_AGAIN_MS);
}

static void on_reflection(void *context, const struct reflection *reflection)
{
    struct watch *watch = context;
    if (watch->is_dismissed)
        return;
    switch (reflection->type) {
    case REFLECT_LIST_BEGIN:
        forget_listed(watch);
        watch->is_listing = true;
        break;
    case REFLECT_PUT:
    case REFLECT_REMOVE:
        take_object(watch, reflection);
        break;
    case REFLECT_LIST_END:
        remove_unlisted(watch);
        watch->has_list = true;
        set_state(watch, watch->place.ns ? STATE_PARTIAL : STATE_READY);
        set_failure(watch, NULL);
        break;
    case REFLECT_LOST:
        if (reflection->status == HTTP_FORBIDDEN || reflection->status == HTTP_NOT_FOUND)
            take_refusal(watch, reflection->status);
        else
            set_failure(watch, reflection->failure);
        break;
    case REFLECT_RESUMED:
        set_failure(watch, NULL);
        break;
    }
}

static void on_timer(void *context)
{
    struct watch *watch = context;
    if (watch->reflector) {
        reflector_free(MOVE(watch->reflector));
        if (watch->rest_ms >= 0)
            timer_start(watch->timer, watch->rest_ms);
        return;
    }
    struct reflector_options options = listing_place_options(&watch->place);
    if (watch->place.kind == KIND_LEASE) /* each node renews one there, and no rule reads them */
        options.field_selector = "metadata.namespace!=kube-node-lease";
    options.callback = on_reflection;
    options.context = watch;
    watch->is_dismissed = false;
    watch->reflector = reflector_start(watch->follower->snapshot->client, options);
}

static void start_watch(struct follower *follower, enum kind kind)
{
    struct snapshot *snapshot = follower->snapshot;
    struct watch *watch = &follower->watches[kind];
    watch->follower = follower;
    watch->first = listing_place_first(&follower->arena, kind);
    watch->has_list = snapshot->places[kind].resource_version;
    watch->place = watch->has_list ? snapshot->places[kind] : watch->first;
    watch->timer = timer_new(kube_client_loop(snapshot->client), on_timer, watch);
    timer_start(watch->timer,
                watch->has_list || snapshot->seen[kind] == STATE_FAILING ? 0 : ASK_AGAIN_MS);
}

struct follower *follower_start(struct snapshot *snapshot, struct changes *changes)
{
    assert(snapshot->client && snapshot->intake.records);

    struct follower *follower = NEW(struct follower);
    follower->snapshot = snapshot;
    follower->changes = changes;
    follower->upkeep.records = &snapshot->records;
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        if (KINDS[kind].need <= snapshot->depth)
            start_watch(follower, kind);
    return follower;
}

void follower_free(struct follower *follower)
{
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        struct watch *watch = &follower->watches[kind];
        if (watch->reflector)
            reflector_free(watch->reflector);
        if (watch->timer)
            timer_free(watch->timer);
        forget_listed(watch);
        free(watch->failure);
    }
    arena_free(&follower->arena);
    free(follower);
}

void follower_settle(struct follower *follower)
{
    upkeep_settle(&follower->upkeep);
    snapshot_apply_seen(follower->snapshot);
    follower->snapshot->now_ms = clock_wall_ms();
}

const char *follower_loss(const struct follower *follower, struct arena *arena)
{
    for (enum kind kind = KIND_NODE; kind <= KIND_POD; kind++) {
        const struct watch *watch = &follower->watches[kind];
        if (watch->failure)
            return arena_printf(arena, "cannot watch %s: %s", KINDS[kind].resource, watch->failure);
        if (watch->is_unwatchable)
            return arena_printf(arena, "berth may not watch %s", KINDS[kind].resource);
    }
    return NULL;
}

void follower_describe_gaps(const struct follower *follower, struct arena *arena,
                            struct text_list *lines)
{
    AUTO_VEC struct text_list refused = {0}, failing = {0};
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        const struct watch *watch = &follower->watches[kind];
        if (watch->is_unwatchable || watch->failure)
            text_list_add_once(watch->failure ? &failing : &refused, KINDS[kind].resource);
    }
    if (refused.count > 0)
        VEC_PUSH(*lines, arena_printf(arena, "berth may not watch %s, which are as last read",
                                      text_list_join(arena, &refused, KIND_API_COUNT)));
    if (failing.count > 0 && !follower->watches[KIND_POD].failure) /* or it is all of them */
        VEC_PUSH(*lines, arena_printf(arena, "the API server fails to serve %s",
                                      text_list_join(arena, &failing, KIND_API_COUNT)));
}
