/* Backtracking, first fit. The devices of one request are tried as a set, never in another order,
 * and the search is bounded by steps and not by time, so that its answer can be repeated. */
#include "engine/dra/offers.h"

enum {
    MOST_STEPS = 100 * 1000,
    EFFORT_OF_A_STEP = 25
};

struct pick {
    size_t request;
    const struct resolved_ask *resolved;
    const struct candidate_device *candidate;
};

struct search {
    struct shelf shelf;
    struct resolved_requests requests;
    struct shortlist **lists; /* by request and ask; with no devices until it is needed */
    VEC(struct pick) picks;
    size_t steps;
    const char *error;
};

static void search_free(struct search *search)
{
    *search->requests.effort += search->shelf.spent + (uint64_t)search->steps * EFFORT_OF_A_STEP;
    offers_free(&search->shelf);
    VEC_FREE(search->picks);
}

static bool has_stopped(const struct search *search)
{
    return search->error || search->steps > MOST_STEPS;
}

static const struct device_claim *claim_of(const struct search *search, size_t request)
{
    return search->requests.items[request].claim;
}

static const struct shortlist *list_of(struct search *search, size_t request, size_t ask)
{
    const struct resolved_request *resolved = &search->requests.items[request];
    if (!search->lists[request])
        search->lists[request] =
            arena_alloc(search->shelf.arena, resolved->asks.count, sizeof(struct shortlist));
    struct shortlist *list = &search->lists[request][ask];
    if (list->needed == 0)
        *list = offers_shortlist(&search->shelf, &resolved->asks.items[ask]);
    return list;
}

static bool binds(const struct device_constraint *constraint, const struct pick *pick)
{
    FOR_EACH (name, constraint->requests)
        if (device_ask_is_named(pick->resolved->ask, symbol_text(*name)))
            return true;
    return constraint->requests.count == 0;
}

static const struct device_value *attribute_of(const struct pick *pick, const char *name)
{
    const struct device *device = pick->candidate->offer->device;
    return device_find_value(device, device->facts.attributes, name);
}

static bool keeps(const struct search *search, const struct device_constraint *constraint,
                  const struct pick *pick)
{
    const struct device_value *own = attribute_of(pick, constraint->attribute);
    if (!own)
        return false;
    FOR_EACH (earlier, search->picks) {
        if (claim_of(search, earlier->request) != claim_of(search, pick->request) ||
            !binds(constraint, earlier))
            continue;
        const struct device_value *other = attribute_of(earlier, constraint->attribute);
        bool is_same = other->type == own->type && other->number == own->number &&
                       text_equal(other->text, own->text);
        if (is_same == constraint->must_differ)
            return false;
        if (is_same)
            return true; /* the earlier ones match each other */
    }
    return true;
}

/* Admin access takes nothing from others, but a claim never has a whole device twice. */
static bool is_picked(const struct search *search, const struct pick *pick)
{
    const struct offer *offer = pick->candidate->offer;
    if (offer->capacity_left)
        return false;
    if (offer->picks > 0 && !pick->resolved->ask->is_admin)
        return true;
    FOR_EACH (earlier, search->picks)
        if (earlier->candidate->offer == offer &&
            claim_of(search, earlier->request) == claim_of(search, pick->request))
            return true;
    return false;
}

/* `sign` is 1 or -1. False if more is then taken than there is. */
static bool consume(const struct pick *pick, int sign)
{
    if (pick->resolved->ask->is_admin)
        return true;

    struct offer *offer = pick->candidate->offer;
    struct device_amounts consumed = pick->candidate->consumed, counters = offer->device->counters;
    bool is_only_user = !offer->is_taken && offer->picks == (sign < 0), fits = true;
    offer->picks += sign;
    for (size_t i = 0; i < consumed.count; i++)
        fits &= (offer->capacity_left[i] -= consumed.items[i].milli * sign) >= 0;
    for (size_t i = 0; i < counters.count; i++)
        fits &=
            (*offer->counters_left[i] -= is_only_user ? counters.items[i].milli * sign : 0) >= 0;
    return fits;
}

static bool take(struct search *search, struct pick pick)
{
    search->steps++;
    if (is_picked(search, &pick))
        return false;
    FOR_EACH (constraint, claim_of(search, pick.request)->constraints)
        if (binds(constraint, &pick) && !keeps(search, constraint, &pick))
            return false;
    if (!consume(&pick, 1)) {
        consume(&pick, -1);
        return false;
    }
    VEC_PUSH(search->picks, pick);
    return true;
}

static bool meet_from(struct search *search, size_t request);

/* Picks `lacking` more from the list, starting at `from`, and then meets the later requests. */
static bool pick_from(struct search *search, struct pick pick, const struct shortlist *list,
                      size_t from, size_t lacking)
{
    if (lacking == 0)
        return meet_from(search, pick.request + 1);
    for (size_t i = from; i + lacking <= list->devices.count && !has_stopped(search); i++) {
        pick.candidate = &list->devices.items[i];
        if (!take(search, pick))
            continue;
        if (pick_from(search, pick, list, i + 1, lacking - 1))
            return true;
        consume(&VEC_POP(search->picks), -1);
    }
    return false;
}

static bool could_meet(struct search *search, size_t request, const struct shortlist *list,
                       bool is_admin)
{
    size_t in_claim = list->needed, left = 0;
    FOR_EACH (pick, search->picks)
        in_claim += claim_of(search, pick->request) == claim_of(search, request);
    FOR_EACH (each, list->devices)
        left += is_admin || each->offer->capacity_left || each->offer->picks == 0;
    if (in_claim > MOST_DEVICE_GRANTS && left >= list->needed && !search->shelf.doubt)
        search->shelf.doubt = "a claim cannot hold more than 32 devices";
    return left >= list->needed && in_claim <= MOST_DEVICE_GRANTS;
}

static bool is_misread(const struct search *search, size_t request, size_t ask)
{
    return search->requests.predicts_kube_scheduler && ask > 0 &&
           search->requests.items[request].asks.items[ask].ask->count == 0;
}

/* Of a later subrequest for all devices, kube-scheduler 1.34 takes only the first. It then loses
 * its place, and goes on from the second device of the first subrequest. */
static bool meet_as_misread(struct search *search, struct pick pick, const struct shortlist *list)
{
    const struct resolved_ask *best = search->requests.items[pick.request].asks.items;
    const struct shortlist *rest = list_of(search, pick.request, 0);
    pick.candidate = list->devices.items;
    if (list->error || !list->has_first_match || (best->ask->count == 0 && rest->matches == 0) ||
        !take(search, pick))
        return false;
    if (pick_from(search, (struct pick){pick.request, best, NULL}, rest, rest->has_first_match,
                  rest->needed - 1))
        return true;
    consume(&VEC_POP(search->picks), -1);
    return false;
}

static bool meet_from(struct search *search, size_t request)
{
    if (request == search->requests.count)
        return true;
    const struct resolved_request *resolved = &search->requests.items[request];
    for (size_t i = 0; i < resolved->asks.count && !has_stopped(search); i++) {
        const struct shortlist *list = list_of(search, request, i);
        struct pick pick = {request, &resolved->asks.items[i], NULL};
        search->steps++;
        if (is_misread(search, request, i)
                ? meet_as_misread(search, pick, list)
                : could_meet(search, request, list, pick.resolved->ask->is_admin) &&
                      pick_from(search, pick, list, 0, list->needed))
            return true;
        search->error = text_or(search->error, list->error);
    }
    return false;
}

static const char *describe_lack(struct search *search, size_t request)
{
    const struct resolved_request *resolved = &search->requests.items[request];
    const struct device_ask *ask = resolved->asks.items[resolved->asks.count - 1].ask;
    const struct shortlist *list = list_of(search, request, resolved->asks.count - 1);
    return arena_printf(search->shelf.arena, "request %s of %s needs %zu; %zu suitable and free",
                        ask->name, resolved->claim->meta.name, list->needed, list->devices.count);
}

/* Rules out by counting what backtracking would take long over: a request that cannot be met even
 * alone, or more whole devices in all than there are. Returns why, or NULL. */
static const char *count_out(struct search *search)
{
    size_t needed = 0, found = 0;
    for (size_t request = 0; request < search->requests.count; request++) {
        const struct resolved_request *resolved = &search->requests.items[request];
        const struct shortlist *list = list_of(search, request, 0);
        size_t ask = 0;
        while (!list->error && list->devices.count < list->needed &&
               !is_misread(search, request, ask) && ++ask < resolved->asks.count)
            list = list_of(search, request, ask);
        if (list->error)
            return NULL;
        if (ask == resolved->asks.count)
            return describe_lack(search, request);
        if (resolved->asks.count > 1 || resolved->asks.items[0].ask->is_admin)
            continue;
        needed += list->needed;
        FOR_EACH (each, list->devices) {
            found += each->offer->capacity_left || !each->offer->is_counted;
            each->offer->is_counted = true;
        }
    }
    return found >= needed
               ? NULL
               : arena_printf(search->shelf.arena, "the requests need %zu; %zu suitable and free",
                              needed, found);
}

static struct device_grants grant_picks(const struct search *search)
{
    struct device_grants grants;
    SPAN_ALLOC(search->shelf.arena, grants, search->picks.count);
    for (size_t i = 0; i < grants.count; i++) {
        const struct pick *pick = &search->picks.items[i];
        const struct device *device = pick->candidate->offer->device;
        const struct device_claim *claim = claim_of(search, pick->request);
        bool follows = i > 0 && grants.items[i - 1].claim == claim;
        grants.items[i] = (struct device_grant){
            .claim = claim,
            .ask = pick->resolved->ask,
            .id = device->id,
            .position = follows ? grants.items[i - 1].position + 1 : 0,
            .is_admin = pick->resolved->ask->is_admin,
            .is_share = device->facts.allows_multiple_allocations,
            .consumed = pick->candidate->consumed,
            .device = device,
            .device_class = pick->resolved->device_class,
        };
    }
    return grants;
}

struct search_result devices_search(struct arena *arena, const struct device_stock *stock,
                                    const struct host *host, struct resolved_requests requests)
{
    if (requests.count == 0)
        return (struct search_result){.outcome = SEARCH_FOUND};

    SCOPED(search_free) struct search search = {{arena, .stock = stock}, .requests = requests};
    search.lists = arena_alloc(arena, requests.count, sizeof(struct shortlist *));
    offers_gather(&search.shelf, host);
    const char *lack = count_out(&search);
    if (!lack && meet_from(&search, 0))
        return (struct search_result){SEARCH_FOUND, .grants = grant_picks(&search)};
    if (search.steps > MOST_STEPS)
        return (struct search_result){.outcome = SEARCH_TOO_LONG};
    const char *doubt = text_or(search.error, search.shelf.doubt);
    return (struct search_result){doubt ? SEARCH_UNSURE : SEARCH_FAILED,
                                  .detail = text_or(doubt, lack)};
}
