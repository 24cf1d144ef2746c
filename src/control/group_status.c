/* Failed pods are not watched, so here a member that fails is one that has gone. */
#include "control/group_status.h"

#include "model/gang/roster.h"

struct census {
    int64_t members, running, succeeded;
    int64_t bound, leaving; /* of those that have a node and are not finished */
    int64_t undecided;      /* neither bound nor refused */
    const struct pod *oldest, *refused;
    bool has_strangers;
};

static const struct pod *older(const struct pod *known, const struct pod *pod)
{
    return known && pod_compare_age(known, pod) < 0 ? known : pod;
}

static void count_member(struct census *census, const struct cluster *cluster,
                         const struct pod *pod)
{
    census->members++;
    census->oldest = older(census->oldest, pod);
    census->running += pod->running;
    census->succeeded += pod->succeeded;
    census->bound += pod_is_resident(pod);
    census->leaving += pod_is_resident(pod) && pod->meta.deleted_ms;
    if (!pod_is_pending(pod))
        return;

    const struct hold *hold = cluster_get(cluster, KIND_HOLD, pod->meta.key);
    if (!pod->waiting->reason ||
        (hold && (hold->purpose == HOLD_BINDING || hold->purpose == HOLD_PREPARING)))
        census->undecided++;
    else
        census->refused = older(census->refused, pod);
}

static struct census take_census(const struct cluster *cluster, struct texts schedulers,
                                 const struct pod_group *group)
{
    struct census census = {0};
    INDEX_FOR_EACH (const struct pod, pod, &cluster->gangs, group->meta.key) {
        if (pod_group_of(cluster, pod) != group)
            continue;
        census.has_strangers |= !texts_contain(schedulers, pod->scheduler_name->text);
        count_member(&census, cluster, pod);
    }

    /* A success outlasts its pod while others run: it tells a later scheduler not to evict them. */
    if (census.bound > 0)
        census.succeeded = GREATER(census.succeeded, group->succeeded);
    return census;
}

static bool knows_queues(struct cluster *cluster)
{
    const struct queue_config *config = queue_books_read(cluster)->config;
    return cluster->states[KIND_OWN_QUEUES] == STATE_READY &&
           cluster->states[KIND_YUNIKORN_QUEUES] == STATE_READY &&
           cluster->states[KIND_NAMESPACE] == STATE_READY && !(config && config->meta.fault.text);
}

static bool exceeds_max(const struct queue *queue, struct caps least, struct queue_refusal *ret)
{
    for (; queue; queue = queue->parent) {
        FOR_EACH (max, queue->terms.max) {
            const struct cap *asked = caps_find(least, max->name);
            if (!asked || asked->milli <= max->milli)
                continue;
            *ret = (struct queue_refusal){queue->path, .resource = max->name, .asked = asked->milli,
                                          .max = max->milli};
            return true;
        }
    }
    return false;
}

static bool was_admitted(const struct pod_group *group)
{
    return group->phase && !symbol_is(group->phase, "Pending");
}

/* Only what no wait could cure holds a group back: its pods must exist to take a place in line. */
static bool is_held(struct cluster *cluster, const struct pod_group *group,
                    const struct census *census, struct queue_refusal *ret)
{
    if (was_admitted(group) || census->bound + census->succeeded > 0 || !knows_queues(cluster))
        return false;

    struct seat seat = census->oldest ? queue_books_seat(cluster, census->oldest)
                                      : queue_books_seat_group(cluster, group);
    if (!seat.choice.rejection || seat.choice.rejection == REJECTION_ACL)
        return exceeds_max(seat.queue, group->least, ret);
    *ret = (struct queue_refusal){seat.choice.path, .rejection = seat.choice.rejection};
    return true;
}

static enum group_verdict judge_members(const struct census *census, int64_t lack)
{
    if (census->members == 0)
        return GROUP_UNJUDGED;
    if (lack == 0)
        return GROUP_SCHEDULED;
    if (census->undecided >= lack || census->leaving > 0)
        return GROUP_UNCHANGED;
    int64_t unplaced = census->members - census->bound - census->succeeded;
    return unplaced < lack ? GROUP_LACKS_PODS : GROUP_LACKS_ROOM;
}

/* A job may be set to restart on Unknown, so a gang that is on its way never passes through it. */
static const char *volcano_phase(const struct pod_group *group, const struct census *census,
                                 enum group_verdict verdict)
{
    if (verdict == GROUP_HELD)
        return "Pending";
    if (census->succeeded > 0 && census->succeeded == census->members && census->bound == 0)
        return "Completed";
    if (verdict == GROUP_SCHEDULED && census->bound + census->succeeded > 0)
        return "Running";
    if (verdict == GROUP_UNCHANGED && was_admitted(group) && census->bound > 0)
        return group->phase->text;
    return census->running > 0 && verdict != GROUP_UNCHANGED ? "Unknown" : "Inqueue";
}

static void judge_volcano(struct cluster *cluster, const struct pod_group *group,
                          const struct census *census, struct group_status *status)
{
    if (census->members == 0 && symbol_is(group->phase, "Completed"))
        return;

    status->members = census->members;
    status->lack = GREATER(group->minimum - census->bound - census->succeeded, 0);
    status->obstacle = census->refused ? census->refused->waiting->message : NULL;
    status->verdict = is_held(cluster, group, census, &status->refusal)
                          ? GROUP_HELD
                          : judge_members(census, status->lack);
    status->phase = volcano_phase(group, census, status->verdict);
    if (text_equal(status->phase, "Completed"))
        status->verdict = GROUP_SCHEDULED;
}

/* Its own controller never leaves Finished or Failed, and older ones have phases of their own. */
static const char *plugins_phase(const struct pod_group *group, const struct census *census)
{
    if (group->phase &&
        !words_contain(WORDS("Pending", "Scheduling", "Running"), group->phase->text))
        return NULL;
    if (census->succeeded >= GREATER(group->minimum, 1))
        return "Finished";
    if (census->running + census->succeeded >= GREATER(group->minimum, 1))
        return "Running";
    return census->members >= GREATER(group->minimum, 1) ? "Scheduling" : "Pending";
}

struct group_status group_status_of(struct cluster *cluster,
                                    const struct control_settings *settings,
                                    const struct pod_group *group)
{
    struct census census = take_census(cluster, settings->engine.scheduler_names, group);
    if (census.has_strangers || (census.members == 0 && !settings->enqueues_groups) ||
        group->meta.fault.text || group->meta.deleted_ms)
        return (struct group_status){0};

    struct group_status status = {
        .running = census.running, .succeeded = census.succeeded, .oldest = census.oldest};
    if (group->meta.kind == KIND_VOLCANO_GROUP)
        judge_volcano(cluster, group, &census, &status);
    else
        status.phase = plugins_phase(group, &census);
    return status;
}
