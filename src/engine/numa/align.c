/* The filter for kubelets that fail a pod which they cannot align, and the score for those that
 * only try. */
#include "engine/filter.h"
#include "engine/numa/cards.h"
#include "engine/numa/numa.h"
#include "engine/numa/roll.h"
#include "engine/score.h"

struct hearing {
    const struct query *query;
    const struct host *host;
    const struct zone_view *view;
    const struct zone_needs *needs;
    struct judgement *judgement;
};

static const void *prepare(struct query *query)
{
    const struct cluster *cluster = query->cluster;
    if (query->shape->pins.count == 0 || cluster->states[KIND_TOPOLOGY] == STATE_ABSENT ||
        !query_needs(query, KIND_TOPOLOGY) || cluster->objects[KIND_TOPOLOGY].count == 0)
        return NULL;
    return query->zones = zone_views_of(query);
}

static bool fits_stock(const struct hearing *hearing, const struct zone_stock *stock)
{
    return admission_is_certain(
        &(struct admission){hearing->view->topology, hearing->needs, stock, .rivals = NULL});
}

/* Nobody is evicted for what the next report will settle. */
static void await_news(const struct hearing *hearing)
{
    refuse_for_good(hearing->judgement, (struct refusal){.reason = REASON_ZONES_LAG});
}

/* The arithmetic is in the details already, from `first` on. */
static void refuse_room(const struct hearing *hearing, size_t first)
{
    const struct zone_view *view = hearing->view;
    struct judgement *judgement = hearing->judgement;
    if (view->expects_news && fits_stock(hearing, &view->forecast)) {
        await_news(hearing);
        return;
    }

    struct zone_stock empty = zone_stock_when_empty(view->topology);
    judgement->verdict.reasons |= reason_bit(misalignment(view->topology));
    judgement->verdict.hopeless |= !fits_stock(hearing, &empty);
    if (judgement->details && judgement->details->count == first)
        refuse(judgement, (struct refusal){.reason = misalignment(view->topology)});
}

/* Whether the pod, if it is admitted first, could take the only zone that `other` was sure of. */
static bool endangers(const struct hearing *hearing, const struct resident *other)
{
    const struct zone_view *view = hearing->view;
    AUTO_VEC struct zone_needs needs = needs_of(view->topology, other->pod->shape);
    SCOPED(rivals_free) struct rivals rivals = {0};
    FOR_EACH (resident, view->uncounted)
        if (resident != other)
            rivals_add(&rivals, view->topology, resident->pod->shape);

    struct admission admission = {view->topology, &needs, &view->stock, &rivals,
                                  .unplaced = &view->unplaced};
    if (!admission_is_certain(&admission))
        return false;
    rivals_add(&rivals, view->topology, hearing->query->shape);
    return !admission_is_certain(&admission);
}

static bool check_others(const struct hearing *hearing)
{
    const struct shape *cleared = hearing->query->shape;
    FOR_EACH (other, hearing->view->uncounted) {
        if (!resident_awaits_admission(other) || other->pod->shape == cleared)
            continue;
        cleared = other->pod->shape;
        if (!endangers(hearing, other))
            continue;

        if (hearing->view->expects_news)
            await_news(hearing);
        else
            refuse(hearing->judgement,
                   (struct refusal){misalignment(hearing->view->topology),
                                    .blocker = &other->pod->meta, .zone.misfit = MISFIT_RIVAL});
        return false;
    }
    return true;
}

/* A gang cannot wait for news of its own members, nor can a plan: they go by the forecast. */
static void check_cards(const struct hearing *hearing, bool has_choices)
{
    const struct query *query = hearing->query;
    struct card_plan plan;
    if (!card_plan_make(query, hearing->host, hearing->view, hearing->needs, &plan))
        return;

    if (!card_plan_fits(query, hearing->host, &plan, &(struct card_choice){0})) {
        if (cards_fit(query, hearing->host, &(struct judgement){0}, NULL))
            refuse(hearing->judgement,
                   (struct refusal){misalignment(hearing->view->topology),
                                    .zone = {plan.is_bound ? MISFIT_CARDS : MISFIT_CARDS_APART,
                                             plan.container, .id = plan.numa}});
    } else if (plan.is_bound && has_choices && hearing->view->expects_news &&
               query->settings->live && !query->pod->membership->gang) {
        await_news(hearing);
    }
}

static void hear(const struct hearing *hearing)
{
    const struct zone_view *view = hearing->view;
    struct refusals *details = hearing->judgement->details;
    size_t first = details ? details->count : 0;
    struct admission admission = {view->topology, hearing->needs,  &view->stock,
                                  &view->rivals,  &view->unplaced, .details = details};
    if (!admission_is_certain(&admission))
        refuse_room(hearing, first);
    else if (check_others(hearing))
        check_cards(hearing, admission.has_choices);
}

static void judge(const struct query *query, const struct host *host, const struct zone_view *view,
                  struct judgement *judgement)
{
    if (view->topology->policy == ALIGN_UNKNOWN) {
        refuse_for_good(
            judgement, (struct refusal){REASON_ZONES_UNREADABLE, .blocker = &view->topology->meta});
        return;
    }

    /* What the whole node lacks needs no telling zone by zone. */
    AUTO_VEC struct zone_needs needs = needs_of(view->topology, query->shape);
    if (needs.count > 0 && !judgement->verdict.lacking)
        hear(&(struct hearing){query, host, view, &needs, judgement});
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)prepared;
    struct zone_view *view = zone_view_of(query->zones, query, host);
    if (!view || !topology_is_strict(view->topology))
        return;
    if (judgement->details) {
        judge(query, host, view, judgement);
        return;
    }

    bool is_of_gang = query->pod->membership->gang != NULL;
    if (view->last.shape_serial != query->shape->serial || view->last.is_of_gang != is_of_gang) {
        struct judgement fresh = {0};
        judge(query, host, view, &fresh);
        view->last.shape_serial = query->shape->serial;
        view->last.is_of_gang = is_of_gang;
        view->last.verdict = fresh.verdict;
    }
    judgement->verdict.reasons |= view->last.verdict.reasons;
    judgement->verdict.hopeless |= view->last.verdict.hopeless;
}

const struct filter FILTER_ALIGNMENT = {prepare, check, .by_shape = false};

static const void *prepare_score(struct query *query)
{
    return query->zones;
}

/* A node that tells nothing is not marked down. */
static int64_t rate(const struct query *query, const void *prepared, const struct host *host)
{
    (void)prepared;
    const struct zone_view *view = zone_view_of(query->zones, query, host);
    if (!view || topology_is_strict(view->topology))
        return 1;

    AUTO_VEC struct zone_needs needs = needs_of(view->topology, query->shape);
    struct card_plan plan;
    return fits_stock(&(struct hearing){.view = view, .needs = &needs}, &view->forecast) &&
           (!card_plan_make(query, host, view, &needs, &plan) ||
            card_plan_fits(query, host, &plan, &(struct card_choice){0}));
}

const struct score SCORE_ALIGNMENT = {prepare_score, rate, TIER_ALIGNMENT, .weight = 1,
                                      .ceiling = score_ceiling_one};

int64_t numa_due_ms(const struct query *query)
{
    int64_t due_ms = 0;
    for (size_t i = 0; query->zones && i < query->cluster->nodes.count; i++) {
        const struct zone_view *view =
            zone_view_of(query->zones, query, query->cluster->nodes.items[i]);
        if (view && view->changes_ms && (!due_ms || view->changes_ms < due_ms))
            due_ms = view->changes_ms;
    }
    return due_ms;
}
