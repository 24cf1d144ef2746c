#include "engine/job/job.h"
#include "objects.h"
#include "unit.h"

static struct preemption preempt_after(int64_t effort)
{
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    struct engine_settings settings = {.scheduler_names = {(const char *[]){"berth"}, 1}};
    AUTO(engine_free) struct engine *engine = engine_new(cluster, settings);
    AUTO_FREE char *node = node_text("n", 1);
    AUTO_FREE char *low = pod_text("low", "l", "'nvidia.com/gpu':'1'", "'nodeName':'n'");
    AUTO_FREE char *high = pod_text("high", "h", "'nvidia.com/gpu':'1'", "'priority':9");
    put_text(cluster, "%s", node);
    put_text(cluster, "%s", low);

    SCOPED(job_close) struct job job = job_open(engine, put_text(cluster, "%s", high), true, false);
    job.pursuit.effort = effort;
    return job_place(&job, &(struct preemption_terms){.ordered = &(struct map){0}}).preemption;
}

static void a_job_that_has_spent_its_effort_evicts_nobody(void **state)
{
    (void)state;
    assert_int_equal(preempt_after(4000000).outcome, PREEMPTION_FOUND);
    struct preemption spent = preempt_after(6000000);
    assert_int_equal(spent.outcome, PREEMPTION_USELESS);
    assert_true(spent.was_given_up);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_that_has_spent_its_effort_evicts_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
