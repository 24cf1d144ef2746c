#include "scheduler/pages.h"

#include "explain/message.h"
#include "scheduler/queue_metrics.h"
#include "scheduler/reporter.h"
#include "scheduler/term.h"

static void put_unread_kinds(struct buffer *body, const struct cluster *cluster)
{
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++) {
        if (cluster->states[kind] != STATE_READY &&
            !(cluster->states[kind] == STATE_ABSENT && kind_is_custom(kind))) {
            message_put_unread(body, cluster, kind);
            buffer_putc(body, '\n');
        }
    }
}

/* It leaves the scheduler ready: the webhook must stay up to take the file that mends it. */
static void put_bad_file(struct buffer *body, const struct term *term)
{
    struct bad_file bad = queue_news_bad_file(term);
    if (bad.object) {
        buffer_puts(body, "bad queue file: ");
        bad_file_put(body, bad);
        buffer_putc(body, '\n');
    }
}

/* A standby is ready too, or a rolling update would wait for it for ever. */
static int serve_readiness(void *context, struct buffer *body)
{
    const struct daemon *daemon = context;
    if (daemon->stop_by_ms) {
        buffer_puts(body, "stopping\n");
        return HTTP_UNAVAILABLE;
    }
    const char *lack = daemon->webhook ? webhook_lack(daemon->webhook) : NULL;
    if (lack) { /* so that its Service sends it no review */
        buffer_printf(body, "webhook: %s\n", lack);
        return HTTP_UNAVAILABLE;
    }
    if (!daemon->term) {
        const char *failure = lease_failure(daemon->lease);
        buffer_printf(body, "%s%s\n", failure ? "lease: " : "ok: standing by",
                      failure ? failure : "");
        return failure ? HTTP_UNAVAILABLE : HTTP_OK;
    }

    bool synced = control_is_synced(daemon->term->control);
    buffer_puts(body, synced ? "ok\n" : "");
    put_unread_kinds(body, daemon->term->cluster);
    if (synced)
        put_bad_file(body, daemon->term);
    return synced ? HTTP_OK : HTTP_UNAVAILABLE;
}

static void put_counters(struct metric metric, const char *label, const char *const *values,
                         const uint64_t *counts)
{
    for (size_t i = 0; values[i]; i++)
        metric_sample(metric, (double)counts[i], label, values[i], NULL);
}

static void put_by_resource(struct metric metric, const uint64_t *counts)
{
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++)
        if (KINDS[kind].need != NEEDED_FOR_DRAFTS)
            metric_sample(metric, (double)counts[kind], "resource", kind_label(kind), NULL);
}

static void put_single(struct buffer *out, const char *name, enum metric_type type,
                       const char *help, uint64_t value)
{
    metric_sample(metric_begin(out, name, type, help), (double)value, NULL);
}

static void put_statistics(struct buffer *out, const struct statistics *statistics)
{
    put_counters(metric_begin(out, "berth_scheduler_binds_total", METRIC_COUNTER,
                              "Bindings sent, by their result."),
                 "result", WORDS("bound", "refused", "unknown"), statistics->binds);
    put_single(out, "berth_scheduler_refusals_total", METRIC_COUNTER,
               "Decisions that found no node.", statistics->refusals);
    put_single(out, "berth_scheduler_evictions_total", METRIC_COUNTER,
               "Pods evicted for one of higher priority.", statistics->evictions);
    put_single(out, "berth_scheduler_reports_dropped_total", METRIC_COUNTER,
               "Conditions and events that were not written.", statistics->reports_dropped);
    put_counters(metric_begin(out, "berth_scheduler_comparisons_total", METRIC_COUNTER,
                              "Verdicts of another scheduler that a dry run judged again."),
                 "result",
                 WORDS("both_place", "both_refuse", "only_berth_places", "only_berth_refuses"),
                 statistics->comparisons);
    metric_histogram(metric_begin(out, "berth_scheduler_decision_seconds", METRIC_HISTOGRAM,
                                  "Time taken over one pod."),
                     &statistics->decisions);
    put_by_resource(
        metric_begin(out, "berth_api_lists_total", METRIC_COUNTER, "Complete lists of a resource."),
        statistics->lists);
    put_by_resource(metric_begin(out, "berth_api_undecodable_objects_total", METRIC_COUNTER,
                                 "Objects that could not be decoded in full."),
                    statistics->undecodable);
}

static void put_queue(struct buffer *out, const struct term *term)
{
    struct control_counts counts = control_count(term->control);
    put_counters(
        metric_begin(out, "berth_scheduler_pending_pods", METRIC_GAUGE,
                     "Pods that are not bound yet, by stage."),
        "stage", WORDS("ready", "blocked", "backing_off", "binding"),
        (const uint64_t[]){counts.ready, counts.blocked, counts.backing_off, counts.binding});
    put_single(out, "berth_scheduler_binds_in_flight", METRIC_GAUGE,
               "Bindings that await an answer.", counts.binds_in_flight);
    put_single(out, "berth_scheduler_reports_waiting", METRIC_GAUGE,
               "Conditions and events that are not written yet.", reporter_backlog(term->reporter));
}

static void put_missing_rights(struct buffer *out, const struct term *term)
{
    struct metric metric = metric_begin(out, "berth_api_missing_right", METRIC_GAUGE,
                                        "1 for each RBAC rule that the scheduler lacks.");
    struct needs needs = needs_list();
    FOR_EACH (need, needs)
        if (need->kind < KIND_COUNT ? term->cluster->states[need->kind] == STATE_FORBIDDEN
                                    : term->daemon->is_forbidden[need - needs.items])
            metric_sample(metric, 1, "group", need->right.group, "resource", need->right.resource,
                          "name", text_or(need->only_name, ""), "verbs", need->right.verbs,
                          "feature", feature_name(need->feature), NULL);
}

static void put_cluster(struct buffer *out, const struct cluster *cluster)
{
    struct metric states = metric_begin(out, "berth_api_resource_state", METRIC_GAUGE,
                                        "1 for the state that each watched resource is in.");
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++)
        for (enum kind_state state = 0;
             KINDS[kind].need != NEEDED_FOR_DRAFTS && state <= STATE_FAILING; state++)
            metric_sample(states, cluster->states[kind] == state, "resource", kind_label(kind),
                          "state", kind_state_name(state), NULL);

    struct gpu_totals totals[VENDOR_COUNT];
    struct metric cards = metric_begin(out, "berth_gpu_cards", METRIC_GAUGE,
                                       "Cards that are in use or can be given out.");
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        totals[vendor] = cluster_gpu_totals(cluster, vendor);
        metric_sample(cards, (double)totals[vendor].cards, "vendor", VENDORS[vendor].name, NULL);
    }
    struct metric taken = metric_begin(out, "berth_gpu_allocated_cards", METRIC_GAUGE,
                                       "Cards allocated, a share counting as its part of one.");
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        metric_sample(taken, (double)totals[vendor].taken_milli / 1000, "vendor",
                      VENDORS[vendor].name, NULL);
}

static int serve_metrics(void *context, struct buffer *body)
{
    const struct daemon *daemon = context;
    metric_sample(metric_begin(body, "berth_build_info", METRIC_GAUGE, "Always 1."), 1, "version",
                  BERTH_VERSION, NULL);
    put_single(body, "berth_scheduler_leader", METRIC_GAUGE, "1 while this replica is in charge.",
               daemon->term != NULL);
    put_statistics(body, &daemon->statistics);
    if (daemon->webhook)
        webhook_put_metrics(daemon->webhook, body);
    if (daemon->term) {
        put_queue(body, daemon->term);
        put_cluster(body, daemon->term->cluster);
        put_missing_rights(body, daemon->term);
        if (control_is_synced(daemon->term->control))
            queue_metrics_put(body, daemon->term);
    }
    return HTTP_OK;
}

const struct http_route PAGES[] = {
    {"/healthz", "text/plain; charset=utf-8", http_serve_health},
    {"/readyz", "text/plain; charset=utf-8", serve_readiness},
    {"/metrics", METRICS_CONTENT_TYPE, serve_metrics},
    {0},
};
