#include "scheduler/scheduler.h"
#include "format/json_writer.h"
#include "model/feature.h"

#include <stdio.h>

#include "cli/cli.h"
#include "cli/common_flags.h"

struct scheduler_flags {
    struct scheduler_options options;
    struct connection_options connection;
    struct policy_options policy;
    struct log_options log;
    int preemption;
    const char *disabled;
    bool trusts_identity, prints_rights;
    int64_t max_evictions, max_binds;
};

static int parse(struct invocation *invocation, struct scheduler_flags *given, struct error *err)
{
    struct scheduler_options *options = &given->options;
    struct webhook_options *webhook = &options->webhook;
    const struct flag flags[] = {
        {.more = connection_flags(&invocation->arena, &given->connection)},
        {.more = policy_flags(&invocation->arena, &given->policy)},
        {"preemption", 0, "off|report|on", "Whether a pod may evict lower priorities. Default: on.",
         .choice = &given->preemption},
        {"max-evictions-per-minute", 0, "N", "Default: 60. 0 lifts the limit.",
         .count = &given->max_evictions},
        {.more = reservation_flags(&invocation->arena, &options->control)},
        {"gang-deadline", 0, "DURATION", "How long a gang may run short of members. Default: 5m.",
         .duration_ms = &options->control.gang_deadline_ms, .least = 1000},
        {"enqueue-podgroups", 0, NULL,
         "Admit PodGroups that have no pods yet. On, unless --migrating-from names volcano.",
         .truth = &options->control.enqueues_groups},
        {"trust-identity", 0, NULL,
         "Take a pod's user from its stamp, which the admission policy must guard.",
         .truth = &given->trusts_identity},
        {"disable", 0, "A,B",
         "Features to do without: dra, numa, podgroups, queues, quotas, storage, preemption, "
         "events.",
         .text = &given->disabled},
        {"print-rights", 0, NULL, "Print the rules that its ClusterRole needs, as JSON, and exit.",
         .truth = &given->prints_rights},
        {"dry-run", 0, NULL,
         "Write nothing; follow default-scheduler's pods, and log where berth differs.",
         .truth = &options->control.shadows},
        {"max-binds-in-flight", 0, "N", "Default: 16. More makes the API server drop watches.",
         .count = &given->max_binds, .least = 1},
        {"max-report-delay", 0, "DURATION",
         "How long binds may keep conditions and events waiting. Default: 30s.",
         .duration_ms = &options->max_report_delay_ms},
        {"leader-elect", 0, NULL, "On by default. With =false, only one replica may run.",
         .truth = &options->elects_leader},
        {"leader-elect-namespace", 0, "NAME", "Where the Lease is. Default: kube-system.",
         .text = &options->lease_namespace},
        {"leader-elect-name", 0, "NAME", "The Lease's name. Default: berth-scheduler.",
         .text = &options->lease_name},
        {"leader-elect-lease-duration", 0, "DURATION",
         "How long a silent leader is waited for. Default: 15s.",
         .duration_ms = &options->lease_duration_ms, .least = 1000},
        {"listen", 0, "HOST:PORT",
         "For /metrics, /healthz and /readyz. Default: port 9395, on loopback outside a pod.",
         .text = &options->listen},
        {"rest-listen", 0, "HOST:PORT|off",
         "For YuniKorn's read-only /ws/v1. Default: port 9080, on loopback even in a pod.",
         .text = &options->rest_listen},
        {"webhook-listen", 0, "HOST:PORT", "Serve the admission webhook there. Default: off.",
         .text = &webhook->listen},
        {"webhook-namespace", 0, "NAME", "Where the Secret berth-webhook is. Default: kube-system.",
         .text = &webhook->secret_ns},
        {"webhook-certificate-lifetime", 0, "DURATION", "Shortens it from a year, to 24h or less.",
         .duration_ms = &webhook->lifetime_ms, .least = 6000},
        {"default-gpumem", 0, "MIB", "The webhook gives it to a share that names no memory.",
         .count = &webhook->rules.default_memory_mib},
        {"default-gpucores", 0, "PERCENT", "The webhook gives it to a share that names no cores.",
         .count = &webhook->rules.default_cores},
        {.more = log_flags(&invocation->arena, &given->log)},
        {0},
    };
    if (flags_parse(invocation, flags, 0, err) < 0)
        return -1;

    if (features_parse(text_or(given->disabled, ""), &options->disabled_features, err) < 0)
        return error_prefix(err, "--disable");
    if (features_include(options->disabled_features, FEATURE_PREEMPTION))
        given->preemption = PREEMPT_OFF;
    if (webhook->listen && options->control.shadows)
        return error_set(err, "--dry-run changes nothing, so it cannot serve --webhook-listen");
    if (webhook->rules.default_cores > WHOLE_CARD_CORES)
        return error_set(err, "--default-gpucores takes a percentage from 0 to 100");
    if (!webhook->listen && (webhook->rules.default_cores || webhook->rules.default_memory_mib))
        return error_set(err, "--default-gpumem and --default-gpucores need --webhook-listen");
    return 0;
}

static void write_list(struct json_writer *json, const char *key, struct texts texts)
{
    json_strings(json, key, &(struct text_list){texts.items, .count = texts.count});
}

static int print_rights(struct arena *arena, unsigned disabled_features)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out, .indented = true};
    struct needs needs = needs_list();
    json_begin_array(&json, NULL);
    FOR_EACH (need, needs) {
        if (features_include(disabled_features, need->feature))
            continue;
        json_begin_object(&json, NULL);
        write_list(&json, "apiGroups", (struct texts){&need->right.group, 1});
        write_list(&json, "resources", (struct texts){&need->right.resource, 1});
        if (need->only_name)
            write_list(&json, "resourceNames", (struct texts){&need->only_name, 1});
        write_list(&json, "verbs", text_split(arena, need->right.verbs, ','));
        json_end_object(&json);
    }
    json_end_array(&json);
    puts(out.bytes);
    return EXIT_ALL_WELL;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct scheduler_flags given = {
        .options = {.control.enqueues_groups = true,
                    .elects_leader = true,
                    .lease_namespace = "kube-system",
                    .lease_name = "berth-scheduler",
                    .lease_duration_ms = 15000,
                    .max_report_delay_ms = 30000,
                    .webhook = {.secret_ns = "kube-system",
                                .lifetime_ms = (int64_t)365 * 24 * 3600 * 1000}},
        .preemption = PREEMPT_ON,
        .max_evictions = 60,
        .max_binds = 16,
    };
    struct kube_config config;
    if (parse(invocation, &given, err) < 0)
        return -1;
    if (given.prints_rights)
        return print_rights(&invocation->arena, given.options.disabled_features);
    if (kube_config_load(&invocation->arena, given.connection.kubeconfig, given.connection.context,
                         &config, err) < 0)
        return -1;

    struct control_settings *control = &given.options.control;
    control->engine = policy_settings(&invocation->arena, &given.policy,
                                      control->shadows ? DEFAULT_SCHEDULER : "berth");
    if (control->engine.scheduler_names.count == 0)
        return error_set(err, "--scheduler-name needs at least one name");
    given.options.webhook.rules.scheduler_names = control->engine.scheduler_names;
    control->engine.live = true;
    control->engine.foresight_ms = 0;
    control->engine.tenancy.ignores_other_namespaces = true;
    control->engine.tenancy.distrusts_identity = !given.trusts_identity;
    control->enqueues_groups &= !texts_contain(control->engine.tenancy.schedulers, "volcano");
    control->preemption = (enum preemption_mode)given.preemption;
    control->max_evictions_per_minute = (size_t)given.max_evictions;
    control->max_binds_in_flight = (size_t)given.max_binds;
    control->long_line = USUAL_LONG_LINE;
    given.options.elects_leader &= !control->shadows;

    log_options_apply(given.log);
    return scheduler_run(&config, &given.options, err);
}

const struct command COMMAND_SCHEDULER = {
    .name = "scheduler",
    .operands = "",
    .is_daemon = true,
    .summary = "Bind the pods whose schedulerName is berth",
    .description = "Watches a cluster and binds its pods, GPU by GPU, until it is told to stop.",
    .example = "berth scheduler --kubeconfig ~/.kube/config",
    .run = run,
};
