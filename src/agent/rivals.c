/* A rival is never asked what it offers: a second ListAndWatch would take its health updates from
 * the kubelet. Its socket's name, or the kubelet's own list, gives it away. */
#include "agent/state.h"
#include "net/clock.h"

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

static struct rival find_present(struct supply *supply)
{
    struct agent *agent = supply->agent;
    const struct vendor_names *vendor = &VENDORS[supply->backend->vendor];
    const char *name;
    if ((name = find_socket(supply, agent->registry_directory, WORDS(vendor->dra_driver))))
        return (struct rival){.title = arena_printf(&agent->pass, "the DRA driver at %s", name)};

    const char *resource = find_resource(supply);
    if ((name = find_socket(supply, agent->plugin_directory, WORDS(vendor->name))))
        return (struct rival){arena_printf(&agent->pass, "the device plugin at %s", name),
                              !resource, text_starts_with(name, "berth-")};
    return (struct rival){
        .title =
            resource ? arena_printf(&agent->pass, "the device plugin for %s", resource) : NULL};
}

/* One that is restarting, or whose kubelet is, looks just like one that has been removed. */
struct rival rivals_find(struct supply *supply)
{
    struct agent *agent = supply->agent;
    if (supply->stock.cards.count == 0)
        return (struct rival){0};
    struct rival rival = find_present(supply), last = supply->rival;
    if (rival.title) {
        supply->rival_left_ms = 0;
        return rival;
    }
    if (!last.title || last.is_twin)
        return rival;

    supply->rival_left_ms = supply->rival_left_ms ? supply->rival_left_ms : clock_steady_ms();
    if (!agent_has_passed(agent, supply->rival_left_ms + agent->options->recovery_ms))
        rival = (struct rival){"another plugin or driver, which may only be restarting",
                               .may_be_namesake = last.may_be_namesake};
    return rival;
}
