#include "explain/defragment/party.h"

static void list_stand_ins(struct inquiry *inquiry, const struct roster *roster,
                           struct pod_list *members)
{
    FOR_EACH (role, roster->roles) {
        for (int64_t number = role->present + 1; number <= role->minimum; number++) {
            AUTO(object_release)
            const struct object *stand_in =
                &task_group_stand_in(&inquiry->cluster->catalog, roster->declarer, role->declared,
                                     number)
                     ->meta;
            VEC_PUSH(*members, inquiry_keep(inquiry, stand_in));
        }
    }
}

static int compare_sizes(const void *left, const void *right)
{
    const struct pod *a = *(const struct pod *const *)left, *b = *(const struct pod *const *)right;
    struct bulk bulk_a = bulk_needed(a, 0), bulk_b = bulk_needed(b, 0);
    for (enum bulk_measure measure = 0; measure < BULK_COUNT; measure++)
        if (bulk_a.of[measure] != bulk_b.of[measure])
            return COMPARE(bulk_b.of[measure], bulk_a.of[measure]);
    return pod_compare_age(a, b);
}

/* Of members that the gang can do without, the largest are left out. */
static void list_needed(struct party *party, struct roster *roster)
{
    SORT(roster->waiting, compare_sizes);
    for (size_t i = roster->waiting.count; i-- > 0;) {
        const struct pod *member = roster->waiting.items[i];
        struct gang_role *role = roster_role(roster, member);
        int64_t lack = roster_lack(roster);
        roster_count(roster, member);
        if (roster_lack(roster) < lack) {
            VEC_PUSH(party->members, member);
            continue;
        }
        roster->present--;
        if (role)
            role->present--;
        party->has_substitutes |=
            party->members.count > 0 && member->shape != party->members.items[0]->shape;
    }
}

struct party party_gather(struct layout *layout, const struct waiter *waiter)
{
    const struct pod *pod = waiter->pod;
    struct party party = {waiter, .are_alike = true};
    SCOPED(arena_free) struct arena arena = {0};
    struct roster roster = {0};
    if (pod->membership->gang && pod->waiting->gates.count == 0)
        roster = roster_of(&arena, layout->inquiry->cluster, pod);

    party.topology_key = roster.topology.required;
    if (!roster.declarer)
        list_needed(&party, &roster);
    else if (!roster_has_begun(&roster) && roster.succeeded == 0)
        list_stand_ins(layout->inquiry, &roster, &party.members);

    if (party.members.count > 0)
        party.gang = pod->membership->gang->text;
    else
        VEC_PUSH(party.members, pod);
    SORT(party.members, compare_sizes);
    FOR_EACH (member, party.members)
        party.are_alike &= (*member)->shape == party.members.items[0]->shape;
    return party;
}

void party_free(struct party *party)
{
    VEC_FREE(party->members);
}

bool party_may_use(const struct party *party, symbol domain, const struct site *site)
{
    const struct label *label =
        domain ? labels_find(site->node->meta.labels, party->topology_key) : NULL;
    return !domain || (label && label->value == domain);
}

static bool seat_in(struct layout *layout, const struct party *party, symbol domain,
                    const struct pod *member)
{
    struct inquiry *inquiry = layout->inquiry;
    layout_charge_decision(layout);
    if (!domain)
        return inquiry_place(inquiry, member);
    if (!inquiry_fits(inquiry, member))
        return false;

    const struct hosts *feasible = engine_feasible(inquiry->engine);
    FOR_EACH (host, *feasible)
        if (party_may_use(party, domain, &layout->sites.items[(*host)->position]))
            return inquiry_place_on(inquiry, member, *host);
    return false;
}

struct seating party_seat(struct layout *layout, const struct party *party, symbol domain)
{
    size_t count = party->members.count;
    if (count == 1) /* which is asked about only when it is known not to fit */
        return (struct seating){party->members.items[0], 1};
    for (size_t i = 0; i < count; i++)
        if (!seat_in(layout, party, domain, party->members.items[i]))
            return (struct seating){party->members.items[i], count - i};
    return (struct seating){0};
}
