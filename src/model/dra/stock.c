#include "model/dra/stock.h"

static void update(struct index *index, const char *key, const void *value, int sign)
{
    (sign > 0 ? index_add : index_drop)(index, key, value);
}

static void apply_grants(struct device_stock *stock, struct device_grants grants, int sign)
{
    FOR_EACH (grant, grants)
        if (!grant->is_admin)
            update(&stock->grants, grant->id, grant, sign);
}

static void apply_slice(struct device_stock *stock, const struct device_slice *slice, int sign)
{
    update(&stock->slices, symbol_text(slice->node_name), slice, sign);
    update(&stock->pools, slice->pool_id, slice, sign);
    FOR_EACH (device, slice->devices)
        update(&stock->devices, device->id, device, sign);
}

struct resident stock_resident(const struct object *object)
{
    if (object->kind == KIND_HOLD)
        return (struct resident){((const struct hold *)object)->pod, (const struct hold *)object};
    const struct pod *pod = (const struct pod *)object;
    return (struct resident){object->kind == KIND_POD && pod_is_resident(pod) ? pod : NULL, NULL};
}

void device_stock_apply(struct device_stock *stock, const struct object *object, int sign)
{
    struct resident resident = stock_resident(object);
    if (object->kind == KIND_DEVICE_SLICE)
        apply_slice(stock, (const struct device_slice *)object, sign);
    if (object->kind == KIND_DEVICE_CLAIM)
        apply_grants(stock, ((const struct device_claim *)object)->grants, sign);
    if (resident.hold)
        FOR_EACH (choice, resident.hold->devices)
            apply_grants(stock, choice->grants, sign);
    if (resident.pod)
        FOR_EACH (use, resident.pod->claims)
            if (use->key)
                update(&stock->users, use->key->text, object, sign);
}

void device_stock_free(struct device_stock *stock)
{
    index_free(&stock->slices);
    index_free(&stock->pools);
    index_free(&stock->devices);
    index_free(&stock->grants);
    index_free(&stock->users);
}

/* Bound pods come first and promises last, so that a newcomer seldom moves a charge. */
static int compare_users(const struct object *a, const struct object *b)
{
    struct resident left = stock_resident(a), right = stock_resident(b);
    int order = COMPARE(left.hold ? 1 + hold_is_promise(left.hold) : 0,
                        right.hold ? 1 + hold_is_promise(right.hold) : 0);
    return order ? order : pod_compare_age(left.pod, right.pod);
}

const struct object *stock_first_user(const struct device_stock *stock, const char *key,
                                      const struct object *except)
{
    const struct object *first = NULL;
    INDEX_FOR_EACH (const struct object, user, &stock->users, key)
        if (user != except && (!first || compare_users(user, first) < 0))
            first = user;
    return first;
}

bool stock_claim_runs(const struct device_stock *stock, const char *key)
{
    INDEX_FOR_EACH (const struct object, user, &stock->users, key)
        if (user->kind == KIND_POD)
            return true;
    return false;
}

const struct hold *stock_find_chooser(const struct device_stock *stock,
                                      const struct device_claim *claim)
{
    const struct hold *first = NULL;
    INDEX_FOR_EACH (const struct object, user, &stock->users, claim->meta.key) {
        const struct hold *hold = stock_resident(user).hold;
        const struct device_choice *choice =
            hold ? device_choices_find(hold->devices, claim->meta.key) : NULL;
        if (choice && !choice->claim->is_allocated &&
            text_equal(choice->claim->meta.uid, claim->meta.uid) &&
            (!first || compare_users(user, &first->meta) < 0))
            first = hold;
    }
    return first;
}

int64_t stock_newest_generation(const struct device_stock *stock, const char *pool_id)
{
    int64_t newest = INT64_MIN;
    INDEX_FOR_EACH (const struct device_slice, slice, &stock->pools, pool_id)
        newest = GREATER(newest, slice->generation);
    return newest;
}

const struct device *stock_find_device(const struct device_stock *stock, const char *id)
{
    const struct device *found = NULL;
    INDEX_FOR_EACH (const struct device, device, &stock->devices, id)
        if (device->slice->generation == stock_newest_generation(stock, device->slice->pool_id) &&
            (!found || strcmp(device->slice->meta.key, found->slice->meta.key) < 0))
            found = device;
    return found;
}

static wide consumed_by(const struct device_grant *grant, const struct device *device,
                        const struct device_value *capacity)
{
    FOR_EACH (amount, grant->consumed)
        if (device_find_value(device, device->facts.capacity, amount->name) == capacity)
            return amount->milli;
    return 0;
}

/* A claim, and the hold of each pod that uses it, all list its grant. The largest counts. */
static bool is_outdone(const struct bucket *grants, size_t at, const struct device *device,
                       const struct device_value *capacity)
{
    const struct device_grant *grant = grants->values.items[at];
    for (size_t i = 0; i < grants->values.count; i++) {
        const struct device_grant *other = grants->values.items[i];
        if (other->position != grant->position ||
            !text_equal(other->claim->meta.key, grant->claim->meta.key))
            continue;
        wide more = consumed_by(other, device, capacity) - consumed_by(grant, device, capacity);
        if (more > 0 || (more == 0 && i < at))
            return true;
    }
    return false;
}

wide stock_consumed(const struct device_stock *stock, const struct device *device,
                    const struct device_value *capacity)
{
    const struct bucket *grants = index_get(&stock->grants, device->id);
    wide sum = 0;
    for (size_t i = 0; grants && i < grants->values.count; i++)
        if (!is_outdone(grants, i, device, capacity))
            sum += consumed_by(grants->values.items[i], device, capacity);
    return sum;
}

static wide counter_used_in(const struct device_stock *stock, const struct device_slice *slice,
                            const char *name)
{
    wide used = 0;
    FOR_EACH (device, slice->devices)
        if (index_get(&stock->grants, device->id))
            FOR_EACH (counter, device->counters)
                used += text_equal(counter->name, name) ? counter->milli : 0;
    return used;
}

wide stock_counter_left(const struct device_stock *stock, const struct device *device,
                        const char *counter)
{
    wide offered = -1, used = 0;
    INDEX_FOR_EACH (const struct device_slice, slice, &stock->pools, device->slice->pool_id) {
        if (slice->generation != device->slice->generation)
            continue;
        FOR_EACH (shared, slice->counters)
            if (text_equal(shared->name, counter) && (offered < 0 || shared->milli < offered))
                offered = shared->milli;
        used += counter_used_in(stock, slice, counter);
    }
    return offered < 0 ? -1 : offered - used;
}
