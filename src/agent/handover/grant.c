#include "agent/handover/grant.h"

#include <inttypes.h>

#include "agent/cdi.h"
#include "agent/handover/mask.h"
#include "engine/card_fit.h"

enum {
    MOST_HOLDERS_NAMED = 3
};

struct draft {
    const struct grant_facts *facts;
    const struct applicant *applicant;
    struct holding *holding;
    bool is_running; /* so it is booked, and not judged */
    struct arena *scratch;
    struct error *err;
    enum zoning least_heeded;
    bool may_join; /* cards that others hold shares of */
};

const char *ticket_of(const struct checkpoint_entry *entry)
{
    for (size_t i = 0; entry && i < entry->cdi_devices.count; i++)
        if (text_starts_with(entry->cdi_devices.items[i], TICKET_KIND "="))
            return entry->cdi_devices.items[i] + strlen(TICKET_KIND "=");
    return NULL;
}

static const struct checkpoint_entry *find_entry(const struct checkpoint *checkpoint,
                                                 const struct applicant *applicant,
                                                 const struct gpu_ask *ask)
{
    return checkpoint_find(checkpoint, applicant->uid, ask->container->text,
                           VENDORS[ask->vendor].count);
}

enum standing grant_standing(const struct grant_facts *facts, const struct applicant *applicant)
{
    bool is_admitted = true;
    FOR_EACH (ask, applicant->pod->shape->gpus.asks) {
        const struct checkpoint_entry *entry = find_entry(facts->checkpoint, applicant, ask);
        if (entry && !ticket_of(entry))
            return STANDING_SERVED;
        is_admitted &= entry || ask->count_implied;
    }
    if (applicant->pod->allocation.count > 0 && applicant->has_started)
        return STANDING_STARTED;
    if (applicant->pod->allocation.count > 0 &&
        (is_admitted || facts->kubelet.policy == ALIGN_NONE))
        return STANDING_RECORDED;
    return is_admitted ? STANDING_FOREIGN : STANDING_UNADMITTED;
}

static bool has_share(const struct draft *draft, const struct gpu_ask *ask, const struct ware *ware)
{
    FOR_EACH (share, draft->holding->shares)
        if (symbol_is(ask->container, share->container) && symbol_is(ware->card.uuid, share->uuid))
            return true;
    return false;
}

static struct slotting slotting_of(const struct draft *draft, const struct gpu_ask *ask)
{
    const struct grant_facts *facts = draft->facts;
    return (struct slotting){facts->kubelet, facts->shelf, facts->checkpoint, draft->applicant->pod,
                             find_entry(facts->checkpoint, draft->applicant, ask)};
}

static bool keeps_to_zone(const struct draft *draft, const struct gpu_ask *ask)
{
    struct slotting slotting = slotting_of(draft, ask);
    return zoning_of(&slotting) >= draft->least_heeded;
}

static bool is_in_zone(const struct draft *draft, const struct gpu_ask *ask,
                       const struct ware *ware)
{
    struct slotting slotting = slotting_of(draft, ask);
    return !keeps_to_zone(draft, ask) || zoning_admits(&slotting, ware);
}

static struct card_load load_on(const struct draft *draft, const struct ware *ware)
{
    const char *uuid = ware->card.uuid->text;
    return card_load_sum(books_load_on(draft->facts->books, uuid),
                         holding_lasting(draft->holding, uuid));
}

static const char *name_holders(const struct draft *draft, const struct ware *ware)
{
    AUTO_VEC struct text_list names = {0};
    FOR_EACH (each, draft->facts->books->holdings)
        if (holding_peak(*each, ware->card.uuid->text).holders > 0)
            VEC_PUSH(names, arena_printf(draft->scratch, "%s/%s%s", (*each)->ns, (*each)->name,
                                         (*each)->lingers ? " (deleted, but still running)" : ""));
    if (holding_lasting(draft->holding, ware->card.uuid->text).holders > 0)
        VEC_PUSH(names, "its own pod");
    return names.count ? text_list_join(draft->scratch, &names, MOST_HOLDERS_NAMED) : "nobody";
}

static int check_room(const struct draft *draft, const struct gpu_ask *ask, const struct ware *ware)
{
    const struct card *card = &ware->card;
    struct card_load load = load_on(draft, ware);
    if (ware->withdrawal)
        return error_set(draft->err, "%s is withdrawn: %s", card->uuid->text, ware->withdrawal);

    /* A share of no cores may have been placed before those that took the last of them. */
    struct card_load judged = load;
    if (ask->cores == 0 && load.holders > 1)
        judged.cores = LESSER(load.cores, card->cores - 1);
    if (card_check_room(card, judged, ask, false) == REASON_NONE)
        return 0;
    return error_set(draft->err,
                     "%s has no room for %d MiB and %d%% of the cores; %" PRId64
                     " of %d MiB, %" PRId64 "%% and %" PRId64 " of %d slots are held by %s",
                     card->uuid->text, gpu_ask_memory_mib(ask, card), ask->cores, load.memory_mib,
                     card->memory_mib, load.cores, load.holders, card->slots,
                     name_holders(draft, ware));
}

static const char *carve_units(const struct draft *draft, const struct share *wanted,
                               struct gpu_compute compute)
{
    struct mask taken = {0};
    FOR_EACH (holding, draft->facts->books->holdings)
        FOR_EACH (share, (*holding)->shares)
            if (text_equal(share->uuid, wanted->uuid))
                mask_add(&taken, share->units);
    FOR_EACH (share, draft->holding->shares)
        if (text_equal(share->uuid, wanted->uuid) && !share->is_init)
            mask_add(&taken, share->units);
    return mask_carve(draft->scratch, &taken, compute, wanted->cores);
}

/* `record` is the entry that names the card, if any does. */
static int add_share(struct draft *draft, const struct gpu_ask *ask, const struct ware *ware,
                     const struct grant *record)
{
    struct card_load load = card_load_of(ask, &ware->card);
    if (record && draft->is_running && draft->applicant->pod->allocation.is_hamis)
        load = card_load_max(load, (struct card_load){record->memory_mib, record->cores, 1});
    struct share share = {ask->container->text,   ware->card.uuid->text, (int32_t)load.memory_mib,
                          (int32_t)load.cores,    ask->vendor,           gpu_ask_is_whole(ask),
                          .is_init = ask->is_init};
    bool takes_mask = ware->compute.units > 0 && share.cores > 0 && share.cores < WHOLE_CARD_CORES;
    share.units = takes_mask ? carve_units(draft, &share, ware->compute) : NULL;

    if (!draft->is_running) {
        if (record && (record->memory_mib > share.memory_mib || record->cores > share.cores))
            return error_set(draft->err,
                             "its record gives it %d MiB and %d%% of the cores, but its limits "
                             "come to %d MiB and %d%%",
                             record->memory_mib, record->cores, share.memory_mib, share.cores);
        if (!is_in_zone(draft, ask, ware))
            return error_set(draft->err, "the kubelet did not put it on NUMA node %d, where %s is",
                             ware->card.numa, share.uuid);
        if (check_room(draft, ask, ware) < 0)
            return -1;
        if (takes_mask && !share.units)
            return error_set(draft->err, "all compute units of %s are held by %s", share.uuid,
                             name_holders(draft, ware));
        if (!share.is_whole && ask->vendor == VENDOR_NVIDIA && draft->facts->limiter_failure)
            return error_set(draft->err, "it could not be held to its share: %s",
                             draft->facts->limiter_failure);
    }
    holding_add(draft->holding, share);
    return 0;
}

/* A card that a running pod has, and that the driver no longer reports. */
static void add_lost_share(struct draft *draft, const struct gpu_ask *ask, const char *uuid,
                           int32_t memory_mib)
{
    holding_add(draft->holding,
                (struct share){ask->container->text, uuid, memory_mib, ask->cores, ask->vendor,
                               gpu_ask_is_whole(ask), .is_init = ask->is_init});
}

static int follow_record(struct draft *draft, const struct gpu_ask *ask)
{
    int32_t found = 0;
    FOR_EACH (grant, draft->applicant->pod->allocation) {
        const struct ware *ware = shelf_find(draft->facts->shelf, grant->uuid->text);
        if (grant->container != ask->container ||
            (ware && (ware->card.vendor != ask->vendor || has_share(draft, ask, ware))))
            continue;
        if (!ware && !draft->is_running)
            return error_set(draft->err, "its record names %.100s, which this node does not have",
                             grant->uuid->text);
        if (!ware && found < ask->count) /* a forged record could name thousands */
            add_lost_share(draft, ask, grant->uuid->text, grant->memory_mib);
        else if (ware && add_share(draft, ask, ware, grant) < 0)
            return -1;
        found++;
    }

    /* Before 2.9, HAMi recorded no init containers. */
    if (found != ask->count && !(draft->is_running && ask->is_init))
        return error_set(draft->err, "it asks for %d card%s, and its record names %d", ask->count,
                         plural(ask->count), found);
    return 0;
}

/* HAMi's IDs begin with a card's, which need not be the card that it gave. */
static bool is_ambiguous(const struct shelf *shelf, const char *id)
{
    FOR_EACH (ware, shelf->wares)
        if (text_starts_with(id, ware->id))
            return true;
    return false;
}

static int follow_kubelet(struct draft *draft, const struct gpu_ask *ask)
{
    const struct checkpoint_entry *entry =
        find_entry(draft->facts->checkpoint, draft->applicant, ask);
    for (size_t i = 0; entry && i < entry->ids.count; i++) {
        const char *id = entry->ids.items[i];
        const struct ware *ware = shelf_find_slot(draft->facts->shelf, id);
        if (!ware && is_ambiguous(draft->facts->shelf, id))
            return error_set(
                draft->err,
                "another plugin gave it %.100s, and left no record of which card that is", id);
        if (!ware)
            add_lost_share(draft, ask, id, ask->memory_mib);
        else if (!has_share(draft, ask, ware) && add_share(draft, ask, ware, NULL) < 0)
            return -1;
    }
    return 0;
}

static bool is_promised(const struct draft *draft, const struct ware *ware)
{
    const struct text_list *promised = &draft->facts->promised;
    return text_list_contains(promised, ware->card.uuid->text);
}

static bool is_free(const struct draft *draft, const struct gpu_ask *ask, const struct ware *ware)
{
    const struct card *card = &ware->card;
    struct card_load load = load_on(draft, ware);
    return card->vendor == ask->vendor && card->stray_mib == 0 &&
           (draft->may_join || (load.holders == 0 && !is_promised(draft, ware))) &&
           !has_share(draft, ask, ware) && is_in_zone(draft, ask, ware) &&
           card_check_suits(card, &draft->applicant->pod->shape->gpus.rules[ask->vendor]) ==
               REASON_NONE &&
           card_check_room(card, load, ask, !draft->may_join) == REASON_NONE;
}

/* The kubelet's choice is good, since it is what the Topology Manager and other tools go by. */
static int rank_of(const struct draft *draft, const struct gpu_ask *ask, const struct ware *ware)
{
    const struct checkpoint_entry *entry =
        find_entry(draft->facts->checkpoint, draft->applicant, ask);
    bool has_slot = false;
    for (size_t i = 0; entry && i < entry->ids.count; i++)
        has_slot |= slot_is_of(entry->ids.items[i], ware->id);
    bool is_own = holding_peak(draft->holding, ware->card.uuid->text).holders > 0;
    return 4 * is_own + 2 * !is_promised(draft, ware) + has_slot;
}

static const struct ware *find_free(const struct draft *draft, const struct gpu_ask *ask)
{
    const struct ware *best = NULL;
    int best_rank = -1;
    FOR_EACH (ware, draft->facts->shelf->wares) {
        int rank = rank_of(draft, ask, ware);
        if (rank > best_rank && is_free(draft, ask, ware))
            best = ware, best_rank = rank;
    }
    return best;
}

static int take_free_cards(struct draft *draft, const struct gpu_ask *ask)
{
    for (int32_t found = 0; found < ask->count; found++) {
        const struct ware *ware = find_free(draft, ask);
        if (!ware && keeps_to_zone(draft, ask))
            return error_set(draft->err,
                             "it needs %d card%s on the NUMA node where the kubelet put it, and "
                             "there is room on %d",
                             ask->count, plural(ask->count), found);
        if (!ware && draft->may_join)
            return error_set(draft->err,
                             "its record cannot be followed, and no other card has room");
        if (!ware)
            return error_set(
                draft->err,
                "berth did not choose its cards, so it needs %d that nobody holds, and %d %s free",
                ask->count, found, found == 1 ? "is" : "are");
        if (add_share(draft, ask, ware, NULL) < 0)
            return -1;
    }
    return 0;
}

static int attempt(struct draft draft, int (*find_cards)(struct draft *, const struct gpu_ask *),
                   struct holding **ret)
{
    const struct pod *pod = draft.applicant->pod;
    AUTO(holding_free)
    struct holding *holding =
        holding_new(draft.applicant->uid, symbol_text(pod->meta.ns), pod->meta.name);
    draft.holding = holding;
    FOR_EACH (ask, pod->shape->gpus.asks)
        if (find_cards(&draft, ask) < 0)
            return error_prefix(draft.err, "container %s", ask->container->text);
    if (find_cards == follow_record && !draft.is_running &&
        !holding_matches(holding, pod->allocation))
        return error_set(draft.err, "its record names cards that no container asks for");
    *ret = MOVE(holding);
    return 0;
}

/* The scheduler only predicts the zone, and pods that arrive together can be admitted in another
 * order than it supposed. So a pod may have to move, and then so may the one whose card it took. */
static int attempt_zoned(struct draft draft, struct holding **ret)
{
    draft.may_join = draft.applicant->pod->allocation.count > 0;
    for (draft.least_heeded = ZONING_PREFERRED; draft.least_heeded <= ZONING_REQUIRED;
         draft.least_heeded++)
        if ((draft.may_join && attempt(draft, follow_record, ret) == 0) ||
            attempt(draft, take_free_cards, ret) == 0)
            return 0;
    return -1;
}

/* Under best-effort, a pod with nothing to be near is judged as if there were no zones. */
static bool is_zoned(const struct draft *draft)
{
    FOR_EACH (ask, draft->applicant->pod->shape->gpus.asks)
        if (keeps_to_zone(draft, ask))
            return true;
    return false;
}

int grant_make(const struct grant_facts *facts, const struct applicant *applicant,
               struct holding **ret, struct error *err)
{
    const struct pod *pod = applicant->pod;
    if (pod_is_unreadable(pod))
        return error_set(err, "%s", text_or(pod->meta.fault.text, "its request cannot be read"));
    enum standing standing = grant_standing(facts, applicant);
    if (facts->unknown_holder && standing > STANDING_STARTED)
        return error_set(err, "%s is running, and which cards it has is unknown",
                         facts->unknown_holder);

    SCOPED(arena_free) struct arena scratch = {0};
    struct draft draft = {facts,    applicant, .is_running = standing <= STANDING_STARTED,
                          &scratch, err,       ZONING_PREFERRED};
    /* HAMi's plugin disregards the kubelet's choice, and every other follows it. */
    if (standing == STANDING_SERVED && !pod->allocation.is_hamis)
        return attempt(draft, follow_kubelet, ret);
    if (!draft.is_running && is_zoned(&draft))
        return attempt_zoned(draft, ret);
    bool has_record = pod->allocation.count > 0 && !applicant->takes_any_cards;
    return attempt(draft, has_record ? follow_record : take_free_cards, ret);
}
