/* The turns that a replay spares change none of its results. */
#include <inttypes.h>

#include "control/replay/replay.h"
#include "objects.h"
#include "unit.h"

enum {
    JOBS = 80
};

static const char *const QUEUE_FILES[] = {
    NULL,
    "[{name: a, resources: {max: {nvidia.com/gpu: 6}}}, {name: b}, {name: c, maxapplications: 2}]",
    "[{name: a, resources: {guaranteed: {nvidia.com/gpu: 6}}}, {name: c},"
    " {name: b, resources: {guaranteed: {nvidia.com/gpu: 4}, max: {nvidia.com/gpu: 8}}}]",
    "[{name: a, properties: {application.sort.policy: fair}}, {name: b}, {name: c}]",
};

static struct trace random_trace(struct arena *arena, struct dice *dice)
{
    static const int64_t sizes[] = {500, 1000, 1000, 1000, 1000, 2000, 2000, 4000, 6000, 8000};
    bool has_priorities = one_in(dice, 3);
    int64_t arrival_ms = 0;
    struct trace trace = {0};
    SPAN_ALLOC(arena, trace.jobs, JOBS);
    for (size_t i = 0; i < JOBS; i++) {
        struct trace_job *job = &trace.jobs.items[i];
        *job = (struct trace_job){i + 1, "", "", .arrival_ms = arrival_ms};
        job->queue = WORDS("a", "a", "b", "c")[roll(dice, 4)];
        job->run_ms = (1 + roll(dice, one_in(dice, 3) ? 900 : 100)) * INT64_C(1000);
        job->declared_ms = job->run_ms * (one_in(dice, 12) ? 0 : 1 + roll(dice, 2));
        job->gpus_milli = sizes[roll(dice, COUNT_OF(sizes))];
        job->priority = has_priorities && one_in(dice, 6);
        arrival_ms += roll(dice, 20) * INT64_C(1000);
    }
    return trace;
}

static void describe(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                     const struct decision *decision)
{
    (void)cluster, (void)decision;
    buffer_puts(out, pod->meta.key);
}

static struct replay play(struct arena *arena, const struct trace *trace, const char *queues,
                          struct replay_options options)
{
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    for (const char *const *name = WORDS("n0", "n1", "n2", "n3"); *name; name++) {
        AUTO_FREE char *node = node_text(*name, 4);
        put_text(cluster, "%s", node);
    }
    if (queues)
        put_text(cluster,
                 "{'apiVersion':'v1','kind':'ConfigMap','metadata':{'name':'berth-config'},'data':"
                 "{'queues.yaml':'partitions: [{name: default, queues: [{name: root, "
                 "submitacl: nobody, queues: %s}]}]'}}",
                 queues);
    return replay_run(arena, cluster, trace, options);
}

static void compare(struct dice *dice)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct trace trace = random_trace(&arena, dice);
    const char *queues = QUEUE_FILES[roll(dice, COUNT_OF(QUEUE_FILES))];
    struct replay_options options = {
        .control = {.engine.scheduler_names = {(const char *[]){"berth"}, 1},
                    .reserve_after_ms = USUAL_RESERVE_AFTER_MS,
                    .gang_deadline_ms = USUAL_GANG_DEADLINE_MS},
        .describe = describe};
    options.control.preemption = one_in(dice, 4) ? PREEMPT_OFF : PREEMPT_ON;
    options.control.reserves = !one_in(dice, 4);

    struct replay quick = play(&arena, &trace, queues, options);
    options.takes_every_turn = true;
    struct replay full = play(&arena, &trace, queues, options);
    bool may_differ = options.control.reserves && text_mentions(queues, "max"); /* see peers.h */
    for (size_t i = 0; i < JOBS; i++) {
        const struct fate *a = &quick.fates.items[i], *b = &full.fates.items[i];
        check((!a->obstacle && !b->obstacle) || b->job->gpus_milli > 6000, "job %zu never ran",
              i + 1);
        check(may_differ || (a->start_ms == b->start_ms && a->evictions == b->evictions),
              "job %zu started at %" PRId64 ", not %" PRId64 ", under %s", i + 1, a->start_ms,
              b->start_ms, text_or(queues, "no file"));
    }
}

static void spared_turns_change_nothing(void **state)
{
    (void)state;
    run_seeds(40, compare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(spared_turns_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
