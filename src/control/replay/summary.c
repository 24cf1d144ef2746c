#include "control/replay/summary.h"

#include "control/replay/workload.h"

static const struct {
    const char *name;
    int64_t most_milli;
} SIZES[] = {{"0", 0},      {"under 1", 999}, {"1", 1000},
             {"2-4", 4000}, {"5-8", 8000},    {"over 8", INT64_MAX}};

struct entry {
    const struct fate *fate;
    size_t rank; /* of its group, before the name */
    const char *group;
};

/* Within a group, by wait, and those that never ran last. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = COMPARE(a->rank, b->rank);
    order = order ? order : strcmp(a->group, b->group);
    order = order ? order : COMPARE(a->fate->obstacle != NULL, b->fate->obstacle != NULL);
    return order ? order : COMPARE(a->fate->waited_ms, b->fate->waited_ms);
}

static int64_t percentile_ms(const struct entry *entries, int64_t count, int64_t percent)
{
    return entries[(count * percent + 99) / 100 - 1].fate->waited_ms;
}

static struct job_figures sum_up(const struct entry *entries, size_t count)
{
    struct job_figures figures = {.name = entries->group};
    wide waited_ms = 0;
    for (size_t i = 0; i < count; i++) {
        const struct fate *fate = entries[i].fate;
        wide held_milli = workload_held_milli(fate->job);
        figures.evictions += fate->evictions;
        figures.lost += held_milli * fate->lost_ms;
        figures.never_ran += fate->obstacle != NULL;
        if (fate->obstacle)
            continue;
        figures.jobs++;
        figures.work += held_milli * workload_run_ms(fate->job);
        waited_ms += fate->waited_ms;
    }
    if (figures.jobs > 0) {
        figures.mean_ms = (int64_t)(waited_ms / figures.jobs);
        figures.median_ms = percentile_ms(entries, figures.jobs, 50);
        figures.p95_ms = percentile_ms(entries, figures.jobs, 95);
        figures.longest_ms = percentile_ms(entries, figures.jobs, 100);
    }
    return figures;
}

static struct breakdown break_down(struct arena *arena, const struct replay *replay,
                                   struct entry (*classify)(const struct fate *fate))
{
    AUTO_VEC VEC(struct entry) entries = {0};
    FOR_EACH (fate, replay->fates)
        VEC_PUSH(entries, classify(fate));
    SORT(entries, compare_entries);

    AUTO_VEC VEC(struct job_figures) groups = {0};
    for (size_t first = 0, end = 0; first < entries.count; first = end) {
        while (end < entries.count &&
               text_equal(entries.items[end].group, entries.items[first].group))
            end++;
        VEC_PUSH(groups, sum_up(entries.items + first, end - first));
    }
    struct breakdown breakdown;
    SPAN_COPY(arena, breakdown, groups);
    return breakdown;
}

static struct entry as_one(const struct fate *fate)
{
    return (struct entry){fate, .group = "all"};
}

static struct entry by_queue(const struct fate *fate)
{
    return (struct entry){fate, .group = fate->job->queue};
}

static struct entry by_size(const struct fate *fate)
{
    size_t rank = 0;
    while (rank + 1 < COUNT_OF(SIZES) && fate->job->gpus_milli > SIZES[rank].most_milli)
        rank++;
    return (struct entry){fate, rank, SIZES[rank].name};
}

struct summary replay_summarise(struct arena *arena, const struct replay *replay)
{
    struct summary summary = {.all = break_down(arena, replay, as_one).items[0],
                              .queues = break_down(arena, replay, by_queue),
                              .sizes = break_down(arena, replay, by_size)};
    FOR_EACH (fate, replay->fates)
        summary.cut_short += !fate->obstacle && workload_run_ms(fate->job) < fate->job->run_ms;
    return summary;
}
