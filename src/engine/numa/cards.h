/* The kubelet picks a zone by the slots that it has free there, and knows nothing of the card that
 * berth grants. So the card has to follow the zone. */
#pragma once

#include "engine/cards.h"
#include "engine/numa/view.h"

struct card_plan {
    struct card_zones wanted;   /* the zones of the forecast */
    struct card_zones required; /* looser, where no card has anything to be near */
    bool is_bound;              /* some card must be near something else */
    symbol container;           /* the first that has cards, in container scope */
    int32_t numa;               /* the lowest of its zones */
};

/* False if the zones have no say in the pod's cards. */
bool card_plan_make(const struct query *query, const struct host *host,
                    const struct zone_view *view, const struct zone_needs *needs,
                    struct card_plan *ret);

bool card_plan_fits(const struct query *query, const struct host *host,
                    const struct card_plan *plan, struct card_choice *choice);
