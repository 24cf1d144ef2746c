#include "engine/preempt/rights.h"

#include "model/dra/charge.h"
#include "model/gang/roster.h"

#include <string.h>

enum {
    /* A pod still there this long after it should have gone is stuck, and not counted on to go. */
    OVERDUE_MS = 60 * 1000
};

static void weigh_guarantees(struct claimant *claimant, const struct holdings *asked)
{
    for (const struct queue *queue = claimant->queue; queue; queue = queue->parent) {
        if (queue->terms.preemption == PREEMPTION_POLICY_FENCE)
            claimant->fence_depth = GREATER(claimant->fence_depth, queue->depth);
        FOR_EACH (cap, queue->terms.guaranteed) {
            wide amount = holdings_milli(asked, cap);
            if (amount == 0)
                continue;
            int *bound = account_milli(&queue->account, cap) + amount > cap->milli
                             ? &claimant->owed_from
                             : &claimant->owed_until;
            *bound = GREATER(*bound, queue->depth);
        }
    }
}

struct claimant claimant_make(struct cluster *cluster, const struct engine_settings *settings,
                              const struct pod *pod, const struct holdings *asked, int64_t now_ms)
{
    struct claimant claimant = {cluster, settings, .pod = pod};
    if (!engine_queues(settings, pod) || !(claimant.queue = queue_books_seat(cluster, pod).queue))
        return claimant;

    weigh_guarantees(&claimant, asked);
    claimant.owed_from = GREATER(claimant.owed_from, claimant.fence_depth);
    claimant.reclaims_from_ms = (pod->meta.created_ms ? pod->meta.created_ms : now_ms) +
                                claimant.queue->terms.preemption_delay_ms - settings->foresight_ms;
    return claimant;
}

bool claimant_is_owed(const struct claimant *claimant, const struct queue *other)
{
    if (claimant->owed_from >= claimant->owed_until)
        return false;
    int depth = other ? queue_common_ancestor(claimant->queue, other)->depth : claimant->owed_from;
    return depth >= claimant->owed_from && depth < claimant->owed_until;
}

bool claimant_reclaims(const struct claimant *claimant, int64_t now_ms)
{
    return claimant_is_owed(claimant, NULL) && claimant->cluster->books.file->preempts &&
           now_ms >= claimant->reclaims_from_ms;
}

bool pod_is_leaving(const struct preemption_terms *terms, const struct pod *pod)
{
    const struct object *ordered = map_get(terms->ordered, pod->meta.key);
    return pod->meta.deleted_ms || (ordered && text_equal(ordered->uid, pod->meta.uid));
}

static bool may_touch(const struct claimant *claimant, const struct pod *pod)
{
    const struct engine_settings *settings = claimant->settings;
    symbol application = pod->membership->application;
    return !pod->tied_to_node &&
           (!application || application != claimant->pod->membership->application) &&
           (settings->evicts_any_scheduler ||
            pod->scheduler_name == claimant->pod->scheduler_name ||
            texts_contain(settings->scheduler_names, pod->scheduler_name->text));
}

static bool is_shielded(const struct claimant *claimant, const struct queue *queue)
{
    if (!queue)
        return claimant->fence_depth > 0;
    return queue->terms.preemption == PREEMPTION_POLICY_DISABLED ||
           queue_common_ancestor(claimant->queue, queue)->depth < claimant->fence_depth;
}

static bool add_victim(struct victims *victims, const struct claimant *claimant,
                       const struct preemption_terms *terms, const struct pod *pod,
                       bool reclaims_only)
{
    bool outranks = !reclaims_only && pod->priority < claimant->pod->priority;
    if (!outranks &&
        (pod->priority > claimant->pod->priority || !claimant_reclaims(claimant, terms->now_ms)))
        return false;

    const struct queue *queue =
        claimant->queue ? queue_of_resident(claimant->cluster, (struct resident){.pod = pod})
                        : NULL;
    bool leaving = pod_is_leaving(terms, pod);
    if (leaving ? pod->meta.deleted_ms && terms->now_ms > pod->meta.deleted_ms + OVERDUE_MS
                : !may_touch(claimant, pod) || is_shielded(claimant, queue) ||
                      !(outranks || (queue && claimant_is_owed(claimant, queue))))
        return false;
    VEC_PUSH(*victims, (struct victim){pod, .leaving = leaving});
    return true;
}

bool victims_add_unit(struct victims *victims, const struct claimant *claimant,
                      const struct preemption_terms *terms, const struct pod *pod,
                      bool reclaims_only)
{
    size_t before = victims->count;
    if (!add_victim(victims, claimant, terms, pod, reclaims_only))
        return false;
    if (!pod->membership->gang || victims->items[before].leaving)
        return true;

    SCOPED(arena_free) struct arena arena = {0};
    struct roster roster = roster_of(&arena, claimant->cluster, pod);
    if (roster.minimum <= 1)
        return true;

    bool whole = roster.binding.count == 0;
    FOR_EACH (mate, roster.bound)
        whole = whole && (*mate == pod || pod_is_leaving(terms, *mate) ||
                          add_victim(victims, claimant, terms, *mate, reclaims_only));
    victims->count = whole ? victims->count : before;
    return whole;
}

/* What one queue with a guarantee stands to lose. */
struct loss {
    const struct queue *queue;
    struct holdings taken;      /* by the victims */
    struct holdings correction; /* of its books, to what it holds before that */
};

struct losses {
    struct loss *items;
    size_t count, capacity;
};

static struct loss *loss_of(struct losses *losses, const struct queue *queue)
{
    FOR_EACH (loss, *losses)
        if (loss->queue == queue)
            return loss;
    VEC_PUSH(*losses, (struct loss){.queue = queue});
    return &losses->items[losses->count - 1];
}

/* A queue above both pods loses nothing: the room stays in it. */
static void note_loss(struct losses *losses, const struct claimant *claimant,
                      struct resident resident, bool is_victim)
{
    struct cluster *cluster = claimant->cluster;
    const struct queue *queue = queue_of_resident(cluster, resident);
    if (!queue)
        return;

    const struct pod *pod = resident.pod;
    struct footprint footprint =
        footprint_of_resident(cluster, member_host(cluster, pod), resident);
    bool is_counted = resident.hold || cluster_get(cluster, KIND_POD, pod->meta.key) == pod;
    const struct queue *shared = queue_common_ancestor(claimant->queue, queue);
    for (; queue != shared; queue = queue->parent) {
        if (queue->terms.guaranteed.count == 0)
            continue;
        struct loss *loss = loss_of(losses, queue);
        if (is_victim)
            holdings_add(&loss->taken, &footprint, 1);
        if (is_victim != is_counted)
            holdings_add(&loss->correction, &footprint, is_victim ? 1 : -1);
    }
}

/* The room that is kept for its members goes with a gang. */
static void note_kept_room(struct losses *losses, const struct claimant *claimant,
                           const struct index *members, symbol gang)
{
    INDEX_FOR_EACH (const struct pod, member, members, gang->text) {
        const struct hold *hold =
            member->node_name ? NULL : cluster_get(claimant->cluster, KIND_HOLD, member->meta.key);
        if (hold && hold->purpose == HOLD_GANG)
            note_loss(losses, claimant, (struct resident){hold->pod, hold}, true);
    }
}

/* The members of a gang are next to each other. */
static void note_victims(struct losses *losses, const struct claimant *claimant,
                         const struct victims *victims)
{
    symbol last_gang = NULL;
    FOR_EACH (victim, *victims) {
        if (victim->leaving)
            continue;
        note_loss(losses, claimant, (struct resident){.pod = victim->pod}, true);

        symbol gang = victim->pod->membership->gang;
        if (gang && gang != last_gang) {
            note_kept_room(losses, claimant, &claimant->cluster->gangs, gang);
            note_kept_room(losses, claimant, &claimant->cluster->stand_ins, gang);
        }
        last_gang = gang;
    }
}

/* It must stay at its guarantee of something that is taken, and may lose that of nothing. A queue
 * seldom uses all that it is guaranteed of CPU or memory, so being short there is no shield; being
 * short of cards is. */
static bool is_bearable(const struct loss *loss)
{
    bool touches = false, borrows = false;
    FOR_EACH (cap, loss->queue->terms.guaranteed) {
        wide taken = holdings_milli(&loss->taken, cap);
        wide before = holdings_milli(&loss->queue->account.stakes[STAKE_HELD], cap) +
                      holdings_milli(&loss->correction, cap);
        if (taken == 0)
            continue;
        touches = true;
        if (before - taken >= cap->milli)
            borrows = true;
        else if (before >= cap->milli || cap_is_of_cards(cap))
            return false;
    }
    return borrows || !touches;
}

bool victims_leave_guarantees(const struct victims *victims, const struct claimant *claimant,
                              const struct preemption_terms *terms)
{
    if (!claimant->queue || !claimant->cluster->books.has_guarantees)
        return true;

    AUTO_VEC struct losses losses = {0};
    note_victims(&losses, claimant, victims);
    MAP_FOR_EACH (const struct object, ordered, terms->ordered) {
        const struct pod *pod = cluster_get(claimant->cluster, KIND_POD, ordered->key);
        if (pod && pod_is_resident(pod) && !pod->meta.deleted_ms && pod_is_leaving(terms, pod))
            note_loss(&losses, claimant, (struct resident){.pod = pod}, false);
    }

    bool bearable = true;
    FOR_EACH (loss, losses) {
        bearable = bearable && is_bearable(loss);
        holdings_free(&loss->taken);
        holdings_free(&loss->correction);
    }
    return bearable;
}

static const struct object *presence_of(const struct victim *victim)
{
    return victim->hold ? &victim->hold->meta : &victim->pod->meta;
}

void victim_take_away(struct cluster *cluster, const struct victim *victim)
{
    assert(cluster->open_trials > 0); /* which keeps it alive */

    cluster_remove(cluster, presence_of(victim)->kind, victim->pod->meta.key);
}

void victim_put_back(struct cluster *cluster, const struct victim *victim)
{
    cluster_put(cluster, presence_of(victim));
}

int victim_compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct victim *)a)->pod->meta.key,
                  ((const struct victim *)b)->pod->meta.key);
}
