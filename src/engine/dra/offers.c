#include "engine/dra/offers.h"

static int compare_slices(const void *left, const void *right)
{
    const struct device_slice *a = *(const struct device_slice *const *)left;
    const struct device_slice *b = *(const struct device_slice *const *)right;
    int order = strcmp(a->pool_id, b->pool_id);
    return order ? order : strcmp(a->meta.key, b->meta.key);
}

static bool has_twin(const struct device_stock *stock, const struct device *device)
{
    INDEX_FOR_EACH (const struct device, other, &stock->devices, device->id)
        if (other != device && other->slice->generation == device->slice->generation)
            return true;
    return false;
}

/* Notes what is amiss with the slice's pool. False if none of its devices may be given out. */
static bool check_pool(struct shelf *shelf, const struct device_slice *own)
{
    const char *fault = NULL;
    int64_t slices = 0;
    INDEX_FOR_EACH (const struct device_slice, slice, &shelf->stock->pools, own->pool_id) {
        if (slice->generation != own->generation)
            continue;
        slices++;
        FOR_EACH (device, slice->devices)
            if (has_twin(shelf->stock, device))
                fault =
                    arena_printf(shelf->arena, "pool %s has two devices of one name", own->pool_id);
    }
    if (own->meta.fault.text)
        fault = arena_printf(shelf->arena, "berth cannot read ResourceSlice %s: %s", own->meta.key,
                             own->meta.fault.text);
    if (fault || slices != own->slices_in_pool)
        shelf->unsettled_pool = text_or(shelf->unsettled_pool, own->pool_id);
    shelf->doubt = text_or(shelf->doubt, fault);
    return !fault;
}

static struct offer make_offer(const struct device_stock *stock, const struct device *device)
{
    struct offer offer = {.device = device};
    INDEX_FOR_EACH (const struct device_grant, grant, &stock->grants, device->id) {
        offer.is_taken = true;
        offer.is_taken_whole |= !grant->is_share || !device->facts.allows_multiple_allocations;
    }
    return offer;
}

static void add_slice(struct shelf *shelf, const struct device_slice *slice,
                      const struct host *host)
{
    size_t before = shelf->offers.count;
    FOR_EACH (device, slice->devices)
        if (device_reaches(device, host->name, host->node->meta.labels))
            VEC_PUSH(shelf->offers, make_offer(shelf->stock, device));
    if ((shelf->offers.count > before || slice->node_name) && !check_pool(shelf, slice))
        shelf->offers.count = before;
}

void offers_gather(struct shelf *shelf, const struct host *host)
{
    AUTO_VEC VEC(const struct device_slice *) slices = {0};
    for (const char *const *key = WORDS(host->name->text, ""); *key; key++)
        INDEX_FOR_EACH (const struct device_slice, slice, &shelf->stock->slices, *key)
            if (slice->generation == stock_newest_generation(shelf->stock, slice->pool_id))
                VEC_PUSH(slices, slice);
    SORT(slices, compare_slices);
    FOR_EACH (slice, slices)
        add_slice(shelf, *slice, host);
}

void offers_free(struct shelf *shelf)
{
    VEC_FREE(shelf->offers);
    map_free(&shelf->counters);
}

static wide *open_counter(struct shelf *shelf, const struct device *device, const char *name)
{
    wide *left = map_get(&shelf->counters, name);
    if (!left) {
        left = ARENA_NEW(shelf->arena, wide);
        *left = stock_counter_left(shelf->stock, device, name);
        map_put(&shelf->counters, name, left);
    }
    return left;
}

/* Put off until a device is a candidate, since it is the dearest part. */
static void open_amounts(struct shelf *shelf, struct offer *offer)
{
    const struct device *device = offer->device;
    struct device_values capacity = device->facts.capacity;
    if (!offer->counters_left && device->counters.count > 0) {
        offer->counters_left = arena_alloc(shelf->arena, device->counters.count, sizeof(wide *));
        for (size_t i = 0; i < device->counters.count; i++)
            offer->counters_left[i] = open_counter(shelf, device, device->counters.items[i].name);
    }
    if (!offer->capacity_left && device->facts.allows_multiple_allocations) {
        offer->capacity_left = arena_alloc(shelf->arena, capacity.count + 1, sizeof(wide));
        for (size_t i = 0; i < capacity.count; i++)
            offer->capacity_left[i] =
                capacity.items[i].number - stock_consumed(shelf->stock, device, &capacity.items[i]);
    }
}

/* Negative if the policy allows no amount that large. */
static wide round_up(const struct capacity_policy *policy, wide asked)
{
    FOR_EACH (choice, policy->choices)
        if (*choice >= asked)
            return *choice;
    wide over = GREATER(asked - policy->least, 0);
    if (policy->step > 0)
        over = (over + policy->step - 1) / policy->step * policy->step;
    return policy->choices.count > 0 || policy->least + over > policy->most ? -1
                                                                            : policy->least + over;
}

/* False if the device, were it idle, could not give the capacity that is asked. */
static bool measure(struct arena *arena, const struct device_ask *ask, const struct device *device,
                    struct device_amounts *consumed)
{
    struct device_values capacity = device->facts.capacity;
    bool is_shared = device->facts.allows_multiple_allocations;
    if (is_shared)
        SPAN_ALLOC(arena, *consumed, capacity.count);
    for (size_t i = 0; is_shared && i < capacity.count; i++)
        consumed->items[i] =
            (struct device_amount){device->policies[i].name, device->policies[i].usual};

    FOR_EACH (asked, ask->capacity) {
        const struct device_value *value = device_find_value(device, capacity, asked->name);
        if (!value)
            return false;
        ptrdiff_t at = value - capacity.items;
        wide milli = is_shared ? round_up(&device->policies[at], asked->milli) : asked->milli;
        if (milli < 0 || milli > value->number)
            return false;
        if (is_shared)
            consumed->items[at].milli = milli;
    }
    return true;
}

static int select_device(struct shelf *shelf, const struct resolved_ask *resolved,
                         const struct device *device, struct error *err)
{
    FOR_EACH (selector, resolved->selectors) {
        if (shelf->spent > MOST_DEVICE_EFFORT)
            return error_set(err, "the pod's selectors cost too much in all");
        int result = device_selector_test(*selector, device, &shelf->spent, err);
        if (result <= 0)
            return result;
    }
    return 1;
}

static bool is_usable(struct shelf *shelf, const struct device_ask *ask,
                      const struct device *device)
{
    FOR_EACH (taint, device->taints)
        if (!tolerations_cover(ask->tolerations, taint))
            return false;
    if (device->unsupported && !shelf->doubt)
        shelf->doubt = arena_printf(shelf->arena, "device %s uses %s, which is not supported yet",
                                    device->id, device->unsupported);
    return !device->unsupported;
}

static void consider(struct shelf *shelf, const struct resolved_ask *resolved, struct offer *offer,
                     struct shortlist *list)
{
    const struct device_ask *ask = resolved->ask;
    bool is_free = ask->is_admin || !offer->is_taken_whole;
    if (!is_free && ask->count > 0)
        return;

    struct error err;
    struct candidate_device candidate = {.offer = offer};
    int result = select_device(shelf, resolved, offer->device, &err);
    if (result < 0)
        list->error = arena_printf(shelf->arena, "request %s: a selector fails on device %s: %s",
                                   ask->name, offer->device->id, err.message);
    if (result <= 0 || !measure(shelf->arena, ask, offer->device, &candidate.consumed))
        return;
    list->matches += ask->count == 0;
    if (is_free && is_usable(shelf, ask, offer->device)) {
        list->has_first_match |= list->matches == 1;
        open_amounts(shelf, offer);
        list->devices.items[list->devices.count++] = candidate;
    }
}

struct shortlist offers_shortlist(struct shelf *shelf, const struct resolved_ask *resolved)
{
    const struct device_ask *ask = resolved->ask;
    struct shortlist list = {.needed = (size_t)ask->count};
    list.devices.items =
        arena_alloc(shelf->arena, shelf->offers.count, sizeof(struct candidate_device));
    if (ask->count == 0 && shelf->unsettled_pool)
        list.error = arena_printf(
            shelf->arena, "request %s asks for all devices, but pool %s is incomplete or invalid",
            ask->name, shelf->unsettled_pool);
    FOR_EACH (offer, shelf->offers)
        if (!list.error)
            consider(shelf, resolved, offer, &list);

    if (ask->count == 0)
        list.needed = list.error || list.matches == 0 ? list.devices.count + 1 : list.matches;
    return list;
}
