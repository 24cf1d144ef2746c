/* Nothing in the API keeps two schedulers from giving one device to two claims. But one watch shows
 * all claims in the order in which they were written: by the time that it shows berth's allocation,
 * it has shown any rival's that came first. */
#include "engine/dra/search.h"

static bool has_rival(const struct device_stock *stock, const struct device_grant *grant)
{
    INDEX_FOR_EACH (const struct device_grant, other, &stock->grants, grant->id)
        if (!other->device && !(other->is_share && grant->is_share) &&
            !text_equal(other->claim->meta.key, grant->claim->meta.key))
            return true;
    return false;
}

static bool is_overdrawn(const struct device_stock *stock, const struct device *device)
{
    FOR_EACH (capacity, device->facts.capacity)
        if (stock_consumed(stock, device, capacity) > capacity->number)
            return true;
    FOR_EACH (counter, device->counters)
        if (stock_counter_left(stock, device, counter->name) < 0)
            return true;
    return false;
}

bool devices_are_contested(const struct device_stock *stock, struct device_grants grants)
{
    FOR_EACH (grant, grants) {
        const struct device *device = stock_find_device(stock, grant->id);
        if (!grant->is_admin &&
            (has_rival(stock, grant) || (device && is_overdrawn(stock, device))))
            return true;
    }
    return false;
}
