#include <unistd.h>

#include "base/log.h"
#include "net/clock.h"
#include "net/http_server.h"
#include "net/metrics.h"
#include "operator/state.h"

#define DEFAULT_PORT "9402"
#define LEASE_NAME "berth-operator"

enum {
    GATHER_MS = 50,  /* so that a burst of news makes one pass */
    REST_FACTOR = 9, /* so that passes take a tenth of a core at most */
    LEASE_MS = 15 * 1000,
    RELEASE_WITHIN_MS = 2 * 1000,
};

static void wake(void *context)
{
    struct operator_state *state = context;
    if (!state->is_waking)
        timer_start(state->waker, GREATER(GATHER_MS, REST_FACTOR * state->last_pass_ms));
    state->is_waking = true;
}

static bool is_leading(const struct operator_state *state)
{
    return state->sources[SOURCE_FLEETS] && (!state->lease || lease_is_held(state->lease));
}

/* Even an optional source is waited for while it loads, or each new leader would report a fleet as
 * not ready for a moment. */
static bool knows_enough(const struct operator_state *state)
{
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const char *failure =
            state->sources[source] ? mirror_failure(state->sources[source]) : NULL;
        if (failure && (source < SOURCE_SCHEDULER || text_equal(failure, MIRROR_LOADING)))
            return false;
    }
    return true;
}

static void make_pass(void *context)
{
    struct operator_state *state = context;
    state->is_waking = false;
    if (!is_leading(state) || !knows_enough(state))
        return;
    int64_t started_ms = clock_steady_ms();
    pass_run(state);
    state->last_pass_ms = clock_steady_ms() - started_ms;
    state->passes++;
    courier_sweep(&state->courier);
    stopwatches_sweep(&state->stopwatches);
}

static void begin_term(void *context)
{
    struct operator_state *state = context;
    if (state->lease)
        log_info("became the leader");
    sources_start(state, wake);
}

static void end_term(void *context)
{
    struct operator_state *state = context;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        mirror_free(MOVE(state->sources[source]));
    courier_free(&state->courier);
    stopwatches_free(&state->stopwatches);
    buffer_truncate(&state->ready_samples, 0);
    buffer_truncate(&state->reason_samples, 0);
}

static void finish(void *context)
{
    loop_stop(((struct operator_state *)context)->loop);
}

static void begin_stopping(void *context)
{
    struct operator_state *state = context;
    bool hands_over = state->lease && is_leading(state);
    end_term(state);
    timer_start(state->stopper, hands_over ? RELEASE_WITHIN_MS : 0);
    if (hands_over)
        lease_release(state->lease, finish);
}

static int serve_metrics(void *context, struct buffer *body)
{
    const struct operator_state *state = context;
    metric_sample(
        metric_begin(body, "berth_operator_leader", METRIC_GAUGE, "1 on the replica that acts."),
        is_leading(state), NULL);
    metric_sample(metric_begin(body, "berth_operator_passes_total", METRIC_COUNTER,
                               "Passes over all fleets."),
                  (double)state->passes, NULL);
    struct metric writes = metric_begin(body, "berth_operator_writes_total", METRIC_COUNTER,
                                        "Writes to the API server.");
    metric_sample(writes, (double)state->courier.succeeded, "result", "done", NULL);
    metric_sample(writes, (double)state->courier.failed, "result", "failed", NULL);
    metric_begin(body, FLEET_READY_METRIC, METRIC_GAUGE, "1 if all of a fleet is as it should be.");
    buffer_puts(body, buffer_text(&state->ready_samples));
    metric_begin(body, FLEET_REASON_METRIC, METRIC_GAUGE, "1 for the reason in a fleet's status.");
    buffer_puts(body, buffer_text(&state->reason_samples));
    return HTTP_OK;
}

/* A standby is ready too, or a rollout would wait for it. */
static int serve_readiness(void *context, struct buffer *body)
{
    const struct operator_state *state = context;
    if (state->lease && lease_failure(state->lease))
        buffer_printf(body, "%s\n", lease_failure(state->lease));
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        if (state->sources[source] && mirror_failure(state->sources[source]))
            buffer_printf(body, "%s\n", mirror_failure(state->sources[source]));
    if (state->sources[SOURCE_FLEETS] && !state->options->serves_device_configs &&
        mirror_is_absent(state->sources[SOURCE_FLEETS]))
        buffer_puts(body, "the cluster has no GPUFleet resource; apply deploy/chart/crds\n");
    return body->length > 0 ? HTTP_UNAVAILABLE : http_serve_health(context, body);
}

static const struct http_route PAGES[] = {
    {"/metrics", METRICS_CONTENT_TYPE, serve_metrics},
    {"/healthz", "text/plain", http_serve_health},
    {"/readyz", "text/plain", serve_readiness},
    {0},
};

int operator_run(const struct kube_config *config, const struct operator_options *options,
                 struct error *err)
{
    AUTO(loop_free) struct loop *loop = loop_new();
    AUTO(kube_client_free) struct kube_client *client = kube_client_new(loop, config);
    struct operator_state state = {options, loop, client,
                                   .courier = {client, wake, .context = &state}};
    struct http_server *server;
    if (http_server_start_usual(loop, options->listen, DEFAULT_PORT, config->in_pod, PAGES, &state,
                                &server, err) < 0)
        return -1;
    state.waker = timer_new(loop, make_pass, &state);
    state.stopper = timer_new(loop, finish, &state);
    state.stopwatches.alarm = timer_new(loop, wake, &state);
    loop_on_termination(loop, begin_stopping, &state);
    log_info("starting", "version", BERTH_VERSION, "server", config->shown_server);
    log_info("listening", "address", http_server_address(server));

    gethostname(state.hostname, sizeof(state.hostname) - 1);
    if (options->elects_leader)
        state.lease =
            lease_start(client, (struct lease_options){options->ns, LEASE_NAME, state.hostname,
                                                       LEASE_MS, begin_term, end_term, &state});
    else
        begin_term(&state);
    loop_run(loop);

    end_term(&state);
    if (state.lease)
        lease_free(state.lease);
    timer_free(state.waker);
    timer_free(state.stopper);
    timer_free(state.stopwatches.alarm);
    buffer_free(&state.ready_samples);
    buffer_free(&state.reason_samples);
    http_server_free(server);
    log_info("stopped");
    return 0;
}
