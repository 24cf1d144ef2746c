#include "agent/agent.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/agent_output.h"
#include "cli/cli.h"
#include "cli/common_flags.h"

enum {
    MOST_SLOTS = 256 /* which keeps the largest node within the 4 MiB that a kubelet takes */
};

struct agent_flags {
    struct agent_options options;
    struct connection_options connection;
    struct log_options log;
    bool inspects;
    const char *roles, *ignored_xids;
    int strategy, mig_strategy, card_choice, output;
};

static int parse(struct invocation *invocation, struct agent_flags *given, struct error *err)
{
    struct agent_options *options = &given->options;
    const struct flag flags[] = {
        {"inspect", 0, NULL, "Print what the agent finds here, and end. Needs no cluster.",
         .truth = &given->inspects},
        {"output", 'o', "text|json", "For --inspect: text for people (the default), or JSON.",
         .choice = &given->output},
        {"roles", 0, "A,B",
         "Any of device-plugin, labeller, exporter and topology. Default: the first three.",
         .text = &given->roles},
        {"node-name", 0, "NAME", "Default: NODE_NAME, or else the host's name.",
         .text = &options->node_name},
        {"host-root", 0, "DIR", "Where the host's / is mounted. Default: /.",
         .text = &options->host_root},
        {"kubelet-dir", 0, "DIR", "On the host. Default: /var/lib/kubelet.",
         .text = &options->kubelet_directory},
        {"kubelet-args", 0, "FLAGS",
         "The kubelet's flags, where it is built into another program. Default: its command line.",
         .text = &options->kubelet_arguments},
        {"state-dir", 0, "DIR", "On the host, for quarantines and grants. Default: /var/lib/berth.",
         .text = &options->state_directory},
        {"runtime-socket", 0, "FILE",
         "The container runtime's, on the host. Default: the usual ones.",
         .text = &options->runtime_socket},
        {"device-list-strategy", 0, "auto|cdi|envvar",
         "How containers get their GPUs. Default: CDI if the runtime has it.",
         .choice = &given->strategy},
        {"mig-strategy", 0, "mixed|single",
         "Offer MIG devices by profile (the default), or as nvidia.com/gpu.",
         .choice = &given->mig_strategy},
        {"card-choice", 0, "scheduler|kubelet",
         "Whose choice of card a container gets. Default: the scheduler's, if the runtime has CDI.",
         .choice = &given->card_choice},
        {"slots", 0, "N", "How many containers may share a card. Default: 1, which is no sharing.",
         .count = &options->slots, .least = 1},
        {"memory-overcommit", 0, "PERCENT",
         "How much of each card's memory is offered. Default: 100.",
         .count = &options->memory_percent, .least = 10},
        {"limiter", 0, NULL, "Hold shares of NVIDIA cards to their limits. Default: true.",
         .truth = &options->uses_limiter},
        {"grant-timeout", 0, "DURATION",
         "After which a pod that cannot have its cards is evicted. Default: 5m.",
         .duration_ms = &options->grant_timeout_ms},
        {"hami-annotations", 0, NULL, "Also write HAMi's records on the node and its pods.",
         .truth = &options->writes_hamis_records},
        {"startup-taint", 0, "KEY",
         "Lifted once the GPUs are ready. Default: berth.dev/gpu-not-ready.",
         .text = &options->startup_taint},
        {"ignore-xids", 0, "N,N", "More Xids that are to withdraw no card.",
         .text = &given->ignored_xids},
        {"interval", 0, "DURATION", "Between probes of health and metrics. Default: 15s.",
         .duration_ms = &options->interval_ms, .least = 50},
        {"recovery-time", 0, "DURATION",
         "How long a card must be well before it returns. Default: 1m.",
         .duration_ms = &options->recovery_ms},
        {"driver-timeout", 0, "DURATION",
         "After which a call to a driver counts as hung. Default: 1m.",
         .duration_ms = &options->patience_ms, .least = 100},
        {"closing-time", 0, "DURATION",
         "How long it goes on serving after it has closed the node, when told to stop. Default: "
         "2s.",
         .duration_ms = &options->closing_time_ms},
        {"amd-metric-prefix", 0, "TEXT", "Put before the names of AMD's metrics, such as amd_.",
         .text = &options->amd_metric_prefix},
        {"listen", 0, "HOST:PORT",
         "For /metrics, /healthz and /readyz. Default: port 9400, on loopback outside a pod.",
         .text = &options->listen},
        {.more = connection_flags(&invocation->arena, &given->connection)},
        {.more = log_flags(&invocation->arena, &given->log)},
        {0},
    };
    return flags_parse(invocation, flags, 0, err);
}

static int read_roles(struct arena *arena, const char *list, unsigned *ret, struct error *err)
{
    static const char *const names[] = {"device-plugin", "labeller", "exporter", "topology"};
    struct texts words = text_split(arena, list, ',');
    FOR_EACH (word, words) {
        size_t role = 0;
        while (role < COUNT_OF(names) && !text_equal(names[role], *word))
            role++;
        if (role == COUNT_OF(names))
            return error_set(
                err, "--roles: expected device-plugin, labeller, exporter or topology, not \"%s\"",
                *word);
        *ret |= 1U << role;
    }
    return *ret ? 0 : error_set(err, "--roles needs at least one role");
}

static int read_host_root(struct arena *arena, const char **path, struct error *err)
{
    struct stat status;
    AUTO_FREE char *whole = realpath(*path, NULL);
    if (!whole || stat(whole, &status) < 0 || !S_ISDIR(status.st_mode))
        return error_set(err, "--host-root %s: no such directory", *path);
    *path = text_equal(whole, "/") ? "" : arena_strdup(arena, whole);
    return 0;
}

/* As the kubelet names a node. */
static const char *find_node_name(struct arena *arena)
{
    char name[256] = "";
    gethostname(name, sizeof(name) - 1);
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text_or(getenv("NODE_NAME"), arena_strdup(arena, name));
}

static int complete(struct arena *arena, struct agent_flags *given, struct error *err)
{
    struct agent_options *options = &given->options;
    options->node_name = text_or(options->node_name, find_node_name(arena));
    options->strategy = (enum strategy)given->strategy;
    options->hides_profiles = given->mig_strategy == 1;
    options->follows_kubelet = given->card_choice == 1;
    if (options->slots > MOST_SLOTS)
        return error_set(err, "--slots: the most is %d", MOST_SLOTS);
    if (options->slots > 1 && (options->follows_kubelet || options->strategy == STRATEGY_ENVVAR))
        return error_set(err, "--slots: sharing needs CDI and the scheduler's choice of card");
    options->ignored_xids = text_split(arena, given->ignored_xids, ',');
    FOR_EACH (xid, options->ignored_xids)
        if ((*xid)[strspn(*xid, "0123456789")])
            return error_set(err, "--ignore-xids: expected a number, not \"%s\"", *xid);
    for (const char *c = options->amd_metric_prefix; *c; c++)
        if (!isalpha((unsigned char)*c) && *c != '_' &&
            (c == options->amd_metric_prefix || !isdigit((unsigned char)*c)))
            return error_set(err, "--amd-metric-prefix: \"%s\" cannot start a metric's name",
                             options->amd_metric_prefix);
    return read_roles(arena, given->roles, &options->roles, err) < 0
               ? -1
               : read_host_root(arena, &options->host_root, err);
}

static int run(struct invocation *invocation, struct error *err)
{
    struct agent_flags given = {
        .options = {.host_root = "/",
                    .kubelet_directory = USUAL_KUBELET_DIRECTORY,
                    .state_directory = "/var/lib/berth",
                    .startup_taint = "berth.dev/gpu-not-ready",
                    .amd_metric_prefix = "",
                    .interval_ms = 15000,
                    .recovery_ms = 60000,
                    .patience_ms = 60000,
                    .closing_time_ms = 2000,
                    .uses_limiter = true,
                    .slots = 1,
                    .memory_percent = 100,
                    .grant_timeout_ms = 300000},
        .roles = "device-plugin,labeller,exporter",
        .ignored_xids = "",
    };
    if (parse(invocation, &given, err) < 0 || complete(&invocation->arena, &given, err) < 0)
        return -1;
    log_options_apply(given.log);
    if (given.inspects) {
        given.options.roles = AGENT_DEVICE_PLUGIN;
        return agent_inspect(&given.options, given.output ? agent_write_json : agent_print_text);
    }

    struct kube_config config;
    if (kube_config_load(&invocation->arena, given.connection.kubeconfig, given.connection.context,
                         &config, err) < 0)
        return error_set(err, "%s; to look at this machine alone, give --inspect", err->message);
    return agent_run(&config, &given.options, err);
}

const struct command COMMAND_AGENT = {
    .name = "agent",
    .operands = "",
    .is_daemon = true,
    .summary = "Run a node's GPUs: device plugin, labels, metrics and health",
    .description =
        "Offers the node's NVIDIA and AMD GPUs to its kubelet, until it is told to stop. With\n"
        "--inspect it only says what it finds, and exits with 1 if a stage fails.",
    .example = "berth agent --inspect",
    .run = run,
};
