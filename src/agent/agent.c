#include <stdio.h>
#include <unistd.h>

#include "agent/state.h"
#include "base/log.h"
#include "net/clock.h"

#define DEFAULT_PORT "9400" /* dcgm-exporter's */

enum {
    QUICK_START_MS = 500,
    SECOND_LOOK_MS = 250, /* a new socket exists a moment before it answers */
    STOP_WITHIN_MS = 2 * 1000,
};

void agent_wake(void *agent)
{
    timer_start(((struct agent *)agent)->waker, 0);
}

void supply_wake(void *supply)
{
    agent_wake(((struct supply *)supply)->agent);
}

bool agent_has_passed(struct agent *agent, int64_t time_ms)
{
    int64_t now_ms = clock_steady_ms();
    if (time_ms > now_ms && (!agent->alarm_ms || time_ms < agent->alarm_ms)) {
        agent->alarm_ms = time_ms;
        timer_start(agent->alarm, time_ms - now_ms);
    }
    return time_ms <= now_ms;
}

static void on_alarm(void *context)
{
    ((struct agent *)context)->alarm_ms = 0;
    agent_wake(context);
}

bool agent_has_waited(struct agent *agent)
{
    return agent_has_passed(agent, agent->started_ms + QUICK_START_MS);
}

static bool has_twin(const struct agent *agent)
{
    FOR_EACH_SUPPLY (supply, agent)
        if (supply->rival.is_twin)
            return true;
    return false;
}

static bool has_cards(const struct agent *agent)
{
    FOR_EACH_SUPPLY (supply, agent)
        if (supply->stock.cards.count > 0)
            return true;
    return false;
}

static void publish(struct agent *agent)
{
    struct node_wish wish = {0};
    if (agent_has_role(agent, AGENT_LABELLER))
        labeller_wish(agent, &wish);
    if (agent_has_role(agent, AGENT_DEVICE_PLUGIN)) {
        wish.condition = validation_conclude(agent);
        wish.lifted_taint = wish.condition.holds ? agent->options->startup_taint : NULL;
        if (agent->cleared)
            VEC_PUSH(wish.annotations, (struct gpu_label){CLEAR_ANNOTATION, NULL});
        inventory_wish(agent, &wish);
        closing_wish(agent, &wish);
    }
    publisher_pursue(agent->publisher, &wish);
    VEC_FREE(wish.labels);
    VEC_FREE(wish.annotations);
}

static bool is_closed(const struct agent *agent)
{
    FOR_EACH_SUPPLY (supply, agent)
        if (!hardware_is_closed(supply->hardware))
            return false;
    return true;
}

static bool is_settled(const struct agent *agent)
{
    FOR_EACH_SUPPLY (supply, agent)
        if (!hardware_is_settled(supply->hardware))
            return false;
    return agent->runtime.is_settled && agent->lister.is_settled;
}

/* Until it ends, the agent serves the kubelet as before: a pod that meets no plugin fails. */
static void continue_stopping(struct agent *agent)
{
    FOR_EACH_SUPPLY (supply, agent)
        hardware_let_go(supply->hardware, true);
    int64_t left_ms = agent->stop_by_ms - clock_steady_ms();
    if (is_closed(agent) || left_ms <= 0)
        loop_stop(agent->loop);
    else
        timer_start(agent->waker, left_ms);
}

static void begin_stopping(struct agent *agent)
{
    agent->stop_by_ms = clock_steady_ms() + STOP_WITHIN_MS;
    agent_wake(agent);
}

static void make_pass(void *context)
{
    struct agent *agent = context;
    if (agent->stop_by_ms) {
        continue_stopping(agent);
        return;
    }

    bool is_plugin = agent_has_role(agent, AGENT_DEVICE_PLUGIN);
    arena_reset(&agent->pass);
    orders_follow(agent);
    FOR_EACH_SUPPLY (supply, agent)
        if (is_plugin)
            offers_prepare(supply);
    if (has_twin(agent))
        free(MOVE(agent->saved_health)); /* to be read again once the file is this agent's */
    else if (is_plugin && agent->publisher)
        wellbeing_publish(agent);
    if (agent->publisher)
        handover_update(agent);
    FOR_EACH_SUPPLY (supply, agent) {
        if (is_plugin && agent->publisher)
            offers_update(supply);
        validation_update(supply);
    }

    if (!agent->publisher && is_settled(agent))
        loop_stop(agent->loop);
    if (agent->publisher && publisher_node(agent->publisher) && !has_twin(agent))
        publish(agent);
    if (agent->zone_report)
        zone_report_update(agent->zone_report);
    if (agent->closing_ms && closing_is_done(agent))
        begin_stopping(agent);
}

static void look_around(void *context)
{
    struct agent *agent = context;
    if (agent->lister.is_settled && !has_cards(agent))
        return;
    lister_refresh(&agent->lister);
    runtime_refresh(&agent->runtime);
    if (!agent_has_role(agent, AGENT_DEVICE_PLUGIN))
        return;

    lookout_add(agent->lookout, agent->plugin_directory);
    lookout_add(agent->lookout, agent->registry_directory);
    const char *socket = agent->runtime.socket;
    if (socket)
        lookout_add(agent->lookout,
                    arena_strndup(&agent->pass, socket, (size_t)(basename(socket) - socket)));
}

static void on_tick(void *context)
{
    struct agent *agent = context;
    timer_start(agent->ticker, agent->options->interval_ms);
    look_around(agent);
    if (!has_cards(agent))
        agent_wake(agent); /* otherwise the lister's answer does */
}

static void on_files_changed(void *context)
{
    struct agent *agent = context;
    FOR_EACH_SUPPLY (supply, agent)
        FOR_EACH (plugin, supply->plugins)
            plugin_hurry(*plugin);
    timer_start(agent->second_look, SECOND_LOOK_MS);
    agent_wake(agent);
}

static void on_listed(void *context)
{
    wellbeing_tell_holders(context);
    agent_wake(context);
}

static void on_condition(void *context, struct node_condition condition)
{
    struct agent *agent = context;
    log_write(condition.holds ? LOG_LEVEL_INFO : LOG_LEVEL_WARN,
              condition.holds ? "the GPUs are ready" : "the GPUs are not ready", "reason",
              condition.reason, "message", condition.message, NULL);
    announce_on_node(&agent->announcer,
                     (struct event_class){condition.holds ? "Normal" : "Warning",
                                          text_or(condition.reason, "Unknown"), "Validate"},
                     text_or(condition.message, ""));
}

/* A second signal means now. */
static void on_signal(void *context)
{
    struct agent *agent = context;
    if (agent->closing_ms)
        agent->stop_by_ms = clock_steady_ms();
    agent->closing_ms = clock_steady_ms();
    agent_wake(agent);
}

/* The kubelet keeps it in one place whatever its root, unless a distribution has patched that. */
static const char *find_plugin_directory(struct sysroot root, const char *kubelet_directory)
{
    const char *own = sysroot_locate(root, "%s/device-plugins", kubelet_directory);
    return sysroot_has((struct sysroot){"", root.arena}, "%s/kubelet.sock", own)
               ? own
               : sysroot_locate(root, USUAL_KUBELET_DIRECTORY "/device-plugins");
}

static void start(struct agent *agent, struct loop *loop, const struct agent_options *options,
                  bool may_write)
{
    *agent = (struct agent){options,
                            loop,
                            timer_new(loop, make_pass, agent),
                            timer_new(loop, on_tick, agent),
                            timer_new(loop, look_around, agent),
                            timer_new(loop, on_alarm, agent),
                            lookout_new(loop, on_files_changed, agent),
                            clock_steady_ms(),
                            .health.recovery_ms = options->recovery_ms};
    struct sysroot root = {options->host_root, &agent->arena};
    agent->plugin_directory = find_plugin_directory(root, options->kubelet_directory);
    agent->registry_directory =
        sysroot_locate(root, "%s/plugins_registry", options->kubelet_directory);
    agent->lister = (struct lister){
        loop, sysroot_locate(root, "%s/pod-resources/kubelet.sock", options->kubelet_directory),
        on_listed, .context = agent};
    agent->kubelet =
        (struct kubelet){agent->lister.socket, .given_arguments = options->kubelet_arguments};
    agent->runtime =
        runtime_make(loop, options->host_root, options->runtime_socket, agent_wake, agent);
    if (agent_has_role(agent, AGENT_DEVICE_PLUGIN))
        wellbeing_load(agent);
    handover_start(agent);

    may_write &= agent_has_role(agent, AGENT_DEVICE_PLUGIN);
    struct hardware_settings settings = {
        {options->host_root, may_write, may_write, options->hides_profiles},
        agent_has_role(agent, AGENT_EXPORTER),
        options->interval_ms,
        options->patience_ms};
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        struct supply *supply = &agent->supplies[vendor];
        *supply = (struct supply){agent, GPU_BACKENDS[vendor],
                                  .hardware = hardware_new(loop, GPU_BACKENDS[vendor], settings,
                                                           wellbeing_hooks(supply))};
    }
    on_tick(agent);
    timer_start(agent->second_look, SECOND_LOOK_MS);
}

/* After the loop has been stopped by continue_stopping. */
static void finish(struct agent *agent, int status)
{
    FOR_EACH_SUPPLY (supply, agent)
        FOR_EACH (plugin, supply->plugins)
            plugin_free(*plugin);
    if (!is_closed(agent)) {
        log_warn("ending with a call to the driver still under way");
        fflush(stdout);
        _exit(status); /* its thread still uses what would be freed */
    }

    FOR_EACH_SUPPLY (supply, agent) {
        hardware_free(supply->hardware);
        stock_free(&supply->stock);
        VEC_FREE(supply->plugins);
        VEC_FREE(supply->checks);
    }
    zone_report_free(agent->zone_report);
    if (agent->publisher)
        publisher_free(agent->publisher);
    announcer_free(&agent->announcer);
    handover_free(&agent->handover);
    lister_free(&agent->lister);
    runtime_free(&agent->runtime);
    health_free(&agent->health);
    free(agent->saved_health);
    free(agent->cleared);
    VEC_FREE(agent->to_tell_holders);
    VEC_FREE(agent->unknown_cards);
    lookout_free(agent->lookout);
    timer_free(agent->waker);
    timer_free(agent->ticker);
    timer_free(agent->second_look);
    timer_free(agent->alarm);
    arena_free(&agent->arena);
    arena_free(&agent->pass);
}

int agent_run(const struct kube_config *config, const struct agent_options *options,
              struct error *err)
{
    AUTO(loop_free) struct loop *loop = loop_new();
    AUTO(kube_client_free) struct kube_client *client = kube_client_new(loop, config);
    struct agent agent;
    struct http_server *server;
    if (http_server_start_usual(loop, options->listen, DEFAULT_PORT, config->in_pod, AGENT_PAGES,
                                &agent, &server, err) < 0)
        return -1;
    loop_on_termination(loop, on_signal, &agent);
    log_info("starting", "version", BERTH_VERSION, "node", options->node_name);
    log_info("listening", "address", http_server_address(server));

    start(&agent, loop, options, true);
    agent.publisher = publisher_start(client, options->node_name,
                                      (struct publisher_hooks){agent_wake, on_condition, &agent});
    agent.announcer = (struct announcer){client, .node_name = options->node_name};
    if (agent_has_role(&agent, AGENT_TOPOLOGY))
        agent.zone_report = zone_report_start(&agent, client);
    make_pass(&agent);
    loop_run(loop);

    http_server_free(server);
    finish(&agent, 0);
    log_info("stopped");
    return 0;
}

int agent_inspect(const struct agent_options *options,
                  int (*report)(const struct inspection inspections[VENDOR_COUNT]))
{
    AUTO(loop_free) struct loop *loop = loop_new();
    struct agent agent;
    start(&agent, loop, options, false);
    loop_run(loop);
    make_pass(&agent); /* for whatever came in the loop's last round */

    struct inspection inspections[VENDOR_COUNT];
    FOR_EACH_SUPPLY (supply, &agent) {
        const struct gpu_set *set = hardware_set(supply->hardware);
        size_t count = set ? set->cards.count : 0;
        const char **withdrawals = arena_alloc(&agent.pass, count, sizeof(*withdrawals));
        for (size_t card = 0; card < count; card++)
            withdrawals[card] =
                offers_have_driver(supply)
                    ? health_withdrawal(supply->stock.cards.items[card].health, &agent.pass)
                    : checks_worst(&supply->checks)->message;
        inspections[supply - agent.supplies] =
            (struct inspection){supply->backend, set, options, supply->checks, withdrawals};
    }
    int status = report(inspections);

    begin_stopping(&agent);
    while (!is_closed(&agent) && clock_steady_ms() < agent.stop_by_ms)
        loop_run(loop);
    finish(&agent, status);
    return status;
}
