#include "cli/common_flags.h"

#include "base/log.h"

#define USUAL_CONFIG_NAMESPACES "berth-system,kube-system,yunikorn"

const struct flag *connection_flags(struct arena *arena, struct connection_options *options)
{
    const struct flag flags[] = {
        {"kubeconfig", 0, "FILE",
         "The kubeconfig to use, in place of KUBECONFIG and ~/.kube/config.",
         .text = &options->kubeconfig},
        {"context", 0, "NAME", "The context to use, in place of the current one.",
         .text = &options->context},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

const struct flag *log_flags(struct arena *arena, struct log_options *options)
{
    *options = (struct log_options){LOG_LEVEL_INFO, LOG_FORMAT_TEXT};
    const struct flag flags[] = {
        {"log-level", 0, "debug|info|warn|error", "Default: info.", .choice = &options->level},
        {"log-format", 0, "text|json", "key=value pairs (the default) or JSON, a record to a line.",
         .choice = &options->format},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

void log_options_apply(struct log_options options)
{
    log_configure((enum log_level)options.level, (enum log_format)options.format);
}

const struct flag *policy_flags(struct arena *arena, struct policy_options *options)
{
    *options = (struct policy_options){.both = -1, .nodes = -1, .cards = -1};
    const struct flag flags[] = {
        {"policy", 0, "binpack|spread",
         "For GPU pods that do not say: pack tightly (the default) or spread.",
         .choice = &options->both},
        {"node-policy", 0, "binpack|spread", "As --policy, for the choice of node alone.",
         .choice = &options->nodes},
        {"gpu-policy", 0, "binpack|spread", "As --policy, for the choice of card alone.",
         .choice = &options->cards},
        {"scheduler-name", 0, "A,B", "The values of schedulerName that mean berth. Default: berth.",
         .text = &options->scheduler_names},
        {"preempt-other-schedulers", 0, NULL,
         "Let preemption evict the pods of other schedulers too.",
         .truth = &options->evicts_any_scheduler},
        {"migrating-from", 0, "A,B", "Other schedulers whose running pods count in the queues.",
         .text = &options->migrating_from},
        {"config-namespace", 0, "A,B",
         "Where the queue file is, best first. Default: " USUAL_CONFIG_NAMESPACES ".",
         .text = &options->config_namespaces},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

static enum packing packing_of(int own, int both)
{
    return (own >= 0 ? own : both) == 1 ? PACKING_SPREAD : PACKING_TIGHT;
}

struct engine_settings policy_settings(struct arena *arena, const struct policy_options *options,
                                       const char *default_names)
{
    return (struct engine_settings){
        .node_packing = packing_of(options->nodes, options->both),
        .card_packing = packing_of(options->cards, options->both),
        .scheduler_names = text_split(
            arena, options->scheduler_names ? options->scheduler_names : default_names, ','),
        .evicts_any_scheduler = options->evicts_any_scheduler,
        .tenancy.schedulers = text_split(arena, text_or(options->migrating_from, ""), ','),
        .tenancy.config_namespaces =
            text_split(arena, text_or(options->config_namespaces, USUAL_CONFIG_NAMESPACES), ','),
        .tenancy.ignores_other_namespaces = options->config_namespaces,
        .foresight_ms = 30000,
    };
}

const struct flag *reservation_flags(struct arena *arena, struct control_settings *settings)
{
    settings->reserves = true;
    settings->reserve_after_ms = USUAL_RESERVE_AFTER_MS;
    settings->gang_deadline_ms = USUAL_GANG_DEADLINE_MS;
    const struct flag flags[] = {
        {"reserve", 0, NULL,
         "On by default: a blocked job gathers room, so that it is not starved.",
         .truth = &settings->reserves},
        {"reserve-after", 0, "DURATION", "How long it has waited by then. Default: 30s.",
         .duration_ms = &settings->reserve_after_ms},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}
