#include "cli/cli.h"
#include "cli/simulate_output.h"
#include "cli/snapshot.h"
#include "cli/terminal.h"
#include "explain/message.h"
#include "format/cell.h"
#include "format/file.h"

/* As a flag's choices, in the order of `enum vendor`. */
#define BAR_AND_NAME(constant, name, brand, domain) "|" name
#define VENDOR_CHOICES (&EACH_VENDOR(BAR_AND_NAME)[1])

static void print_notes(struct arena *arena, const struct trace *trace)
{
    struct text_list names = {trace->unused_columns.items, .count = trace->unused_columns.count};
    if (names.count > 0)
        terminal_complain("note: ", arena_printf(arena, "not used from the trace: %s",
                                                 text_list_join(arena, &names, 8)));
    if (trace->may_count_days)
        terminal_complain("note: ", "the arrivals are read as seconds; if they are a spreadsheet's "
                                    "days, save them as dates such as 2026-01-02 15:04:05");
}

static int load_trace(struct arena *arena, const char *path, const char *overstate,
                      struct trace *ret, struct error *err)
{
    int64_t factor_milli = text_equal(overstate, "none") ? 0 : 1000;
    if (overstate && factor_milli &&
        (!cell_to_milli(overstate, '.', &factor_milli) || factor_milli < 1000))
        return error_set(err, "--overstate takes a factor of at least 1, or none, not \"%s\"",
                         overstate);
    if (!path)
        return error_set(err, "give --trace FILE, a CSV of arrival, run_time, gpus and queue");

    struct csv csv;
    if (csv_read(arena, path, &csv, err) < 0 || trace_parse(arena, &csv, ret, err) < 0)
        return error_prefix(err, "%s", file_display_name(path));
    if (overstate || !ret->has_declared)
        trace_declare(ret, factor_milli);
    print_notes(arena, ret);
    return 0;
}

static enum vendor commonest_vendor(const struct cluster *cluster)
{
    enum vendor best = 0;
    for (enum vendor vendor = 1; vendor < VENDOR_COUNT; vendor++)
        if (cluster_gpu_totals(cluster, vendor).cards > cluster_gpu_totals(cluster, best).cards)
            best = vendor;
    return best;
}

struct choices {
    const char *trace, *overstate;
    int preempts, vendor;
    bool lists_jobs;
};

static const struct flag *replay_flags(struct arena *arena, struct choices *choices,
                                       struct replay_options *options)
{
    *choices = (struct choices){.preempts = true, .vendor = -1};
    const struct flag flags[] = {
        {"trace", 0, "FILE|-", "The jobs, as CSV: arrival, run_time, gpus, queue.",
         .text = &choices->trace},
        {"overstate", 0, "FACTOR|none",
         "Jobs declare their run time times this. Default: what the trace declares, or 1.",
         .text = &choices->overstate},
        {"fifo", 0, NULL, "A baseline: submit a job only once the one before it has started.",
         .truth = &options->is_fifo},
        {"empty", 0, NULL, "Leave out the cluster's Deployments and StatefulSets too.",
         .truth = &options->drops_services},
        {"vendor", 0, VENDOR_CHOICES, "Whose GPUs the jobs ask for. Default: the commoner.",
         .choice = &choices->vendor},
        {"jobs", 0, NULL, "List every job too.", .truth = &choices->lists_jobs},
        {"preemption", 0, "off|on", "Whether a job may evict others. Default: on.",
         .choice = &choices->preempts},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    SCOPED(snapshot_free) struct snapshot snapshot = {.depth = NEEDED_BY_SOME};
    struct policy_options policy;
    struct replay_options options = {.describe = message_put_decision};
    struct choices choices;
    const struct flag flags[] = {
        {.more = replay_flags(arena, &choices, &options)},
        {.more = snapshot_flags(arena, &snapshot, true)},
        {.more = policy_flags(arena, &policy)},
        {.more = reservation_flags(arena, &options.control)},
        {0},
    };
    struct trace trace;
    if (flags_parse(invocation, flags, 0, err) < 0 ||
        load_trace(arena, choices.trace, choices.overstate, &trace, err) < 0 ||
        snapshot_load(&snapshot, err) < 0)
        return -1;
    options.control.engine = policy_settings(arena, &policy, "berth");
    if (options.control.engine.scheduler_names.count == 0)
        return error_set(err, "--scheduler-name needs a name");
    options.control.preemption = choices.preempts ? PREEMPT_ON : PREEMPT_OFF;
    options.vendor =
        choices.vendor < 0 ? commonest_vendor(snapshot.cluster) : (enum vendor)choices.vendor;
    options.now_ms = snapshot.now_ms;

    struct replay replay = replay_run(arena, snapshot.cluster, &trace, options);
    struct summary summary = replay_summarise(arena, &replay);
    (snapshot.output == OUTPUT_JSON ? simulate_print_json
                                    : simulate_print_text)(&replay, &summary, choices.lists_jobs);
    return summary.all.never_ran > 0 ? EXIT_FINDINGS : EXIT_ALL_WELL;
}

const struct command COMMAND_SIMULATE = {
    .name = "simulate",
    .operands = "",
    .summary = "Replay a trace of jobs, and report utilisation and waits",
    .description =
        "Runs the scheduler through a trace on a simulated clock, with the nodes and queues of a\n"
        "cluster, and writes nothing. Of the cluster's pods, only those of DaemonSets,\n"
        "Deployments and StatefulSets stay. Exits with 1 if any job can never run.",
    .example = "berth simulate --trace jobs.csv --live -f new-queues.yaml",
    .run = run,
};
