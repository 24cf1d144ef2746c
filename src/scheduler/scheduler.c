#include "scheduler/scheduler.h"

#include <malloc.h>
#include <unistd.h>

#include "base/log.h"
#include "net/clock.h"
#include "net/http_server.h"
#include "scheduler/pages.h"
#include "scheduler/rest/rest.h"
#include "scheduler/term.h"

#define DEFAULT_PORT "9395"
#define DEFAULT_REST_PORT "9080"

enum {
    STOP_POLL_MS = 20,
    /* Well inside the 30 s that a pod has by default. */
    STOP_WITHIN_MS = 8 * 1000,
    RELEASE_WITHIN_MS = 2 * 1000,
    REPORTS_WITHIN_MS = 3 * 1000,
    TRIM_EVERY_MS = 60 * 1000,
};

bool daemon_may_write(const struct daemon *daemon)
{
    return !daemon->lease || lease_is_held(daemon->lease);
}

void daemon_note_write(struct daemon *daemon, size_t need, const struct kube_response *response)
{
    if (response->lacks_right || !response->failure)
        daemon->is_forbidden[need] = response->lacks_right;
}

/* Nothing is carried over from an earlier term, or gathered before: a leader must see every bind
 * of the one before it, and only a list made after it has won is sure to show them. */
static void begin_term(void *context)
{
    struct daemon *daemon = context;
    if (daemon->stop_by_ms)
        return;
    if (daemon->lease)
        log_info("became the leader");
    daemon->term = term_start(daemon);
}

static void end_term(void *context)
{
    struct daemon *daemon = context;
    log_warn("lost the lease; standing by");
    if (daemon->term)
        term_free(MOVE(daemon->term));
}

static void finish(void *context)
{
    const struct daemon *daemon = context;
    loop_stop(daemon->loop);
}

static void continue_stopping(void *context)
{
    struct daemon *daemon = context;
    int64_t left_ms = daemon->stop_by_ms - clock_steady_ms();
    bool waits_for_reports = left_ms > STOP_WITHIN_MS - REPORTS_WITHIN_MS;
    if (daemon->term && left_ms > 0 && !term_is_drained(daemon->term, waits_for_reports)) {
        timer_start(daemon->stop_timer, STOP_POLL_MS);
        return;
    }

    /* While a bind may still land, a rival must wait the lease out. */
    bool may_hand_over = daemon->term && !control_has_bind_in_doubt(daemon->term->control);
    if (daemon->term)
        term_free(MOVE(daemon->term));
    if (daemon->lease && may_hand_over) {
        lease_release(daemon->lease, finish);
        timer_start(daemon->stop_timer, RELEASE_WITHIN_MS); /* with no term, it then finishes */
    } else {
        finish(daemon);
    }
}

static void begin_stopping(void *context)
{
    struct daemon *daemon = context;
    if (daemon->stop_by_ms) { /* a second signal means now */
        finish(daemon);
        return;
    }
    log_info("stopping");
    daemon->stop_by_ms = clock_steady_ms() + STOP_WITHIN_MS;
    if (daemon->term)
        term_drain(daemon->term);
    continue_stopping(daemon);
}

static void stand_for_election(struct daemon *daemon)
{
    const struct scheduler_options *options = daemon->options;
    log_info("standing for election", "namespace", options->lease_namespace, "lease",
             options->lease_name);
    daemon->lease = lease_start(daemon->client, (struct lease_options){
                                                    .ns = options->lease_namespace,
                                                    .name = options->lease_name,
                                                    .holder = daemon->hostname,
                                                    .duration_ms = options->lease_duration_ms,
                                                    .on_won = begin_term,
                                                    .on_lost = end_term,
                                                    .context = daemon,
                                                });
}

/* glibc gives back only the top of its heap, so each record burst would stay resident for good. */
static void trim_heap(void *context)
{
    struct timer **timer = context;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    timer_start(*timer, TRIM_EVERY_MS);
}

/* It shows every team's pods to whoever connects, so being in a pod does not widen it. */
static int start_rest(struct daemon *daemon, struct http_server **ret, struct error *err)
{
    const char *address = daemon->options->rest_listen;
    if (text_equal(address, "off"))
        return 0;
    if (http_server_start_service(daemon->loop, address, DEFAULT_REST_PORT, &REST_SERVICE, daemon,
                                  ret, err) < 0)
        return -1;
    log_info("serving the REST API", "address", http_server_address(*ret));
    return 0;
}

int scheduler_run(const struct kube_config *config, const struct scheduler_options *options,
                  struct error *err)
{
    AUTO(loop_free) struct loop *loop = loop_new();
    AUTO(kube_client_free) struct kube_client *client = kube_client_new(loop, config);
    struct daemon daemon = {
        .options = options, .loop = loop, .client = client, .started_ms = clock_wall_ms()};
    gethostname(daemon.hostname, sizeof(daemon.hostname) - 1);
    loop_on_termination(loop, begin_stopping, &daemon);

    AUTO(http_server_free) struct http_server *server = NULL;
    AUTO(http_server_free) struct http_server *rest = NULL;
    if (http_server_start_usual(loop, options->listen, DEFAULT_PORT, config->in_pod, PAGES, &daemon,
                                &server, err) < 0)
        return -1;
    log_info("starting", "version", BERTH_VERSION, "server", config->shown_server, "dry_run",
             options->control.shadows ? "true" : NULL);
    log_info("listening", "address", http_server_address(server));
    if (start_rest(&daemon, &rest, err) < 0 ||
        (options->webhook.listen &&
         webhook_start(client, &options->webhook, &daemon.webhook, err) < 0))
        return -1;

    struct timer *trim_timer = timer_new(loop, trim_heap, &trim_timer);
    timer_start(trim_timer, TRIM_EVERY_MS);
    daemon.stop_timer = timer_new(loop, continue_stopping, &daemon);
    if (options->elects_leader)
        stand_for_election(&daemon);
    else
        begin_term(&daemon);
    loop_run(loop);

    if (daemon.term)
        term_free(daemon.term);
    if (daemon.lease)
        lease_free(daemon.lease);
    if (daemon.webhook)
        webhook_free(daemon.webhook);
    timer_free(daemon.stop_timer);
    timer_free(trim_timer);
    log_info("stopped");
    return 0;
}
