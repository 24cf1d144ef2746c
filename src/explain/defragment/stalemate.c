#include "explain/defragment/stalemate.h"

#include <inttypes.h>

#include "explain/defragment/floor.h"

static const char *amount_of(struct inquiry *inquiry, enum bulk_measure measure, wide exact)
{
    int64_t amount = wide_clamp(exact);
    if (measure == BULK_CORES)
        return inquiry_text(inquiry, "%g GPU%s", (double)amount / WHOLE_CARD_CORES,
                            amount == WHOLE_CARD_CORES ? "" : "s");
    if (measure == BULK_CARD_MIB)
        return inquiry_text(inquiry, "%" PRId64 " MiB of GPU memory", amount);
    const char *resource = measure == BULK_CPU ? "cpu" : "memory";
    return inquiry_text(inquiry, "%s of %s", inquiry_amount(inquiry, resource, amount), resource);
}

const char *stalemate_foresee(struct layout *layout, const struct party *party,
                              const struct diagnosis *diagnosis)
{
    struct inquiry *inquiry = layout->inquiry;
    if (diagnosis->quota.reason || diagnosis->queue.path)
        return "A quota or a queue holds it back, and moves change neither.";
    if (diagnosis->objection.reason)
        return "It does not wait for room.";

    struct bulk left = layout->free;
    FOR_EACH (member, party->members) {
        struct bulk needed = bulk_needed(*member, layout->card_mib);
        bulk_add(&left, &needed, -1);
    }
    enum bulk_measure lack = bulk_find_lack(&left);
    if (lack == BULK_COUNT || party->has_substitutes)
        return NULL;
    return inquiry_text(inquiry,
                        "The cluster is full: %s needs %s, and all nodes together have %s free.",
                        party->gang ? "its gang" : "it",
                        amount_of(inquiry, lack, layout->free.of[lack] - left.of[lack]),
                        amount_of(inquiry, lack, layout->free.of[lack]));
}

/* Whoever is on the node that is being looked into. */
struct suspect {
    struct resident resident;
    struct occupant *occupant; /* NULL for a hold */
};

struct suspects {
    struct suspect *items;
    size_t count, capacity;
};

static bool is_fixed(const struct suspect *suspect)
{
    return !suspect->occupant || !occupant_may_leave(suspect->occupant);
}

/* Those that could not move are spared first, so that they are named only if they must be. */
static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    int order = COMPARE(is_fixed(b), is_fixed(a));
    return order ? order : strcmp(a->resident.pod->meta.key, b->resident.pod->meta.key);
}

static void list_suspects(const struct site *site, struct suspects *suspects)
{
    suspects->count = 0;
    FOR_EACH (resident, site->host->residents)
        if (resident->hold)
            VEC_PUSH(*suspects, (struct suspect){*resident, NULL});
    FOR_EACH (occupant, site->occupants)
        if (!occupant->is_leaving)
            VEC_PUSH(*suspects, (struct suspect){{occupant->pod, NULL}, occupant});
    SORT(*suspects, compare_suspects);
}

static bool fits_without(struct inquiry *inquiry, const struct pod *pod, const struct site *site,
                         const struct suspects *suspects, const struct suspect *spared)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    FOR_EACH (suspect, *suspects)
        if (suspect != spared)
            inquiry_remove(inquiry, suspect->resident.pod);
    return inquiry_fits_on(inquiry, pod, site->host);
}

struct prospect {
    const struct site *site;
    size_t floor;
};

static int compare_prospects(const void *left, const void *right)
{
    const struct prospect *a = left, *b = right;
    return a->floor != b->floor ? COMPARE(a->floor, b->floor) : COMPARE(a->site, b->site);
}

static size_t floor_if_all_could_leave(const struct pod *pod, const struct site *site)
{
    AUTO_VEC struct occupants all = {0};
    FOR_EACH (occupant, site->occupants)
        if (!occupant->is_leaving)
            VEC_PUSH(all, occupant);
    return floor_on(pod, site->host, all.items, all.count);
}

/* Of the nodes that could hold the pod, one with the least in its way; and who that is. */
static const struct site *find_closest(struct layout *layout, const struct pod *pod,
                                       struct suspects *suspects)
{
    struct inquiry *inquiry = layout->inquiry;
    AUTO_VEC VEC(struct prospect) prospects = {0};
    FOR_EACH (site, layout->sites)
        if (floor_capacity(pod, site->node) > 0)
            VEC_PUSH(prospects, (struct prospect){site, floor_if_all_could_leave(pod, site)});
    SORT(prospects, compare_prospects);

    FOR_EACH (prospect, prospects) {
        list_suspects(prospect->site, suspects);
        if (!fits_without(inquiry, pod, prospect->site, suspects, NULL))
            continue;
        for (size_t i = 0; i < suspects->count;) {
            if (fits_without(inquiry, pod, prospect->site, suspects, &suspects->items[i]))
                VEC_REMOVE(*suspects, i);
            else
                i++;
        }
        return prospect->site;
    }
    return NULL;
}

/* Counts the occupant as leaving, if it may. NULL if nothing keeps it. */
static const char *find_reason(struct layout *layout, struct occupant *occupant)
{
    struct inquiry *inquiry = layout->inquiry;
    if (!occupant)
        return "is placed there by this plan";
    if (occupant->anchor)
        return occupant->anchor;
    const struct ration *ration = occupant_find_spent_ration(occupant);
    if (ration)
        return inquiry_text(inquiry, "is kept by %s, which allows no further eviction",
                            ration->name);

    occupant_set_leaving(occupant, true);
    inquiry_remove(inquiry, occupant->pod);
    return inquiry_place(inquiry, occupant_replacement(layout, occupant))
               ? NULL
               : "would fit no other node";
}

static void name_hindrances(struct layout *layout, struct site *site,
                            const struct suspects *suspects, struct stalemate *stalemate)
{
    struct inquiry *inquiry = layout->inquiry;
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    site_set_cordon(layout, site, true);
    stalemate->hindrances.items =
        arena_alloc(&inquiry->arena, suspects->count, sizeof(struct hindrance));
    FOR_EACH (suspect, *suspects) {
        const char *reason = find_reason(layout, suspect->occupant);
        if (reason)
            stalemate->hindrances.items[stalemate->hindrances.count++] =
                (struct hindrance){inquiry_keep(inquiry, &suspect->resident.pod->meta), reason};
    }
    FOR_EACH (suspect, *suspects)
        if (suspect->occupant && suspect->occupant->is_leaving)
            occupant_set_leaving(suspect->occupant, false);
}

struct stalemate stalemate_explain(struct layout *layout, const struct party *party, bool is_proven)
{
    struct inquiry *inquiry = layout->inquiry;
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    const char *verdict = is_proven
                              ? "No moves make room"
                              : "The search was not complete, but found no moves that make room";
    const char *whom = party->gang ? "its gang" : "it";
    struct stalemate stalemate = {.is_proven = is_proven};

    const struct pod *pod = party_seat(layout, party, NULL).left_out;
    AUTO_VEC struct suspects suspects = {0};
    const struct site *site = pod ? find_closest(layout, pod, &suspects) : NULL;
    if (site)
        name_hindrances(layout, &layout->sites.items[site->host->position], &suspects, &stalemate);

    if (stalemate.hindrances.count > 0)
        stalemate.message = inquiry_text(inquiry, "%s for %s. On %s, which comes closest:", verdict,
                                         whom, site->host->name->text);
    else if (pod && !site && is_proven)
        stalemate.message = party->gang ? "No node could hold one of its gang, even if empty."
                                        : "No node could hold it, even if empty.";
    else if (party->topology_key)
        stalemate.message = inquiry_text(inquiry, "%s for %s within one %s.", verdict, whom,
                                         party->topology_key->text);
    else
        stalemate.message =
            inquiry_text(inquiry, "%s for %s, and for every pod that would move.", verdict, whom);
    return stalemate;
}
