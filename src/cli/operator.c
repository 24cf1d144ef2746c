#include "operator/operator.h"

#include "cli/cli.h"
#include "cli/common_flags.h"

static int run(struct invocation *invocation, struct error *err)
{
    struct operator_options options = {.ns = "kube-system",
                                       .agent_image = "berth:" BERTH_VERSION,
                                       .elects_leader = true,
                                       .settle_ms = 15000};
    struct connection_options connection = {0};
    struct log_options log = {0};
    bool removes_fleets = false;
    const struct flag flags[] = {
        {"namespace", 'n', "NAME", "Where berth is installed. Default: kube-system.",
         .text = &options.ns},
        {"agent-image", 0, "IMAGE",
         "For a fleet that names none. Default: berth:" BERTH_VERSION ".",
         .text = &options.agent_image},
        {"device-configs", 0, NULL, "Also serve AMD's DeviceConfig.",
         .truth = &options.serves_device_configs},
        {"settle-time", 0, "DURATION",
         "How long a kubelet may take to report its GPUs. Default: 15s.",
         .duration_ms = &options.settle_ms},
        {"remove-fleets", 0, NULL,
         "Delete every GPUFleet, wait for the running operator to clean up, and end.",
         .truth = &removes_fleets},
        {"leader-elect", 0, NULL, "On by default. With =false, only one replica may run.",
         .truth = &options.elects_leader},
        {"listen", 0, "HOST:PORT",
         "For /metrics, /healthz and /readyz. Default: port 9402, on loopback outside a pod.",
         .text = &options.listen},
        {.more = connection_flags(&invocation->arena, &connection)},
        {.more = log_flags(&invocation->arena, &log)},
        {0},
    };
    struct kube_config config;
    if (flags_parse(invocation, flags, 0, err) < 0)
        return -1;

    if (kube_config_load(&invocation->arena, connection.kubeconfig, connection.context, &config,
                         err) < 0)
        return -1;
    log_options_apply(log);
    return removes_fleets ? operator_remove_fleets(&config, err)
                          : operator_run(&config, &options, err);
}

const struct command COMMAND_OPERATOR = {
    .name = "operator",
    .operands = "",
    .is_daemon = true,
    .summary = "Install and upgrade the agents",
    .description =
        "Turns each GPUFleet into DaemonSets and rolls them safely, until it is told to stop.",
    .example =
        "berth operator --namespace berth --agent-image registry.example/berth:" BERTH_VERSION,
    .run = run,
};
