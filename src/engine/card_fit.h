/* Whether one card can serve one container. The rules, and their order, are HAMi's. */
#pragma once

#include "engine/refusal.h"
#include "model/gpu/ledger.h"

/* Whether they ask for, or ban, any model, UUID or mode. */
bool card_rules_name_cards(const struct card_rules *rules);

/* What holds whatever is on the card: its health, model, UUID and mode. */
enum reason card_check_suits(const struct card *card, const struct card_rules *rules);

/* `load` is all that would run beside the container. */
enum reason card_check_room(const struct card *card, struct card_load load,
                            const struct gpu_ask *ask, bool idle_only);
