#include "scheduler/term.h"

#include "base/log.h"
#include "explain/message.h"
#include "net/clock.h"
#include "scheduler/group_writer.h"
#include "scheduler/reporter.h"
#include "scheduler/verdicts.h"
#include "scheduler/writer.h"

/* How long decisions may keep the loop from leases, probes and answers. */
enum {
    TURN_BUDGET_US = 5000
};

static void carry_out(struct term *term, const struct action *action)
{
    if (action->type == ACTION_REFUSE)
        verdicts_report_refusal(term, action);
    else if (action->type == ACTION_ANNOUNCE)
        verdicts_report_binding(term, action);
    else if (action->type == ACTION_COMPARE)
        verdicts_report_comparison(term, action);
    else
        writer_start(term->writer, action);
}

static void step(struct term *term, struct control_event event)
{
    const struct actions *actions = control_step(term->control, event, clock_steady_ms());
    FOR_EACH (action, *actions)
        carry_out(term, action);
}

static int64_t next_turn_ms(const struct term *term)
{
    int64_t due_ms = term->draining ? INT64_MAX : control_next_turn_ms(term->control);
    return GREATER(due_ms, term->paused_until_ms);
}

static void plan_ahead(struct term *term)
{
    int64_t due_ms = next_turn_ms(term);
    if (due_ms == INT64_MAX)
        timer_stop(term->turn_timer);
    else
        timer_start(term->turn_timer, due_ms - clock_steady_ms());

    bool synced = control_is_synced(term->control);
    if (synced && !term->was_synced)
        log_info("ready", "nodes", LOG_INT(term->cluster->nodes.count), "pods",
                 LOG_INT(term->cluster->objects[KIND_POD].count));
    term->was_synced = synced;

    /* Conditions and events use only what the binds leave of the API server. */
    struct control_counts counts = control_count(term->control);
    reporter_allow(term->reporter,
                   term->draining ? counts.binds_in_flight == 0 : counts.ready == 0);
}

static void take_turns(void *context)
{
    struct term *term = context;
    if (!daemon_may_write(term->daemon)) /* the lease's own timer is about to end the term */
        return;

    int64_t now_us = clock_steady_us(), end_us = now_us + TURN_BUDGET_US;
    while (now_us < end_us && next_turn_ms(term) <= now_us / 1000) {
        int64_t before_us = now_us;
        step(term, (struct control_event){.type = EVENT_TURN});
        now_us = clock_steady_us();
        histogram_add(&term->daemon->statistics.decisions, now_us - before_us);
    }
    plan_ahead(term);
}

void term_step(struct term *term, struct control_event event)
{
    step(term, event);
    queue_news_update(term, event.object ? event.object->kind : event.kind);
    plan_ahead(term);
}

static void remove_object(struct feed *feed, const struct tree *tree)
{
    SCOPED(buffer_free) struct buffer key = {0};
    object_put_key(&key, KINDS[feed->kind].namespaced, tree);
    group_writer_see(feed->term->groups, cluster_get(feed->term->cluster, feed->kind, key.bytes),
                     NULL);
    term_step(feed->term,
              (struct control_event){EVENT_REMOVE, .kind = feed->kind, .key = key.bytes});
    if (feed->kind == KIND_POD)
        reporter_see_pod(feed->term->reporter, key.bytes);
}

/* A member that has succeeded still counts towards its gang. */
static bool is_done_with(const struct object *object)
{
    const struct pod *pod = (const struct pod *)object;
    return object->kind == KIND_POD && pod->finished && !pod->membership->gang;
}

static void put_object(struct feed *feed, const struct tree *tree)
{
    struct term *term = feed->term;
    AUTO(object_release)
    const struct object *object = object_decode(&term->cluster->catalog, feed->kind, tree);
    const struct object *old = cluster_get(term->cluster, feed->kind, object->key);
    bool has_new_fault =
        object->fault.text && !(old && text_equal(old->fault.text, object->fault.text));

    if (*object->name && is_done_with(object)) {
        remove_object(feed, tree);
    } else if (*object->name) {
        group_writer_see(term->groups, old, object);
        term_step(term, (struct control_event){EVENT_PUT, .object = object});
        if (feed->kind == KIND_POD)
            reporter_see_pod(term->reporter, object->key);
    }
    if (has_new_fault) {
        log_warn("cannot decode an object", "kind", KINDS[feed->kind].name, "object", object->key,
                 "error", object->fault.text, "effect", queue_news_effect(term, object));
        term->daemon->statistics.undecodable[feed->kind]++;
    }
}

enum kind_state kind_state_after(int status)
{
    if (status == HTTP_FORBIDDEN)
        return STATE_FORBIDDEN;
    return status == HTTP_NOT_FOUND ? STATE_ABSENT : STATE_FAILING;
}

static void lose_kind(struct feed *feed, const struct reflection *reflection)
{
    enum kind_state state = kind_state_after(reflection->status);
    bool is_usual = state == STATE_ABSENT && kind_is_custom(feed->kind);
    if (feed->term->cluster->states[feed->kind] != state && !is_usual) {
        SCOPED(buffer_free) struct buffer advice = {0};
        message_put_kind_state(&advice, feed->kind, state);
        log_warn("cannot read a resource", "resource", KINDS[feed->kind].resource, "error",
                 reflection->failure, "fix", state == STATE_FORBIDDEN ? advice.bytes : NULL,
                 "effect",
                 KINDS[feed->kind].need == NEEDED_ALWAYS ? "nothing is bound"
                                                         : "pods that need it wait");
    }
    if (feed->term->cluster->states[feed->kind] != state)
        group_writer_see_all(feed->term->groups);
    feed->reported_lost = true;
    term_step(feed->term,
              (struct control_event){EVENT_KIND_STATE, .kind = feed->kind, .state = state});
}

static void regain_kind(struct feed *feed, enum event_type type)
{
    if (feed->reported_lost)
        log_info("reading a resource again", "resource", KINDS[feed->kind].resource);
    feed->reported_lost = false;
    group_writer_see_all(feed->term->groups);
    term_step(feed->term, (struct control_event){type, .kind = feed->kind, .state = STATE_READY});
}

static void on_reflection(void *context, const struct reflection *reflection)
{
    struct feed *feed = context;
    switch (reflection->type) {
    case REFLECT_LIST_BEGIN:
        term_step(feed->term, (struct control_event){EVENT_LIST_BEGIN, .kind = feed->kind});
        break;
    case REFLECT_PUT:
        put_object(feed, reflection->object);
        break;
    case REFLECT_REMOVE:
        remove_object(feed, reflection->object);
        break;
    case REFLECT_LIST_END:
        feed->term->daemon->statistics.lists[feed->kind]++;
        regain_kind(feed, EVENT_LIST_END);
        if (feed->kind == KIND_POD)
            reporter_see_all(feed->term->reporter);
        break;
    case REFLECT_LOST:
        lose_kind(feed, reflection);
        break;
    case REFLECT_RESUMED:
        regain_kind(feed, EVENT_KIND_STATE);
        break;
    }
}

static void start_feed(struct term *term, enum kind kind)
{
    const struct kind_info *info = &KINDS[kind];
    struct feed *feed = &term->feeds[kind];
    *feed = (struct feed){.term = term, .kind = kind};
    if (features_include(term->cluster->disabled_features,
                         feature_of(info->group, info->resource))) {
        step(term, (struct control_event){EVENT_KIND_STATE, .kind = kind, .state = STATE_ABSENT});
        return;
    }
    step(term, (struct control_event){EVENT_KIND_STATE, .kind = kind, .state = STATE_LOADING});
    feed->reflector = reflector_start(
        term->daemon->client,
        (struct reflector_options){
            .group = info->group,
            .resource = info->resource,
            .version = kind_is_of_devices(kind) ? "v1" : info->versions,
            .field_selector = kind == KIND_POD ? "status.phase!=Failed" : kind_field_selector(kind),
            .may_be_absent = kind_is_custom(kind),
            .callback = on_reflection,
            .context = feed,
        });
}

struct term *term_start(struct daemon *daemon)
{
    struct term *term = NEW(struct term);
    term->daemon = daemon;
    term->cluster = cluster_new();
    term->cluster->disabled_features = daemon->options->disabled_features;
    term->control = control_new(term->cluster, daemon->options->control);
    term->writer = writer_new(term);
    term->reporter = reporter_new(daemon, term->cluster);
    term->groups = group_writer_new(term);
    term->turn_timer = timer_new(daemon->loop, take_turns, term);
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++)
        if (KINDS[kind].need != NEEDED_FOR_DRAFTS)
            start_feed(term, kind);
    return term;
}

void term_free(struct term *term)
{
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++)
        if (term->feeds[kind].reflector)
            reflector_free(term->feeds[kind].reflector);
    timer_free(term->turn_timer);
    writer_free(term->writer);
    group_writer_free(term->groups);
    reporter_free(term->reporter);
    queue_news_free(&term->queue_news);
    control_free(term->control);
    cluster_free(term->cluster);
    free(term);
}

void term_pause(struct term *term, int64_t duration_ms)
{
    term->paused_until_ms = GREATER(term->paused_until_ms, clock_steady_ms() + duration_ms);
}

void term_drain(struct term *term)
{
    term->draining = true;
    plan_ahead(term);
}

bool term_is_drained(const struct term *term, bool with_reports)
{
    return writer_is_idle(term->writer) && (!with_reports || reporter_backlog(term->reporter) == 0);
}
