#include "cli/simulate_output.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/terminal.h"

enum {
    MOST_OBSTACLES_SHOWN = 10
};

static double gpu_hours(wide gpu_time)
{
    return (double)gpu_time / 1000 / 3600 / 1000;
}

static double percent_held(const struct replay *replay, struct period period)
{
    wide capacity = (wide)replay->cards * 1000 * period.length_ms;
    return capacity ? 100 * (double)period.held / (double)capacity : 0;
}

static double percent_idle(const struct replay *replay, struct period period)
{
    return period.length_ms ? 100 - percent_held(replay, period) : 0;
}

/* Jobs that all arrive at once leave no time between the first and the last. */
static struct period window_of(const struct replay *replay)
{
    return replay->arrivals.length_ms ? replay->arrivals : replay->whole;
}

static void write_decimal(struct json_writer *json, const char *key, double value)
{
    char text[64];
    snprintf(text, sizeof(text), "%.3f", value);
    json_tree(json, key, &(struct tree){.type = TREE_NUMBER, .text = text});
}

static void write_seconds(struct json_writer *json, const char *key, int64_t time_ms)
{
    write_decimal(json, key, (double)time_ms / 1000);
}

static void write_figures(struct json_writer *json, const char *key,
                          const struct job_figures *figures)
{
    json_begin_object(json, key);
    json_string(json, "name", figures->name);
    json_int(json, "jobs", figures->jobs);
    json_int(json, "neverRan", figures->never_ran);
    write_decimal(json, "gpuHours", gpu_hours(figures->work));
    json_int(json, "evictions", figures->evictions);
    write_decimal(json, "lostGpuHours", gpu_hours(figures->lost));
    json_begin_object(json, "waitSeconds");
    write_seconds(json, "mean", figures->mean_ms);
    write_seconds(json, "median", figures->median_ms);
    write_seconds(json, "p95", figures->p95_ms);
    write_seconds(json, "max", figures->longest_ms);
    json_end_object(json);
    json_end_object(json);
}

static void write_breakdown(struct json_writer *json, const char *key, struct breakdown breakdown)
{
    json_begin_array(json, key);
    FOR_EACH (figures, breakdown)
        write_figures(json, NULL, figures);
    json_end_array(json);
}

static void write_fate(struct json_writer *json, const struct fate *fate)
{
    json_begin_object(json, NULL);
    json_int(json, "line", (int64_t)fate->job->line);
    json_string(json, "name", fate->job->name);
    json_string(json, "queue", fate->job->queue);
    write_decimal(json, "gpus", (double)fate->job->gpus_milli / 1000);
    write_seconds(json, "arrival", fate->job->arrival_ms);
    if (fate->obstacle) {
        json_string(json, "message", fate->obstacle);
    } else {
        write_seconds(json, "start", fate->start_ms);
        write_seconds(json, "end", fate->end_ms);
        write_seconds(json, "wait", fate->waited_ms);
        json_int(json, "evictions", fate->evictions);
    }
    json_end_object(json);
}

static void write_fates(struct json_writer *json, const char *key, const struct replay *replay,
                        bool ran)
{
    json_begin_array(json, key);
    FOR_EACH (fate, replay->fates)
        if (!fate->obstacle == ran)
            write_fate(json, fate);
    json_end_array(json);
}

static void write_kept(struct json_writer *json, const struct replay *replay)
{
    json_begin_object(json, "existingPods");
    json_int(json, "kept", (int64_t)replay->pods_kept);
    write_decimal(json, "gpus", (double)replay->kept_milli / 1000);
    json_int(json, "leftOut", (int64_t)replay->pods_dropped);
    json_int(json, "evicted", (int64_t)replay->pods_evicted);
    json_end_object(json);
}

void simulate_print_json(const struct replay *replay, const struct summary *summary,
                         bool lists_jobs)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out, .indented = true};
    json_begin_object(&json, NULL);
    json_int(&json, "gpus", replay->cards);
    write_kept(&json, replay);
    write_decimal(&json, "utilisationPercent", percent_held(replay, window_of(replay)));
    write_seconds(&json, "windowSeconds", window_of(replay).length_ms);
    write_decimal(&json, "idleWhileWaitingPercent", percent_idle(replay, replay->waiting));
    write_seconds(&json, "waitingSeconds", replay->waiting.length_ms);
    write_seconds(&json, "makespanSeconds", replay->whole.length_ms);
    json_int(&json, "cutShort", summary->cut_short);
    write_figures(&json, "all", &summary->all);
    write_breakdown(&json, "queues", summary->queues);
    write_breakdown(&json, "sizes", summary->sizes);
    write_fates(&json, "neverRan", replay, false);
    if (lists_jobs)
        write_fates(&json, "jobs", replay, true);
    json_end_object(&json);
    puts(out.bytes);
}

struct duration_text {
    char text[32];
};

/* In its two largest units: 45s, 3m20s, 2h05m, 4d07h. */
static struct duration_text duration(int64_t time_ms)
{
    static const struct {
        int64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};

    struct duration_text out;
    int64_t seconds = (time_ms + 500) / 1000;
    snprintf(out.text, sizeof(out.text), "%" PRId64 "s", seconds);
    for (size_t i = COUNT_OF(units) - 1; i-- > 0 && seconds >= units[i].seconds;)
        snprintf(out.text, sizeof(out.text), "%" PRId64 "%c%02d%c", seconds / units[i].seconds,
                 units[i].letter, (int)(seconds % units[i].seconds / units[i + 1].seconds),
                 units[i + 1].letter);
    return out;
}

static void print_breakdown(const char *heading, struct breakdown breakdown)
{
    SCOPED(table_free)
    struct table table = table_begin(
        WORDS(heading, "JOBS", "GPU-HOURS", "MEAN WAIT", "MEDIAN", "P95", "LONGEST", "EVICTIONS"));
    FOR_EACH (figures, breakdown) {
        const int64_t waits_ms[] = {figures->mean_ms, figures->median_ms, figures->p95_ms,
                                    figures->longest_ms};
        table_cell(&table, "%s", figures->name);
        table_cell(&table, "%" PRId64, figures->jobs);
        table_cell(&table, "%.1f", gpu_hours(figures->work));
        for (size_t i = 0; i < COUNT_OF(waits_ms); i++)
            table_cell(&table, "%s", figures->jobs ? duration(waits_ms[i]).text : "-");
        table_cell(&table, "%" PRId64, figures->evictions);
    }
    table_print(&table);
    putchar('\n');
}

static void print_jobs(const struct replay *replay)
{
    SCOPED(table_free)
    struct table table = table_begin(
        WORDS("LINE", "NAME", "QUEUE", "GPUS", "ARRIVAL", "START", "END", "WAIT", "EVICTIONS"));
    FOR_EACH (fate, replay->fates) {
        const int64_t times_ms[] = {fate->start_ms, fate->end_ms, fate->waited_ms};
        table_cell(&table, "%zu", fate->job->line);
        table_cell(&table, "%s", text_or(fate->job->name, "-"));
        table_cell(&table, "%s", fate->job->queue);
        table_cell(&table, "%g", (double)fate->job->gpus_milli / 1000);
        table_cell(&table, "%s", duration(fate->job->arrival_ms).text);
        for (size_t i = 0; i < COUNT_OF(times_ms); i++)
            table_cell(&table, "%s", fate->obstacle ? "-" : duration(times_ms[i]).text);
        table_cell(&table, "%" PRId64, fate->evictions);
    }
    table_print(&table);
    putchar('\n');
}

/* Jobs that ask for the same share their obstacle's text, and are shown as one. */
static void print_obstacle(const struct replay *replay, const struct fate *first)
{
    int64_t others = -1;
    FOR_EACH (fate, replay->fates)
        others += fate->obstacle == first->obstacle;

    SCOPED(buffer_free) struct buffer line = {0};
    const struct trace_job *job = first->job;
    buffer_printf(&line, "line %zu (%s%s%g GPU%s in %s)", job->line, job->name,
                  *job->name ? ", " : "", (double)job->gpus_milli / 1000,
                  job->gpus_milli == 1000 ? "" : "s", job->queue);
    if (others > 0)
        buffer_printf(&line, " and %" PRId64 " more like it", others);
    terminal_line("  %s", line.bytes);
    terminal_paragraph("    ", first->obstacle);
}

static void print_obstacles(const struct replay *replay)
{
    const char *shown[MOST_OBSTACLES_SHOWN];
    size_t count = 0, left_out = 0;
    puts("Can never run:");
    FOR_EACH (fate, replay->fates) {
        bool is_new = fate->obstacle;
        for (size_t i = 0; is_new && i < count; i++)
            is_new = shown[i] != fate->obstacle;
        if (is_new && count < COUNT_OF(shown)) {
            shown[count++] = fate->obstacle;
            print_obstacle(replay, fate);
        } else {
            left_out += is_new;
        }
    }
    if (left_out > 0)
        printf("  and %zu more; -o json lists them all\n", left_out);
    putchar('\n');
}

static void print_use(const struct replay *replay, const struct job_figures *all)
{
    int64_t jobs = all->jobs + all->never_ran;
    printf("Ran %" PRId64 " of %" PRId64 " job%s on %" PRId64 " GPU%s in %s.\n", all->jobs, jobs,
           plural(jobs), replay->cards, plural(replay->cards),
           duration(replay->whole.length_ms).text);
    printf("Utilisation: %.1f%% over the %s from the first arrival to the last%s.\n",
           percent_held(replay, window_of(replay)), duration(window_of(replay).length_ms).text,
           replay->arrivals.length_ms ? "" : " end");
    if (replay->waiting.length_ms)
        printf("Jobs were waiting for %s, and meanwhile %.1f%% of the GPUs were idle.\n",
               duration(replay->waiting.length_ms).text, percent_idle(replay, replay->waiting));
    else
        puts("No job waited.");
}

static void print_losses(const struct replay *replay, const struct summary *summary)
{
    if (summary->all.evictions > 0)
        printf("%" PRId64 " eviction%s lost %.1f GPU-hours.\n", summary->all.evictions,
               plural(summary->all.evictions), gpu_hours(summary->all.lost));
    if (summary->cut_short > 0)
        printf("%" PRId64 " job%s outlasted the declared run time, and ended there.\n",
               summary->cut_short, plural(summary->cut_short));
    if (replay->pods_kept + replay->pods_dropped > 0)
        printf("Of the cluster's own pods: %zu kept, holding %g GPUs; %zu of those evicted; %zu "
               "left out.\n",
               replay->pods_kept, (double)replay->kept_milli / 1000, replay->pods_evicted,
               replay->pods_dropped);
}

void simulate_print_text(const struct replay *replay, const struct summary *summary,
                         bool lists_jobs)
{
    if (lists_jobs)
        print_jobs(replay);
    print_breakdown("QUEUE", summary->queues);
    print_breakdown("GPUS", summary->sizes);
    if (summary->all.never_ran > 0)
        print_obstacles(replay);
    print_use(replay, &summary->all);
    print_losses(replay, summary);
}
