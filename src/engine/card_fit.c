#include "engine/card_fit.h"

#include <stdio.h>

/* By substring, so "A10" takes in an A100 too. */
static bool model_is_among(const struct card *card, struct texts patterns)
{
    if (patterns.count == 0)
        return false;

    const char *brand = VENDORS[card->vendor].brand, *model = symbol_text(card->model);
    char branded[256];
    snprintf(branded, sizeof(branded), "%s-%s", brand, model);
    FOR_EACH (pattern, patterns)
        if (strcasestr(text_starts_with(model, brand) ? model : branded, *pattern))
            return true;
    return false;
}

static enum reason check_names(const struct card *card, const struct card_rules *rules)
{
    const char *mode = card->mode ? card->mode->text : "hami-core";
    if ((rules->models.count > 0 && !model_is_among(card, rules->models)) ||
        model_is_among(card, rules->banned_models) || (rules->modes && !strstr(rules->modes, mode)))
        return REASON_CARD_MODEL;
    if ((rules->uuids.count > 0 && !texts_contain(rules->uuids, card->uuid->text)) ||
        texts_contain(rules->banned_uuids, card->uuid->text))
        return REASON_CARD_UUID;
    return symbol_is(card->mode, "mig") ? REASON_CARD_MIG : REASON_NONE;
}

bool card_rules_name_cards(const struct card_rules *rules)
{
    return rules->models.count || rules->banned_models.count || rules->uuids.count ||
           rules->banned_uuids.count || rules->modes;
}

enum reason card_check_suits(const struct card *card, const struct card_rules *rules)
{
    if (!card->healthy)
        return REASON_CARD_UNHEALTHY;
    if (card->cordoned)
        return REASON_CARD_CORDONED;
    return card->mode || card_rules_name_cards(rules) ? check_names(card, rules) : REASON_NONE;
}

enum reason card_check_room(const struct card *card, struct card_load load,
                            const struct gpu_ask *ask, bool idle_only)
{
    bool exclusive = ask->cores == WHOLE_CARD_CORES && card->cores == WHOLE_CARD_CORES;
    if (load.holders > 0 && (idle_only || (exclusive && gpu_ask_is_whole(ask))))
        return REASON_CARD_COUNT;
    if (load.holders >= card->slots)
        return REASON_CARD_SLOTS;
    if (load.memory_mib + gpu_ask_memory_mib(ask, card) > card->memory_mib)
        return REASON_CARD_MEMORY;

    /* A share of no cores still needs some to run on. */
    if (load.cores + ask->cores > card->cores || (load.holders > 0 && exclusive) ||
        (card->cores > 0 && load.cores >= card->cores))
        return REASON_CARD_CORES;
    return REASON_NONE;
}
