/* What each kind of node can do for a pod's GPUs. The count has passed the resource filter. */
#include "engine/card_fit.h"
#include "engine/cards.h"
#include "engine/filter.h"

static const void *prepare(struct query *query)
{
    return query->shape->gpus.asks.count > 0 ? &query->shape->gpus : NULL;
}

static bool picks_cards(const struct card_rules *rules, const struct gpu_ask *ask)
{
    return card_rules_name_cards(rules) || (rules->one_numa_node && ask->count > 1);
}

static enum reason check_mode(const struct query *query, const struct gpu_ask *ask,
                              const struct inventory *inventory)
{
    if (inventory->is_closed)
        return REASON_AGENT_STOPPED;
    if (inventory->refuses_shares[ask->vendor] && !gpu_ask_is_whole(ask))
        return REASON_NO_SHARES;
    switch (inventory->modes[ask->vendor]) {
    case GPUS_COUNTED:
        if (!gpu_ask_is_whole(ask))
            return REASON_NO_SHARES;
        return picks_cards(&query->shape->gpus.rules[ask->vendor], ask) ? REASON_CARDS_UNKNOWN
                                                                        : REASON_NONE;
    case GPUS_UNDER_HAMI:
        return query->settings->live ? REASON_UNDER_HAMI : REASON_NONE;
    case GPUS_UNREADABLE:
        return REASON_INVENTORY_UNREADABLE;
    case GPUS_BY_CARD:
        break;
    }
    return REASON_NONE;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    const struct gpu_request *request = prepared;
    FOR_EACH (ask, request->asks) {
        if (host->node->allocatable.fixed[RESOURCE_GPU + ask->vendor] == 0)
            return; /* the resource filter has said all that there is to say */
        enum reason reason = check_mode(query, ask, &host->node->inventory);
        if (reason) {
            refuse_for_good(judgement, (struct refusal){.reason = reason});
            return;
        }
    }
    cards_fit(query, host, judgement, NULL);
}

const struct filter FILTER_GPUS = {prepare, check, .by_shape = true};
