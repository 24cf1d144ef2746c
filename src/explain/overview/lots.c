#include "explain/overview/lots.h"

#include "explain/overview/claimed.h"

bool resource_counts_cards(const char *name)
{
    /* NVIDIA's network operator uses the same prefix. */
    const char *suffix = vendor_suffix(name, &(enum vendor){0});
    return suffix && !text_mentions_any(suffix, WORDS("hostdev", "mlnx", "nic", "rdma", "sriov"));
}

static const char *find_fault(const struct node *node, const struct card *card)
{
    if (!card->healthy)
        return "unhealthy";
    if (card->cordoned)
        return "cordoned";
    return node->allocatable.fixed[RESOURCE_GPU + card->vendor] == 0 ? "not offered" : NULL;
}

static void add_holder(struct holder_list *holders, struct card_holder holder,
                       struct card_load load, const struct card *card)
{
    holder.milli = card_load_milli(load, card);
    holder.memory_mib = load.memory_mib;
    holder.cores = load.cores;
    VEC_PUSH(*holders, holder);
}

static void add_leftovers(struct overview *overview, struct holder_list *holders,
                          const struct card *card)
{
    FOR_EACH (lingerer, card->lingerers) {
        const char *name =
            arena_printf(&overview->arena, "%s (ending)", symbol_text(lingerer->pod));
        add_holder(holders, (struct card_holder){.name = name}, lingerer->load, card);
    }
    if (card->stray_mib > 0)
        add_holder(holders, (struct card_holder){.name = "stray processes"},
                   (struct card_load){.memory_mib = card->stray_mib}, card);
}

/* One that no pod is known to hold, in service if there is one; NULL if all are held. */
static struct lot *find_unheld(struct lot *lots, size_t count, enum vendor vendor)
{
    struct lot *found = NULL;
    for (struct lot *lot = lots; lot < lots + count; lot++)
        if (lot->card->vendor == vendor && lot->load.holders == 0 &&
            (!found || (found->view.fault && !lot->view.fault)))
            found = lot;
    return found;
}

/* `lots` and `holders` have an entry for each card of the inventory. */
static void charge_pod(struct muster *muster, const struct pod *pod, struct lot *lots,
                       struct holder_list *holders)
{
    const struct inventory *inventory = &muster->host->node->inventory;
    size_t count = inventory->cards.count;
    struct card_load loads[MAX_CARDS_PER_NODE];
    memset(loads, 0, count * sizeof(*loads));
    struct ledger own = {.loads = {loads, .count = count}};
    ledger_charge(&own, inventory, &pod->shape->gpus, &pod->shape->resources, pod->allocation);

    for (size_t i = 0; i < count; i++)
        if (loads[i].holders > 0)
            add_holder(&holders[i], muster_holder(muster, pod), loads[i], lots[i].card);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        for (struct lot *lot;
             own.unidentified[vendor]-- > 0 && (lot = find_unheld(lots, count, vendor));) {
            struct card_holder holder = muster_holder(muster, pod);
            holder.is_guessed = true;
            lot->load = (struct card_load){lot->card->memory_mib, lot->card->cores, 1};
            add_holder(&holders[lot - lots], holder, lot->load, lot->card);
        }
    }
}

static void add_listed(struct muster *muster, const struct pod_list *pods, struct lots *lots)
{
    const struct node *node = muster->host->node;
    size_t first = lots->count, count = node->inventory.cards.count;
    if (count == 0)
        return;

    AUTO_FREE struct holder_list *holders = xcalloc(count, sizeof(*holders));
    for (size_t i = 0; i < count; i++) {
        const struct card *card = &node->inventory.cards.items[i];
        struct card_view view = {
            .id = arena_strdup(&muster->overview->arena, symbol_text(card->uuid)),
            .model = overview_share_text(muster->overview, symbol_text(card->model)),
            .memory_mib = card->memory_mib,
            .fault = find_fault(node, card),
        };
        VEC_PUSH(*lots, (struct lot){view, 1, VENDORS[card->vendor].count, card,
                                     .load = muster->host->ledger.loads.items[i]});
        add_leftovers(muster->overview, &holders[i], card);
    }
    FOR_EACH (pod, *pods)
        charge_pod(muster, *pod, lots->items + first, holders);
    for (size_t i = 0; i < count; i++) {
        struct lot *lot = &lots->items[first + i];
        muster_seat(muster, &lot->view, &holders[i], card_load_milli(lot->load, lot->card));
        VEC_FREE(holders[i]);
    }
}

static const char *name_model(const struct node *node, const char *resource)
{
    enum vendor vendor;
    const char *suffix = vendor_suffix(resource, &vendor);
    if (!text_equal(suffix, "gpu"))
        return suffix;
    for (const char *const *key =
             WORDS("nvidia.com/gpu.product", "amd.com/gpu.product-name",
                   "cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator");
         *key; key++) {
        const struct label *label = labels_find_text(node->meta.labels, *key);
        if (label)
            return symbol_text(label->value);
    }
    return "";
}

/* Pods keep their cards while a plugin restarts and offers none, so those count too. */
static void add_counted(struct muster *muster, const struct pod_list *pods, const char *resource,
                        struct lots *lots)
{
    const struct node *node = muster->host->node;
    struct lot blank = {
        .view.model = overview_share_text(muster->overview, name_model(node, resource)),
        .copies = LESSER(resources_named(&node->allocatable, resource), INT32_MAX),
        .resource = resource,
    };
    FOR_EACH (pod, *pods) {
        struct lot lot = blank;
        lot.copies = LESSER(resources_named(&(*pod)->shape->resources, resource), INT32_MAX);
        if (lot.copies <= 0)
            continue;
        struct card_holder holder = muster_holder(muster, *pod);
        holder.is_guessed = true;
        muster_seat(muster, &lot.view, &(struct holder_list){&holder, .count = 1}, WHOLE_MILLI);
        VEC_PUSH(*lots, lot);
        blank.copies -= lot.copies;
    }
    if (blank.copies > 0)
        VEC_PUSH(*lots, blank);
}

static const char *name_mode(const struct inventory *inventory, bool has_claimed, bool has_any)
{
    enum gpu_mode mode = inventory->modes[VENDOR_NVIDIA]; /* berth's inventory sets them all */
    if (mode == GPUS_UNREADABLE)
        return "unreadable";
    if (inventory->cards.count > 0)
        return mode == GPUS_UNDER_HAMI ? "hami" : "inventory";
    return has_claimed ? "dra" : has_any ? "counted" : NULL;
}

const char *lots_gather(struct overview *overview, struct cluster *cluster, const struct host *host,
                        struct lots *lots)
{
    const struct node *node = host->node;
    SCOPED(muster_free) struct muster muster = {overview, cluster, .host = host};
    AUTO_VEC struct pod_list pods = {0};
    FOR_EACH (resident, host->residents)
        if (!resident->hold && resident->pod->shape->wants_gpus)
            VEC_PUSH(pods, resident->pod);
    SORT(pods, object_compare_keys);

    claimed_gather(&muster, lots);
    bool has_claimed = lots->count > 0;
    add_listed(&muster, &pods, lots);

    /* A DRA driver may serve the pods that ask by a count, and then their claims show them. */
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if (node->inventory.modes[vendor] == GPUS_COUNTED &&
            (!has_claimed || node->allocatable.fixed[RESOURCE_GPU + vendor] > 0))
            add_counted(&muster, &pods, VENDORS[vendor].count, lots);
    FOR_EACH (other, node->allocatable.others)
        if (resource_counts_cards(other->name->text))
            add_counted(&muster, &pods, other->name->text, lots);
    return name_mode(&node->inventory, has_claimed, lots->count > 0);
}
