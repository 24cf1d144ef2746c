#include "explain/doctor/devices.h"

#include "explain/doctor/rule.h"

struct listed_device {
    const struct listed_device *next; /* on the same node */
    const char *driver, *type;
    const struct record *holder;
};

struct count {
    int64_t total, free, held;
};

bool devices_kind_is_known(const struct doctor *doctor, enum kind kind, const char *ns)
{
    bool has_api = false;
    for (enum kind other = KIND_DEVICE_CLASS; other <= KIND_DEVICE_SLICE; other++)
        has_api |= doctor->records->of[other].count > 0;
    return doctor_sees_all(doctor, kind, ns) || (has_api && doctor->seen[kind] == STATE_OMITTED);
}

const char *devices_claim_name(const struct record *pod, const struct tree *entry)
{
    const struct tree *made = tree_find(record_at(pod, "status.resourceClaimStatuses"), "name",
                                        tree_text_at(entry, "name"));
    return text_or(tree_text_at(entry, "resourceClaimName"),
                   tree_text_at(made, "resourceClaimName"));
}

static const struct tree *terms_of(const struct tree *request)
{
    const struct tree *terms = tree_get(request, "exactly");
    terms = terms ? terms : tree_first(tree_get(request, "firstAvailable"));
    return terms ? terms : request;
}

const char *devices_class_name(const struct tree *request)
{
    return tree_text_at(terms_of(request), "deviceClassName");
}

struct device_need devices_needed(struct doctor *doctor, const struct record *pod)
{
    struct device_need need = {0};
    TREE_FOR_EACH (entry, record_at(pod, "spec.resourceClaims")) {
        const struct record *claim = records_find(doctor->records, KIND_DEVICE_CLAIM, pod->ns,
                                                  devices_claim_name(pod, entry));
        if (record_at(claim, "status.allocation"))
            continue;
        TREE_FOR_EACH (request, record_at(claim, "spec.devices.requests")) {
            need.class_name = text_or(need.class_name, devices_class_name(request));
            if (need.class_name && text_equal(need.class_name, devices_class_name(request)))
                need.count +=
                    LESSER(GREATER(tree_int_at(terms_of(request), "count", 1), 1), INT32_MAX);
        }
    }
    return devices_kind_is_known(doctor, KIND_DEVICE_SLICE, NULL) ? need : (struct device_need){0};
}

static const char *identify(struct doctor *doctor, const char *driver, const char *pool,
                            const char *name)
{
    return doctor_text(doctor, "device %s %s %s", text_or(driver, ""), text_or(pool, ""),
                       text_or(name, ""));
}

static void index_slice(struct doctor *doctor, const struct tree *spec)
{
    const char *node =
        doctor_text(doctor, "devices of %s", text_or(tree_text_at(spec, "nodeName"), ""));
    TREE_FOR_EACH (entry, tree_get(spec, "devices")) {
        const struct tree *traits = tree_get(entry, "basic") ? tree_get(entry, "basic") : entry;
        struct listed_device *device = ARENA_NEW(doctor->arena, struct listed_device);
        *device = (struct listed_device){map_get(&doctor->memos, node),
                                         text_or(tree_text_at(spec, "driver"), "?"),
                                         .type = tree_text_at(traits, "attributes.type.string")};
        map_put(&doctor->memos, node, device);
        map_put(&doctor->memos,
                identify(doctor, device->driver, tree_text_at(spec, "pool.name"),
                         tree_text_at(entry, "name")),
                device);
    }
}

static void index_devices(struct doctor *doctor)
{
    FOR_EACH (slice, doctor->records->of[KIND_DEVICE_SLICE])
        index_slice(doctor, record_at(*slice, "spec"));
    FOR_EACH (claim, doctor->records->of[KIND_DEVICE_CLAIM]) {
        TREE_FOR_EACH (result, record_at(*claim, "status.allocation.devices.results")) {
            struct listed_device *device =
                map_get(&doctor->memos,
                        identify(doctor, tree_text_at(result, "driver"),
                                 tree_text_at(result, "pool"), tree_text_at(result, "device")));
            if (device && !tree_true_at(result, "adminAccess") && !tree_get(result, "shareID"))
                device->holder = *claim;
        }
    }
}

static const struct listed_device *devices_of(struct doctor *doctor, const struct host *host)
{
    if (!map_put(&doctor->memos, "devices are indexed", doctor))
        index_devices(doctor);
    AUTO_FREE char *key = xasprintf("devices of %s", host->name->text);
    return map_get(&doctor->memos, key);
}

bool devices_published(struct doctor *doctor, const struct host *host)
{
    const struct listed_device *device = devices_of(doctor, host);
    while (device && text_mentions_any(device->driver, WORDS("net", "rdma", "sriov", "cpu",
                                                             "memory", "compute-domain")))
        device = device->next;
    return device;
}

static bool quotes(const char *expression, const char *word)
{
    for (const char *at = expression; *word && (at = strstr(at, word)); at++)
        if (at > expression && strchr("'\"", at[-1]) && at[strlen(word)] == at[-1])
            return true;
    return false;
}

static bool selects(const struct record *class, const struct listed_device *device)
{
    const char *expression =
        text_or(tree_text_at(tree_first(record_at(class, "spec.selectors")), "cel.expression"), "");
    return (!strstr(expression, "driver") || quotes(expression, device->driver)) &&
           (!strstr(expression, ".type") || !device->type || quotes(expression, device->type));
}

static struct count count_devices(struct doctor *doctor, const char *class_name,
                                  const struct host *host, const struct record *claim)
{
    const struct listed_device *first = devices_of(doctor, host);
    const struct record *class =
        records_find(doctor->records, KIND_DEVICE_CLASS, "", first ? class_name : NULL);
    struct count count = {0};
    for (const struct listed_device *device = first; device; device = device->next) {
        if (selects(class, device)) {
            count.total++;
            count.free += !device->holder;
            count.held += device->holder == claim;
        }
    }
    return count;
}

int64_t devices_free(struct doctor *doctor, const char *class_name, const struct host *host)
{
    return count_devices(doctor, class_name, host, NULL).free;
}

int64_t devices_total(struct doctor *doctor, const char *class_name, const struct host *host)
{
    return count_devices(doctor, class_name, host, NULL).total;
}

unsigned devices_obstacle(struct doctor *doctor, struct device_need need, const struct host *host)
{
    struct count count = count_devices(doctor, need.class_name, host, NULL);
    if (count.total < need.count)
        return count.total == 0 ? OBSTACLE_GPUS_NONE : OBSTACLE_GPUS_SMALL;
    return count.free < need.count ? OBSTACLE_GPUS_BUSY : 0;
}

int64_t devices_held_by(struct doctor *doctor, const struct record *claim, const char *class_name,
                        const struct host *host)
{
    return count_devices(doctor, class_name, host, claim).held;
}
