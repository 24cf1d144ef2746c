#include "world.h"

enum {
    /* Longer than an order to evict is counted against a budget. */
    MOST_OVERLOOKED_MS = 20 * SECOND_MS
};

void audit_promises(struct world *world)
{
    FOR_EACH (hold, world->cluster->promised) {
        struct task *task = member_of(world, (*hold)->pod)->task;
        if ((*hold)->node_name && !task->promised_ms)
            task->promised_ms = (*hold)->needed_ms;
    }
    FOR_EACH (task, world->live)
        check(!(*task)->promised_ms || world->now_ms < (*task)->promised_ms ||
                  (*task)->members[0].started_ms || (*task)->has_run,
              "j%d has not started when it was promised to", (*task)->number);
}

void audit_books(struct world *world)
{
    AUTO_FREE char *kept = describe_cluster(world->cluster);
    queue_books_close(&world->cluster->books);
    AUTO_FREE char *fresh = describe_cluster(world->cluster);
    check(text_equal(kept, fresh), "fresh books show\n%s\nbut those kept show\n%s", fresh, kept);
}

static void audit_member(struct world *world, struct member *member)
{
    AUTO_FREE char *key = member_key(member);
    const struct decision *decision =
        engine_decide_job(world->second_opinion, cluster_get(world->cluster, KIND_POD, key),
                          &(struct preemption_terms){world->now_ms, &(struct map){0}}, false);
    check(!decision->placement.host, "%s fits, but was not woken", key);

    if (world->evictions_per_minute)
        return;
    if (decision->preemption.evictions == 0 || world->evicted_ms >= member->overlooked_ms)
        member->overlooked_ms = decision->preemption.evictions ? world->now_ms : 0;
    check(!member->overlooked_ms || world->now_ms < member->overlooked_ms + MOST_OVERLOOKED_MS,
          "%s could evict, but was not woken", key);
}

void audit_waiting(struct world *world)
{
    if (control_count(world->control).backing_off > 0)
        return;

    engine_set_time(world->second_opinion, world->now_ms);
    FOR_EACH (task, world->live) {
        FOR_EACH_MEMBER (member, *task) {
            if (member->phase == PHASE_PENDING && !laws_may_be_partial(world, *task)) {
                audit_member(world, member);
                break;
            }
        }
    }
}
