/* The daemon that installs and upgrades the agents. */
#pragma once

#include "kube/config.h"

struct operator_options {
    const char *ns;          /* of berth's own objects */
    const char *agent_image; /* for a fleet that names none */
    const char *listen;      /* NULL for the default */
    bool elects_leader, serves_device_configs;
    int64_t settle_ms; /* for a kubelet to report a change in its GPUs */
};

/* Runs until SIGTERM or SIGINT. Fails only if it cannot start. */
int operator_run(const struct kube_config *config, const struct operator_options *options,
                 struct error *err);

/* Deletes every GPUFleet, and waits for a running operator to clean up after them. */
int operator_remove_fleets(const struct kube_config *config, struct error *err);
