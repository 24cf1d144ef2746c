#include "model/dra/charge.h"

static void add_devices(struct footprint *footprint, const struct device_ask *ask, int64_t count,
                        bool are_whole)
{
    for (enum vendor vendor = 0; are_whole && vendor < VENDOR_COUNT; vendor++)
        if (symbol_is(ask->class_name, VENDORS[vendor].dra_driver))
            footprint->resources.fixed[RESOURCE_GPU + vendor] += count * 1000;

    size_t i = 0;
    while (i < footprint->class_count && footprint->classes[i].name != ask->resource)
        i++;
    if (i == MOST_DEVICE_CLASSES)
        return;
    if (i == footprint->class_count)
        footprint->classes[footprint->class_count++] = (struct amount){ask->resource, 0};
    footprint->classes[i].value += count;
}

/* Which subrequest is met, and whether a part of a device is enough, is known only on a node. */
static void add_least(struct footprint *footprint, const struct device_claim *claim)
{
    FOR_EACH (request, claim->requests) {
        const struct device_ask *ask = request->asks.items;
        if (request->asks.count == 1 && !ask->is_admin)
            add_devices(footprint, ask, GREATER(ask->count, 1), ask->capacity.count == 0);
    }
}

/* Until one of them holds room, a claim that members share is asked for by the oldest. */
static bool has_elder_sharer(const struct cluster *cluster, const struct pod *pod,
                             const struct claim_use *use)
{
    if (use->template_name || !pod->membership->gang)
        return false;
    INDEX_FOR_EACH (const struct pod, member, &cluster->gangs, pod->membership->gang->text)
        FOR_EACH (other, member->claims)
            if (other->key == use->key && pod_is_pending(member) &&
                pod_compare_age(member, pod) < 0)
                return true;
    return false;
}

static bool is_user(const struct cluster *cluster, const struct pod *pod, const char *key)
{
    INDEX_FOR_EACH (const struct object, user, &cluster->stock.users, key)
        if (stock_resident(user).pod == pod)
            return true;
    return false;
}

/* A pod that is only promised room has not been admitted, and so pays for nobody else. */
static bool pays(const struct cluster *cluster, const struct pod *pod, const struct claim_use *use,
                 bool is_placed)
{
    const struct object *first = stock_first_user(&cluster->stock, use->key->text, NULL);
    const struct hold *hold = first ? stock_resident(first).hold : NULL;
    if (hold && hold_is_promise(hold) && !is_user(cluster, pod, use->key->text))
        first = NULL;
    return first ? stock_resident(first).pod == pod
                 : is_placed || !has_elder_sharer(cluster, pod, use);
}

void footprint_add_devices(struct footprint *footprint, const struct cluster *cluster,
                           const struct pod *pod, struct device_choices choices)
{
    FOR_EACH (use, pod->claims) {
        const char *key = symbol_text(use->key);
        const struct device_claim *claim = cluster_get(cluster, KIND_DEVICE_CLAIM, key);
        const struct device_choice *choice = device_choices_find(choices, key);
        if (!claim || !pays(cluster, pod, use, choice))
            continue;
        if (!claim->is_allocated && !choice)
            add_least(footprint, claim);
        struct device_grants grants =
            choice && !claim->is_allocated ? choice->grants : claim->grants;
        FOR_EACH (grant, grants)
            if (grant->ask && !grant->is_admin)
                add_devices(footprint, grant->ask, 1,
                            !grant->is_share || grant->ask->capacity.count == 0);
    }
}

struct footprint footprint_of_resident(const struct cluster *cluster, const struct host *host,
                                       struct resident resident)
{
    struct footprint footprint = footprint_of(resident.pod, host, resident_allocation(&resident));
    footprint_add_devices(&footprint, cluster, resident.pod,
                          resident.hold ? resident.hold->devices : (struct device_choices){0});
    return footprint;
}

static void charge(struct cluster *cluster, const struct object *user, int sign)
{
    struct resident resident = stock_resident(user);
    symbol node_name = resident.hold ? resident.hold->node_name : resident.pod->node_name;
    queue_books_charge(cluster, map_get(&cluster->hosts, symbol_text(node_name)), resident, sign);
}

void devices_charge_dependents(struct cluster *cluster, const struct object *object, int sign)
{
    const struct pod *pod = stock_resident(object).pod;
    if (!cluster->books.is_open ||
        (pod ? pod->claims.count == 0 : object->kind != KIND_DEVICE_CLAIM))
        return;

    SCOPED(map_free) struct map pods = {0}, holds = {0};
    for (size_t i = 0; i < (pod ? pod->claims.count : 1); i++) {
        const char *key = pod ? symbol_text(pod->claims.items[i].key) : object->key;
        const struct object *user = stock_first_user(&cluster->stock, key, object);
        if (user && !map_put(user->kind == KIND_HOLD ? &holds : &pods, user->key, (void *)user))
            charge(cluster, user, sign);
    }
}
