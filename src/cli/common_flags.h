/* The flags that several commands share. Each function returns an array for a flag's `more`. */
#pragma once

#include "cli/flags.h"
#include "control/control.h"

struct connection_options {
    const char *kubeconfig, *context;
};

/* Choices, as indexes of their words; -1 if they were not given. */
struct policy_options {
    int both, nodes, cards;
    bool evicts_any_scheduler;
    const char *scheduler_names, *migrating_from, *config_namespaces;
};

const struct flag *connection_flags(struct arena *arena, struct connection_options *options);
const struct flag *policy_flags(struct arena *arena, struct policy_options *options);

/* `default_names` applies if --scheduler-name was not given. */
struct engine_settings policy_settings(struct arena *arena, const struct policy_options *options,
                                       const char *default_names);

/* Sets the defaults in `settings`, which the flags then change. */
const struct flag *reservation_flags(struct arena *arena, struct control_settings *settings);

#define FLAGS_COPY(arena, array) arena_copy(arena, array, COUNT_OF(array), sizeof(struct flag))

struct log_options {
    int level, format;
};

const struct flag *log_flags(struct arena *arena, struct log_options *options);
void log_options_apply(struct log_options options);
