/* The daemon on each GPU node: device plugin, labeller, exporter, health and topology. */
#pragma once

#include "gpu/gpu.h"
#include "kube/config.h"

#define USUAL_KUBELET_DIRECTORY "/var/lib/kubelet"

enum agent_role {
    AGENT_DEVICE_PLUGIN = 1 << 0,
    AGENT_LABELLER = 1 << 1,
    AGENT_EXPORTER = 1 << 2,
    AGENT_TOPOLOGY = 1 << 3,
};

enum strategy {
    STRATEGY_AUTO,
    STRATEGY_CDI,
    STRATEGY_ENVVAR,
};

/* Paths are the host's. */
struct agent_options {
    unsigned roles;
    const char *node_name, *listen;
    const char *host_root; /* as in struct sysroot */
    const char *kubelet_directory, *state_directory;
    const char *runtime_socket;    /* NULL to look for one */
    const char *kubelet_arguments; /* NULL to read its command line */
    enum strategy strategy;
    bool hides_profiles;
    const char *startup_taint;
    const char *amd_metric_prefix;
    struct texts ignored_xids;
    int64_t interval_ms, recovery_ms, patience_ms, closing_time_ms;

    bool follows_kubelet; /* in its choice of card, and not the scheduler */
    bool uses_limiter, writes_hamis_records;
    int64_t slots, memory_percent; /* of each card */
    int64_t grant_timeout_ms;
};

/* Until SIGTERM. */
int agent_run(const struct kube_config *config, const struct agent_options *options,
              struct error *err);

/* What the agent makes of one vendor's cards. */
struct inspection {
    const struct gpu_backend *backend;
    const struct gpu_set *set; /* NULL if discovery did not end */
    const struct agent_options *options;
    struct checks checks;
    const char **withdrawals; /* for each of the set's cards: why it is not offered, or NULL */
};

/* Looks once, changes nothing and needs no cluster. Returns what `report` does, unless a driver
 * hangs: then that becomes the exit status. */
int agent_inspect(const struct agent_options *options,
                  int (*report)(const struct inspection inspections[VENDOR_COUNT]));
