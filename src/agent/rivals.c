/* A rival is never asked what it offers: a second ListAndWatch would take its health updates from
 * the kubelet. Its socket's name, or the kubelet's own list, gives it away. */
#include "agent/state.h"

static bool is_ours(const struct supply *supply, const char *name)
{
    FOR_EACH (plugin, supply->plugins)
        if (plugin_is_listening(*plugin) &&
            text_equal(name, plugin_socket_name(&supply->agent->pass, plugin_resource(*plugin))))
            return true;
    return false;
}

/* The first live socket there that has one of the words in its name. */
static const char *find_socket(const struct supply *supply, const char *directory,
                               const char *const *words)
{
    struct arena *arena = &supply->agent->pass;
    struct texts names = sysroot_list((struct sysroot){"", arena}, "%s", directory);
    FOR_EACH (name, names) {
        /* Those for network cards, and for cards that are passed to virtual machines, are no
         * rivals. */
        bool is_suspect = text_mentions_any(*name, words) &&
                          !text_mentions_any(*name, WORDS("rdma", "sriov", "hostdev", "kubevirt",
                                                          "compute-domain", "nic"));
        if (is_suspect && !is_ours(supply, *name) &&
            grpc_socket_is_live(arena_printf(arena, "%s/%s", directory, *name)))
            return *name;
    }
    return NULL;
}

/* A resource that the agent does not serve, and that has one of its devices or one of its names. */
static const char *find_resource(const struct supply *supply)
{
    FOR_EACH (listed, supply->agent->lister.healthy)
        FOR_EACH (card, supply->stock.cards)
            FOR_EACH (device, card->devices)
                if ((text_equal(listed->resource, device->resource) ||
                     text_starts_with(listed->id, device->id)) &&
                    !offers_find_plugin(supply, listed->resource))
                    return listed->resource;
    return NULL;
}

struct rival rivals_find(struct supply *supply)
{
    struct agent *agent = supply->agent;
    const char *vendor = VENDORS[supply->backend->vendor].name, *name;
    if (supply->stock.cards.count == 0)
        return (struct rival){0};
    if ((name = find_socket(supply, agent->registry_directory,
                            WORDS(arena_printf(&agent->pass, "gpu.%s.com", vendor)))))
        return (struct rival){arena_printf(&agent->pass, "the DRA driver at %s", name), false};

    const char *resource = find_resource(supply);
    if ((name = find_socket(supply, agent->plugin_directory, WORDS(vendor))))
        return (struct rival){arena_printf(&agent->pass, "the device plugin at %s", name),
                              !resource};
    return (struct rival){
        resource ? arena_printf(&agent->pass, "the device plugin for %s", resource) : NULL, false};
}
