/* A set of moves is rehearsed. If that leaves a pod without a place, be it a member of the party or
 * a replacement, the set grows by each clearing that would give that pod one, and is rehearsed
 * again.
 *
 * First comes a dive, which takes the smallest clearings and gives up on any set that strands a
 * replacement. Then come the sets that are smaller than what it found, size by size.
 *
 * Every set that works contains a clearing for the party. But the further move that mends a failed
 * set need be no clearing: it may only turn the engine's choices another way. So once a set has
 * grown twice nothing is proven, unless so few pods can move that every set is tried. */
#include "explain/defragment/search.h"

#include "explain/defragment/clearings.h"
#include "explain/defragment/floor.h"
#include "explain/defragment/rehearsal.h"

enum {
    MOST_ORDERS = 3, /* of eviction, for one set */
    FEW_MOVERS = 12,
};

struct search {
    struct layout *layout;
    const struct party *party;
    struct bulk least_member; /* in each measure */
    VEC(symbol) domains;      /* one NULL, if the party asks for none */

    /* Of one pass. */
    symbol domain;
    size_t most; /* moves */
    bool is_dive;
    int64_t until;
    struct arena arena;
    struct map tried;
    bool met_most;     /* so that a higher limit would have more to try */
    bool is_imperfect; /* some set within the limit was not tried */

    struct occupants chosen, best;
};

/* A site where moves might make room. */
struct lead {
    struct site *site;
    size_t floor, movers;
    SPAN(const struct hold *) holds; /* that stood there, with a reference to each */
};

/* Where a rehearsal stopped. */
struct impasse {
    const struct pod *pod; /* NULL if no further move could mend it */
    size_t floor;          /* of further moves */
    VEC(struct lead) leads;
    struct arena arena;
};

static void impasse_free(struct impasse *impasse)
{
    FOR_EACH (lead, impasse->leads)
        FOR_EACH (hold, lead->holds)
            object_release(&(*hold)->meta);
    VEC_FREE(impasse->leads);
    arena_free(&impasse->arena);
}

static bool is_spent(struct search *search)
{
    bool is_spent = search->layout->spent >= search->until;
    search->is_imperfect |= is_spent;
    return is_spent;
}

static void add_lead(struct impasse *impasse, struct lead lead)
{
    const struct host *host = lead.site->host;
    lead.holds.items = arena_alloc(&impasse->arena, host->residents.count, sizeof(struct hold *));
    FOR_EACH (resident, host->residents)
        if (resident->hold)
            lead.holds.items[lead.holds.count++] =
                (const struct hold *)object_retain(&resident->hold->meta);
    VEC_PUSH(impasse->leads, lead);
}

static int compare_leads(const void *left, const void *right)
{
    const struct lead *a = left, *b = right;
    return a->floor != b->floor ? COMPARE(a->floor, b->floor) : COMPARE(a->site, b->site);
}

/* `lack` pods like the impasse's need so many nodes, and each of those its own moves. */
static size_t floor_of_all(const struct impasse *impasse, size_t lack)
{
    int64_t capacity = 1;
    for (size_t i = 0; lack > 1 && i < impasse->leads.count; i++) {
        int64_t own = floor_capacity(impasse->pod, impasse->leads.items[i].site->node);
        capacity = GREATER(capacity, own);
    }
    size_t nodes = (lack + (size_t)capacity - 1) / (size_t)capacity, floor = 0;
    if (nodes > impasse->leads.count)
        return FLOOR_NEVER;
    for (size_t i = 0; i < nodes; i++)
        floor += impasse->leads.items[i].floor;
    return floor;
}

static void find_leads(struct search *search, struct impasse *impasse, symbol domain, size_t lack)
{
    struct layout *layout = search->layout;
    AUTO_VEC struct occupants movers = {0};
    layout->spent += 1 + (int64_t)layout->sites.count / 3;
    FOR_EACH (site, layout->sites) {
        if (!party_may_use(search->party, domain, site))
            continue;
        movers.count = 0;
        site_list_movers(site, &movers);
        size_t floor = floor_on(impasse->pod, site->host, movers.items, movers.count);
        if (floor <= movers.count)
            add_lead(impasse, (struct lead){site, GREATER(floor, 1), .movers = movers.count});
    }
    SORT(impasse->leads, compare_leads);
    impasse->floor = floor_of_all(impasse, lack);
}

static void examine(struct search *search, const struct rehearsal *rehearsal,
                    struct impasse *impasse)
{
    if (search->chosen.count == search->most) {
        search->met_most = true;
    } else if (rehearsal->end == REHEARSAL_LEAVES_WAITING) {
        struct seating seating = party_seat(search->layout, search->party, search->domain);
        if ((impasse->pod = seating.left_out))
            find_leads(search, impasse, search->domain,
                       search->party->are_alike ? seating.lack : 1);
    } else if (rehearsal->end == REHEARSAL_STRANDS && !search->is_dive) {
        impasse->pod = occupant_replacement(search->layout, rehearsal->stranded);
        find_leads(search, impasse, NULL, 1);
    }
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct occupant *a = *(struct occupant *const *)left;
    const struct occupant *b = *(struct occupant *const *)right;
    for (enum bulk_measure measure = 0; measure < BULK_COUNT; measure++)
        if (a->breed->held.of[measure] != b->breed->held.of[measure])
            return COMPARE(b->breed->held.of[measure], a->breed->held.of[measure]);
    return strcmp(a->pod->meta.key, b->pod->meta.key);
}

/* False if it was there already. */
static bool put_first(struct occupants *order, struct occupant *mover)
{
    size_t at = 0;
    while (order->items[at] != mover)
        at++;
    VEC_REMOVE(*order, at);
    VEC_INSERT(*order, 0, mover);
    return at > 0;
}

/* A stranded replacement may have had its place taken by another, so it tries going first. */
static bool try_orders(struct search *search, struct occupants *order, struct impasse *impasse)
{
    for (int tries = 1;; tries++) {
        SCOPED(trial_undo) struct trial trial = trial_begin(search->layout->inquiry->cluster);
        SCOPED(rehearsal_free)
        struct rehearsal rehearsal = rehearse(search->layout, search->party->waiter, order);
        if (rehearsal.end == REHEARSAL_WORKS)
            return true;
        if (rehearsal.end != REHEARSAL_STRANDS || tries == MOST_ORDERS ||
            !put_first(order, rehearsal.stranded)) {
            examine(search, &rehearsal, impasse);
            return false;
        }
    }
}

static bool is_new(struct search *search, const struct occupants *sorted)
{
    SCOPED(buffer_free) struct buffer key = {0};
    FOR_EACH (mover, *sorted)
        buffer_printf(&key, "%s\n", (*mover)->pod->meta.key);
    search->layout->spent += 1 + (int64_t)sorted->count / 4;
    if (map_get(&search->tried, buffer_text(&key)))
        return false;
    map_put(&search->tried, arena_strdup(&search->arena, buffer_text(&key)), search);
    return true;
}

static bool try_chosen(struct search *search, struct impasse *impasse)
{
    AUTO_VEC struct occupants order = {0};
    FOR_EACH (mover, search->chosen)
        VEC_PUSH(order, *mover);
    SORT(order, compare_largest_first);
    if (!is_new(search, &order) || !try_orders(search, &order, impasse))
        return false;

    search->best.count = 0;
    FOR_EACH (mover, order)
        VEC_PUSH(search->best, *mover);
    return true;
}

/* What the nodes that lose pods would have to spare once a member is there, if only those left that
 * have a home to go to. */
static struct bulk balance_with(const struct search *search, struct site *site)
{
    struct bulk balance = {0};
    AUTO_VEC struct sites opened = {0};
    sites_add_once(&opened, site);
    FOR_EACH (mover, search->chosen) {
        sites_add_once(&opened, (*mover)->site);
        if ((*mover)->breed->home)
            bulk_add(&balance, &(*mover)->breed->held, 1);
    }
    FOR_EACH (each, opened)
        bulk_add(&balance, &(*each)->free, 1);
    bulk_add(&balance, &search->least_member, -1);
    return balance;
}

/* With the site as the rehearsal left it. */
static struct clearings find_clearings(struct search *search, const struct impasse *impasse,
                                       const struct lead *lead, size_t size)
{
    struct inquiry *inquiry = search->layout->inquiry;
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    FOR_EACH (mover, search->chosen)
        inquiry_remove(inquiry, (*mover)->pod);
    FOR_EACH (hold, lead->holds)
        cluster_put(inquiry->cluster, &(*hold)->meta);
    search->layout->spent += (int64_t)search->chosen.count;

    struct bulk balance = balance_with(search, lead->site);
    bool is_last = search->is_dive || search->chosen.count + size == search->most;
    return clearings_find(search->layout,
                          (struct clearing_query){impasse->pod, lead->site, size,
                                                  is_last ? &balance : NULL, search->until});
}

static void choose(struct search *search, struct occupant *mover)
{
    occupant_set_leaving(mover, true);
    VEC_PUSH(search->chosen, mover);
}

static void unchoose(struct search *search)
{
    occupant_set_leaving(VEC_POP(search->chosen), false);
}

static bool extend(struct search *search);

static bool extend_by(struct search *search, struct occupant **clearing, size_t size)
{
    for (size_t i = 0; i < size; i++)
        choose(search, clearing[i]);
    bool works = extend(search);
    for (size_t i = 0; i < size; i++)
        unchoose(search);
    return works;
}

static bool follow(struct search *search, const struct impasse *impasse, struct lead *lead,
                   size_t size)
{
    SCOPED(clearings_free) struct clearings found = find_clearings(search, impasse, lead, size);
    search->met_most |= found.lacked_balance;
    search->is_imperfect |= found.is_incomplete || found.is_barred_from_afar;
    if (found.is_barred)
        lead->movers = 0;
    for (size_t i = 0; i < found.pods.count && !is_spent(search); i += size)
        if (extend_by(search, found.pods.items + i, size))
            return true;
    return false;
}

/* Whether the chosen set works, or one that contains it. */
static bool extend(struct search *search)
{
    SCOPED(impasse_free) struct impasse impasse = {0};
    if (try_chosen(search, &impasse))
        return true;

    size_t left = search->most - search->chosen.count;
    search->is_imperfect |= search->chosen.count > 0 && left > 0;
    if (!impasse.pod || impasse.floor == FLOOR_NEVER)
        return false;

    bool has_larger = true;
    for (size_t size = 1; has_larger && size <= left && impasse.floor <= left; size++) {
        has_larger = false;
        FOR_EACH (lead, impasse.leads) {
            if (is_spent(search))
                return false;
            if (lead->floor <= size && size <= lead->movers && follow(search, &impasse, lead, size))
                return true;
            has_larger |= lead->movers > size;
        }
    }
    search->met_most |= has_larger;
    return false;
}

static bool make_pass(struct search *search, size_t most)
{
    search->most = most;
    search->met_most = false;
    FOR_EACH (domain, search->domains) {
        search->domain = *domain;
        map_free(&search->tried);
        arena_reset(&search->arena);
        if (!is_spent(search) && extend(search))
            return true;
    }
    return false;
}

/* Those that the chosen make with movers from `next` on. */
static bool try_every_set(struct search *search, const struct occupants *movers, size_t next)
{
    if (search->chosen.count == search->most)
        return extend(search);

    bool works = false;
    for (size_t i = next; !works && i < movers->count && !is_spent(search); i++) {
        if (!occupant_may_leave(movers->items[i]))
            continue;
        choose(search, movers->items[i]);
        works = try_every_set(search, movers, i + 1);
        unchoose(search);
    }
    return works;
}

static size_t moves_to_beat(const struct search *search)
{
    return search->best.count > 0 ? search->best.count : SIZE_MAX;
}

static void make_sure_if_few(struct search *search)
{
    AUTO_VEC struct occupants movers = {0};
    FOR_EACH (site, search->layout->sites)
        site_list_movers(site, &movers);
    if (movers.count > FEW_MOVERS)
        return;

    search->is_imperfect = false;
    for (search->most = 1; search->most <= movers.count && search->most < moves_to_beat(search);
         search->most++)
        try_every_set(search, &movers, 0);
}

static void list_domains(struct search *search)
{
    symbol key = search->party->topology_key;
    SCOPED(map_free) struct map seen = {0};
    if (!key) {
        VEC_PUSH(search->domains, NULL);
        return;
    }
    FOR_EACH (site, search->layout->sites) {
        const struct label *label = labels_find(site->node->meta.labels, key);
        if (label && label->value && !map_put(&seen, label->value->text, search))
            VEC_PUSH(search->domains, label->value);
    }
}

static struct bulk least_member(const struct layout *layout, const struct party *party)
{
    struct bulk least = bulk_needed(party->members.items[0], layout->card_mib);
    FOR_EACH (member, party->members) {
        struct bulk own = bulk_needed(*member, layout->card_mib);
        for (enum bulk_measure measure = 0; measure < BULK_COUNT; measure++)
            least.of[measure] = LESSER(least.of[measure], own.of[measure]);
    }
    return least;
}

struct solution search_moves(struct layout *layout, const struct party *party, int64_t effort)
{
    int64_t end = layout->spent + effort;
    struct search search = {layout, party, least_member(layout, party), .is_dive = true,
                            .until = end - effort / 3};
    list_domains(&search);
    make_pass(&search, SIZE_MAX);

    search.is_dive = false;
    search.is_imperfect = party->has_substitutes;
    search.until = end;
    for (size_t most = 1; most < moves_to_beat(&search) && !is_spent(&search); most++)
        if (make_pass(&search, most) || !search.met_most)
            break;
    if (search.is_imperfect)
        make_sure_if_few(&search);

    VEC_FREE(search.domains);
    VEC_FREE(search.chosen);
    map_free(&search.tried);
    arena_free(&search.arena);
    return (struct solution){search.best, search.best.count == 1 || !search.is_imperfect};
}
