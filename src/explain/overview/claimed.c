#include "explain/overview/claimed.h"

#define MILLI_PER_MIB ((wide)1000 << 20)

/* What is left of each counter, by name, once the devices that are shown have had theirs. */
struct counters {
    struct arena arena;
    struct map left;
};

static void counters_free(struct counters *counters)
{
    map_free(&counters->left);
    arena_free(&counters->arena);
}

/* A partitionable card is offered in many ways that overlap. Of those that are free, as many are
 * shown as could be had together, in the driver's order. */
static bool take_counters(struct counters *counters, const struct device_stock *stock,
                          const struct device *device)
{
    FOR_EACH (counter, device->counters) {
        wide *left = map_get(&counters->left, counter->name);
        if (!left) {
            left = ARENA_NEW(&counters->arena, wide);
            *left = stock_counter_left(stock, device, counter->name);
            map_put(&counters->left, counter->name, left);
        }
        if (*left < counter->milli)
            return false;
    }
    FOR_EACH (counter, device->counters)
        *(wide *)map_get(&counters->left, counter->name) -= counter->milli;
    return true;
}

static int64_t part_of(wide taken, const struct device_value *capacity)
{
    return capacity && capacity->number > 0
               ? (int64_t)LESSER(taken * WHOLE_MILLI / capacity->number, WHOLE_MILLI)
               : 0;
}

static bool is_whole(const struct device *device, const struct device_grant *grant)
{
    return !grant->is_share || !device->facts.allows_multiple_allocations;
}

/* A claim that no pod runs on holds its devices all the same. */
static struct card_holder find_holder(struct muster *muster, const struct device *device,
                                      const struct device_grant *grant)
{
    struct overview *overview = muster->overview;
    const struct object *claim = &grant->claim->meta;
    const struct object *user = stock_first_user(&muster->cluster->stock, claim->key, NULL);
    struct card_holder holder =
        user ? muster_holder(muster, stock_resident(user).pod)
             : (struct card_holder){
                   .name = arena_printf(&overview->arena, "ResourceClaim %s", claim->key)};
    holder.milli = is_whole(device, grant) ? WHOLE_MILLI : 0;
    FOR_EACH (amount, grant->consumed) {
        int64_t part =
            part_of(amount->milli, device_find_value(device, device->facts.capacity, amount->name));
        holder.milli = GREATER(holder.milli, part);
    }
    return holder;
}

static struct lot make_lot(struct muster *muster, const struct device *device)
{
    const struct device_stock *stock = &muster->cluster->stock;
    const struct device_value *model =
        device_find_value(device, device->facts.attributes, "productName");
    const struct device_value *memory = device_find_value(device, device->facts.capacity, "memory");
    struct card_view view = {
        .id = arena_strdup(&muster->overview->arena, device->id),
        .model = overview_share_text(muster->overview, text_or(model ? model->text : NULL, "")),
        .memory_mib = memory ? wide_clamp(memory->number / MILLI_PER_MIB) : 0,
        .fault = device->taints.count > 0 ? "tainted" : NULL,
    };

    AUTO_VEC struct holder_list holders = {0};
    int64_t held_milli = 0;
    INDEX_FOR_EACH (const struct device_grant, grant, &stock->grants, device->id) {
        VEC_PUSH(holders, find_holder(muster, device, grant));
        held_milli = is_whole(device, grant) ? WHOLE_MILLI : held_milli;
    }
    FOR_EACH (capacity, device->facts.capacity) {
        int64_t part = part_of(stock_consumed(stock, device, capacity), capacity);
        held_milli = GREATER(held_milli, part);
    }
    muster_seat(muster, &view, &holders, held_milli);
    return (struct lot){view, 1, .resource = CLAIMED_DEVICES};
}

void claimed_gather(struct muster *muster, struct lots *lots)
{
    const struct device_stock *stock = &muster->cluster->stock;
    AUTO_VEC VEC(const struct device_slice *) slices = {0};
    INDEX_FOR_EACH (const struct device_slice, slice, &stock->slices, muster->host->name->text)
        if (text_starts_with(text_or(slice->driver, ""), "gpu.") &&
            slice->generation == stock_newest_generation(stock, slice->pool_id))
            VEC_PUSH(slices, slice);
    SORT(slices, object_compare_keys);

    SCOPED(counters_free) struct counters counters = {0};
    FOR_EACH (slice, slices)
        FOR_EACH (device, (*slice)->devices)
            if (index_get(&stock->grants, device->id) || take_counters(&counters, stock, device))
                VEC_PUSH(*lots, make_lot(muster, device));
}
