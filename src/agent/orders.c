#include "agent/state.h"
#include "base/log.h"
#include "model/gpu/hami.h"

/* NVIDIA's operator and its MIG manager say by labels when they need the cards to themselves. */
static const char *find_vendors_request(struct agent *agent, const struct tree *node)
{
    const char *upgrade = label_of(node, "nvidia.com/gpu-driver-upgrade-state");
    if (words_contain(WORDS("pod-deletion-required", "drain-required", "pod-restart-required"),
                      upgrade))
        return arena_printf(&agent->pass, "its upgrade is at %s", upgrade);
    if (words_contain(WORDS("pending", "rebooting"), label_of(node, "nvidia.com/mig.config.state")))
        return "the MIG layout is being changed";
    TREE_FOR_EACH (label, tree_at(node, "metadata.labels"))
        if (text_starts_with(label->key, "nvidia.com/gpu.deploy.") &&
            text_mentions(label->text, "paused-for"))
            return arena_printf(&agent->pass, "%s is %s", label->key, label->text);
    return NULL;
}

static void follow_release(struct supply *supply, const struct tree *node)
{
    struct agent *agent = supply->agent;
    const char *asked = annotation_of(node, RELEASE_ANNOTATION);
    supply->release = asked && !text_equal(asked, "false")
                          ? "the node has the annotation " RELEASE_ANNOTATION
                          : NULL;
    if (!supply->release && supply->backend->vendor == VENDOR_NVIDIA)
        supply->release = find_vendors_request(agent, node);

    /* Whether there is a request is worth a short wait, but the API server may be down. */
    bool may_open = node || !agent->publisher || agent_has_waited(agent);
    hardware_let_go(supply->hardware, supply->release || !may_open);
    supply->is_let_go |= supply->release != NULL;
}

/* Adds the cards that a list names. */
static void find_cards(struct agent *agent, const char *list, struct text_list *uuids)
{
    struct texts names = text_split(&agent->pass, text_or(list, ""), ',');
    FOR_EACH (name, names) {
        size_t before = uuids->count;
        FOR_EACH_SUPPLY (supply, agent) {
            const struct stock_card *card = stock_find(&supply->stock, *name);
            if (card)
                VEC_PUSH(*uuids, card->card.uuid);
        }
        if (uuids->count == before)
            VEC_PUSH(agent->unknown_cards, *name);
    }
}

/* Once only: an order that cannot be removed must not clear later quarantines too. */
static void follow_clearing(struct agent *agent, const char *order)
{
    AUTO_VEC struct text_list uuids = {0};
    if (text_equal(order, agent->cleared))
        return;
    free(MOVE(agent->cleared));
    find_cards(agent, order, &uuids);
    if (!order || agent->unknown_cards.count > 0)
        return;
    agent->cleared = xstrdup(order);
    FOR_EACH (uuid, uuids) {
        log_info("clearing a quarantine", "card", *uuid);
        health_clear(health_of(&agent->health, *uuid));
    }
}

void orders_follow(struct agent *agent)
{
    const struct tree *node = agent->publisher ? publisher_node(agent->publisher) : NULL;
    FOR_EACH_SUPPLY (supply, agent)
        follow_release(supply, node);
    agent->unknown_cards.count = 0;
    if (!node)
        return;

    AUTO_VEC struct text_list cordoned = {0};
    follow_clearing(agent, annotation_of(node, CLEAR_ANNOTATION));
    find_cards(agent, annotation_of(node, CORDON_ANNOTATION), &cordoned);
    find_cards(agent, annotation_of(node, HAMI_CORDON_ANNOTATION), &cordoned);
    FOR_EACH_SUPPLY (supply, agent)
        FOR_EACH (card, supply->stock.cards)
            card->health->is_cordoned = text_list_contains(&cordoned, card->card.uuid);
}
