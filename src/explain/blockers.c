#include "explain/blockers.h"

#include <inttypes.h>

#include "explain/makers.h"
#include "explain/message.h"
#include "explain/selection.h"
#include "model/quota/charge.h"

enum {
    MOST_HOLDERS = 3
};

struct holder {
    const struct pod *pod;
    int64_t amount;
};

struct holders {
    struct holder *items;
    size_t count, capacity;
};

static int compare_holders(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    return a->amount != b->amount ? COMPARE(b->amount, a->amount)
                                  : strcmp(a->pod->meta.key, b->pod->meta.key);
}

static const char *describe_holder(struct inquiry *inquiry, const struct holder *holder,
                                   const char *resource)
{
    const struct pod *pod = holder->pod;
    const char *amount = inquiry_amount(inquiry, resource, holder->amount);
    FOR_EACH (ask, pod->shape->gpus.asks)
        if (text_equal(VENDORS[ask->vendor].count, resource) && !gpu_ask_is_whole(ask))
            amount = inquiry_text(inquiry, "%d x %d%s, %d%% of cores", ask->count,
                                  ask->memory_mib ? ask->memory_mib : ask->memory_percent,
                                  ask->memory_mib ? " MiB" : "% of memory", ask->cores);
    return inquiry_text(inquiry, "%s (%s%s)", pod->meta.key, amount,
                        pod->meta.deleted_ms ? ", terminating" : "");
}

static struct text_list describe_largest_first(struct inquiry *inquiry, struct holders *holders,
                                               const char *resource)
{
    struct text_list names = {0};
    SORT(*holders, compare_holders);
    FOR_EACH (holder, *holders)
        VEC_PUSH(names, describe_holder(inquiry, holder, resource));
    return names;
}

/* They go first, since no list of pods shows them. */
static void add_unseen_holders(struct inquiry *inquiry, const struct host *host,
                               const char *resource, struct text_list *names)
{
    size_t added = 0;
    FOR_EACH (card, host->node->inventory.cards) {
        if (!text_equal(VENDORS[card->vendor].count, resource))
            continue;
        if (card->stray_mib > 0)
            VEC_INSERT(*names, added++,
                       inquiry_text(inquiry, "stray processes (%d MiB of card %d)", card->stray_mib,
                                    card->index));
        FOR_EACH (lingerer, card->lingerers)
            VEC_INSERT(*names, added++,
                       inquiry_text(inquiry, "%s (deleted, but still running on card %d)",
                                    lingerer->pod->text, card->index));
    }
}

const char *blockers_holders(struct inquiry *inquiry, const struct host *host, const char *resource)
{
    AUTO_VEC struct holders holders = {0};
    FOR_EACH (resident, host->residents) {
        int64_t amount = resources_named(&resident->pod->shape->resources, resource);
        if (amount > 0)
            VEC_PUSH(holders, (struct holder){resident->pod, amount});
    }
    AUTO_VEC struct text_list names = describe_largest_first(inquiry, &holders, resource);
    add_unseen_holders(inquiry, host, resource, &names);
    return text_list_join(&inquiry->arena, &names, MOST_HOLDERS);
}

static int64_t amount_under(const struct quota *quota, const char *key, struct gpu_amounts amounts)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++)
            if (text_equal(quota->keys[vendor][measure], key))
                return amounts.of[vendor][measure];
    return 0;
}

const char *blockers_quota(struct inquiry *inquiry, const struct pod *pod,
                           const struct refusal *refusal)
{
    const struct quota *quota = (const struct quota *)refusal->blocker;
    assert(quota);
    AUTO_VEC struct holders holders = {0};
    MAP_FOR_EACH (const struct host, host, &inquiry->cluster->hosts) {
        FOR_EACH (resident, host->residents) {
            if (!quota_covers(quota, resident->pod))
                continue;
            int64_t amount =
                amount_under(quota, refusal->subject,
                             charge_of(resident->pod, host, resident_allocation(resident)));
            if (amount > 0)
                VEC_PUSH(holders, (struct holder){resident->pod, amount});
        }
    }
    AUTO_VEC struct text_list names = describe_largest_first(inquiry, &holders, refusal->subject);
    SCOPED(buffer_free) struct buffer text = {0};
    message_put_refusal(&text, inquiry->cluster, pod, refusal);
    return inquiry_text(inquiry, "%s%s%s", text.bytes, names.count > 0 ? "; held by " : "",
                        text_list_join(&inquiry->arena, &names, MOST_HOLDERS));
}

const char *blockers_offers(struct inquiry *inquiry, const struct host *host)
{
    const struct resources *has = &host->node->allocatable;
    AUTO_VEC struct text_list names = {0};
    for (size_t i = 0; i < resources_count(has); i++)
        if (resources_at(has, i) > 0 && resource_is_accelerator(resources_name(has, i)))
            VEC_PUSH(names, inquiry_text(inquiry, "%s (%" PRId64 ")", resources_name(has, i),
                                         resources_at(has, i)));
    return text_list_join(&inquiry->arena, &names, 4);
}

const char *blockers_taint(struct inquiry *inquiry, const struct taint *taint)
{
    return inquiry_text(inquiry, "%s%s%s:%s", symbol_text(taint->key), taint->value ? "=" : "",
                        symbol_text(taint->value), taint_effect_name(taint->effect));
}

static const char *describe_absence(struct inquiry *inquiry, const struct host *host,
                                    const char *resource)
{
    const struct maker *maker = maker_of_resource(resource);
    const char *offers = blockers_offers(inquiry, host);
    if (resource_is_accelerator(resource) && *offers)
        return inquiry_text(inquiry, "; it has %s", offers);
    const char *sign = maker ? maker_sign_on(&inquiry->arena, maker, host->node) : NULL;
    return sign ? inquiry_text(inquiry, " despite its %s; `berth doctor` says why", sign) : "";
}

static const char *describe_shortfall(struct inquiry *inquiry, const struct host *host,
                                      const struct refusal *refusal)
{
    const char *name = refusal->subject, *asked = inquiry_amount(inquiry, name, refusal->asked);
    if (refusal->total == 0)
        return inquiry_text(inquiry, "%s: asked %s, but the node offers none%s", name, asked,
                            describe_absence(inquiry, host, name));
    bool holders_matter = refusal_is_of_room(refusal) && !text_equal(name, "pods");
    const char *holders = holders_matter ? blockers_holders(inquiry, host, name) : "";
    return inquiry_text(inquiry, "%s: asked %s, free %s of %s%s%s", name, asked,
                        inquiry_amount(inquiry, name, refusal->free),
                        inquiry_amount(inquiry, name, refusal->total), *holders ? "; held by " : "",
                        holders);
}

static void add_label_misses(struct inquiry *inquiry, const struct pod *pod,
                             const struct node *node, struct text_list *lines)
{
    struct label_misses misses = label_misses_find(&inquiry->arena, &pod->shape->affinity, node);
    FOR_EACH (miss, misses) {
        const struct label *near = miss->found ? miss->found : label_miss_other_key(miss, node);
        const char *has = near ? inquiry_text(inquiry, "has %s=%s", symbol_text(near->key),
                                              symbol_text(near->value))
                          : miss->by_name ? "is another"
                                          : "has no such label";
        text_list_add_once(
            lines, inquiry_text(inquiry, "%s wants %s; the node %s",
                                miss->term == IN_NODE_SELECTOR ? "nodeSelector" : "node affinity",
                                label_miss_wanted(&inquiry->arena, miss), has));
    }
    if (misses.count == 0)
        text_list_add_once(lines, "node affinity has only empty terms, which match no node");
}

/* In kube-scheduler's words, less its "node(s) ". */
static const char *describe_plainly(struct inquiry *inquiry, const struct pod *pod,
                                    const struct host *host, const struct refusal *refusal)
{
    SCOPED(buffer_free) struct buffer text = {0};
    message_put_refusal(&text, inquiry->cluster, pod, refusal);
    bool of_cards =
        refusal->reason >= REASON_HOLDERS_UNKNOWN && refusal->reason <= REASON_CARD_NUMA;
    if (of_cards && refusal_is_of_room(refusal)) {
        const char *resource = VENDORS[pod->shape->gpus.asks.items[0].vendor].count;
        buffer_printf(
            &text, "; held by %s",
            text_or(blockers_holders(inquiry, host, resource), "the pod's own containers"));
    }
    size_t skipped = text_starts_with(text.bytes, "node(s) ") ? strlen("node(s) ") : 0;
    return arena_strdup(&inquiry->arena, text.bytes + skipped);
}

static const char *describe_models(struct inquiry *inquiry, const struct pod *pod,
                                   const struct host *host)
{
    AUTO_VEC struct text_list wanted = {0}, present = {0};
    FOR_EACH (ask, pod->shape->gpus.asks) {
        const struct card_rules *rules = &pod->shape->gpus.rules[ask->vendor];
        FOR_EACH (model, rules->models)
            text_list_add_once(&wanted, *model);
        FOR_EACH (model, rules->banned_models)
            text_list_add_once(&wanted, inquiry_text(inquiry, "not %s", *model));
        if (rules->modes)
            text_list_add_once(&wanted, inquiry_text(inquiry, "in mode %s", rules->modes));
    }
    FOR_EACH (card, host->node->inventory.cards)
        text_list_add_once(&present, symbol_text(card->model));
    return inquiry_text(inquiry, "the type of card is to be %s; the node has %s",
                        text_list_join(&inquiry->arena, &wanted, 4),
                        text_list_join(&inquiry->arena, &present, 3));
}

/* The blocker is a volume, or the claim that is bound to one. */
static const char *describe_reach(struct inquiry *inquiry, const struct node *node,
                                  const struct refusal *refusal)
{
    const struct object *blocker = refusal->blocker;
    assert(blocker);
    const struct volume *volume = cluster_get(
        inquiry->cluster, KIND_VOLUME,
        blocker->kind == KIND_CLAIM ? symbol_text(((const struct claim *)blocker)->volume_name)
                                    : blocker->key);
    struct label_misses misses =
        label_misses_find(&inquiry->arena, &(struct affinity){.nodes = volume->affinity}, node);
    const char *wanted = "its node affinity allows";
    const struct label *found = NULL;
    if (refusal->reason == REASON_VOLUME_ZONE) {
        wanted = inquiry_text(
            inquiry, "%s=%s", refusal->subject,
            symbol_text(labels_find_text(volume->meta.labels, refusal->subject)->value));
        found = labels_find_text(node->meta.labels, refusal->subject);
    } else if (misses.count > 0) {
        wanted = label_miss_wanted(&inquiry->arena, misses.items);
        found = misses.items->found;
    }
    return inquiry_text(inquiry, "the volume %s can be only where %s; the node has %s",
                        volume->meta.name, wanted,
                        found ? symbol_text(found->value) : "no such label");
}

static const char *describe(struct inquiry *inquiry, const struct pod *pod, const struct host *host,
                            const struct refusal *refusal)
{
    const char *blocker = refusal->blocker ? refusal->blocker->key : "a pod";
    switch (refusal->reason) {
    case REASON_CORDONED:
        return "the node is cordoned";
    case REASON_TAINT:
        if (symbol_is(refusal->taint->key, CORDON_TAINT) && host->node->cordoned)
            return "the node is cordoned";
        return inquiry_text(inquiry, "taint %s is not tolerated",
                            blockers_taint(inquiry, refusal->taint));
    case REASON_INSUFFICIENT:
        return describe_shortfall(inquiry, host, refusal);
    case REASON_QUOTA:
        return blockers_quota(inquiry, pod, refusal);
    case REASON_CARD_MODEL:
        return describe_models(inquiry, pod, host);
    case REASON_VOLUME_AFFINITY:
    case REASON_VOLUME_ZONE:
        return describe_reach(inquiry, host->node, refusal);
    case REASON_PORTS:
        return inquiry_text(inquiry, "host port %" PRId64 " is taken by %s", refusal->asked,
                            blocker);
    case REASON_POD_ANTI_AFFINITY:
        return inquiry_text(inquiry, "the pod's anti-affinity over %s keeps it away from %s",
                            refusal->subject, blocker);
    case REASON_EXISTING_ANTI_AFFINITY:
        return inquiry_text(inquiry, "the anti-affinity of %s over %s keeps the pod away", blocker,
                            refusal->subject);
    case REASON_POD_AFFINITY:
        return inquiry_text(inquiry, "no pod that its affinity asks for runs in the same %s",
                            refusal->subject);
    case REASON_SPREAD:
        return inquiry_text(inquiry,
                            "spread over %s: the skew would be %" PRId64 ", of %" PRId64 " allowed",
                            refusal->subject, refusal->asked, refusal->total);
    default:
        return describe_plainly(inquiry, pod, host, refusal);
    }
}

void blockers_describe(struct inquiry *inquiry, const struct pod *pod,
                       const struct blocked_node *node, struct text_list *lines)
{
    FOR_EACH (refusal, node->refusals) {
        if (refusal->reason == REASON_NODE_AFFINITY || refusal->reason == REASON_NOT_NAMED)
            add_label_misses(inquiry, pod, node->host->node, lines);
        else
            text_list_add_once(lines, describe(inquiry, pod, node->host, refusal));
    }
}
