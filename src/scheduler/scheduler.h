/* The scheduler daemon: a thin shell that feeds the API server's events to control, and carries out
 * what comes back. */
#pragma once

#include "control/control.h"
#include "kube/config.h"
#include "scheduler/webhook/webhook.h"

struct scheduler_options {
    struct control_settings control;
    const char *listen;      /* NULL for the default */
    const char *rest_listen; /* likewise, or "off" */
    unsigned disabled_features;
    bool elects_leader;
    const char *lease_namespace, *lease_name;
    int64_t lease_duration_ms;
    int64_t max_report_delay_ms; /* for which binds may keep a condition or an event waiting */
    struct webhook_options webhook;
};

/* Runs until SIGTERM or SIGINT. Fails only if it cannot start. */
int scheduler_run(const struct kube_config *config, const struct scheduler_options *options,
                  struct error *err);
