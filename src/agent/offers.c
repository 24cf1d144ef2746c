#include "agent/state.h"
#include "gpu/choice.h"

enum {
    ADMISSION_MS = 1000 /* after which the kubelet lists a pod that it has been allocating for */
};

bool offers_have_driver(const struct supply *supply)
{
    return gpu_set_works(hardware_set(supply->hardware)) && !supply->is_let_go &&
           !hardware_is_stuck(supply->hardware);
}

static bool can_deliver(const struct supply *supply)
{
    return offers_have_driver(supply) && supply->delivery != DELIVERY_NONE;
}

static int allocate(void *context, struct texts ids, struct handout *handout, struct error *err)
{
    struct supply *supply = context;
    const struct gpu_set *set = hardware_set(supply->hardware);
    if (!can_deliver(supply))
        return error_set(err, "the GPUs are not ready; the node's condition " AGENT_CONDITION
                              " says why");
    if (supply->delivery == DELIVERY_CDI &&
        delivery_write_spec(set, &supply->agent->runtime, err) < 0)
        return -1;
    FOR_EACH (id, ids) {
        const struct gpu_device *device = gpu_find_device(set, *id);
        const char *why = device ? health_withdrawal(supply->stock.cards.items[device->card].health,
                                                     handout->arena)
                                 : "the driver does not report it";
        if (why)
            return error_set(err, "%s is withdrawn: %s", *id, why);
        delivery_hand_out(supply->delivery, set, device, handout);
    }
    timer_start(supply->agent->second_look, ADMISSION_MS);
    return 0;
}

static void prefer(void *context, struct texts available, size_t count, struct text_list *chosen)
{
    const struct supply *supply = context;
    if (can_deliver(supply))
        gpu_choose(hardware_set(supply->hardware), available, count, chosen);
}

static void on_change(void *context)
{
    agent_wake(((struct supply *)context)->agent);
}

struct plugin *offers_find_plugin(const struct supply *supply, const char *resource)
{
    FOR_EACH (plugin, supply->plugins)
        if (text_equal(plugin_resource(*plugin), resource))
            return *plugin;
    return NULL;
}

static void add_plugins(struct supply *supply)
{
    AUTO_VEC struct text_list resources = {0};
    stock_list_resources(&supply->stock, &resources);
    FOR_EACH (resource, resources)
        if (!offers_find_plugin(supply, *resource))
            VEC_PUSH(supply->plugins,
                     plugin_new(supply->agent->loop, supply->agent->plugin_directory, *resource,
                                (struct plugin_hooks){allocate, prefer, on_change, supply}));
}

static void update_plugin(struct supply *supply, struct plugin *plugin)
{
    AUTO_VEC struct plugin_devices devices = {0};
    bool is_open = can_deliver(supply);
    FOR_EACH (card, supply->stock.cards) {
        bool is_healthy = is_open && !health_withdrawal(card->health, &supply->agent->pass);
        FOR_EACH (device, card->devices)
            if (!supply->rival.title && text_equal(device->resource, plugin_resource(plugin)))
                VEC_PUSH(devices, (struct plugin_device){device->id, card->card.numa, is_healthy});
    }
    plugin_offer(plugin, &devices);
    if (!supply->rival.title && devices.count > 0)
        plugin_register(plugin, supply->was_displaced);
}

static void choose_delivery(struct supply *supply)
{
    struct agent *agent = supply->agent;
    const struct gpu_set *set = hardware_set(supply->hardware);
    struct error err;
    supply->delivery = delivery_choose(set, &agent->runtime, agent->options->strategy, &agent->pass,
                                       &supply->runtime_check);
    if (supply->delivery != DELIVERY_CDI || !agent->publisher || supply->rival.title)
        return;
    if (delivery_write_spec(set, &agent->runtime, &err) < 0) {
        supply->delivery = DELIVERY_NONE;
        supply->runtime_check =
            (struct check){STAGE_RUNTIME, CHECK_FAILED, arena_strdup(&agent->pass, err.message),
                           "Let the agent write to the runtime's CDI directory."};
    }
    lookout_add(agent->lookout,
                sysroot_locate(agent_root(agent), "%s", agent->runtime.facts.cdi_directory));
}

void offers_update(struct supply *supply)
{
    struct agent *agent = supply->agent;
    supply->rival = rivals_find(supply);
    supply->delivery = DELIVERY_NONE;
    if (offers_have_driver(supply))
        choose_delivery(supply);
    if (!agent->publisher)
        return;

    /* Whatever a displaced plugin said would overwrite its rival's list. */
    if (supply->rival.may_be_namesake) {
        supply->was_displaced = true;
        return;
    }
    bool is_informed = agent_has_waited(agent) ||
                       (agent->lister.is_settled && hardware_is_settled(supply->hardware));
    if (is_informed && can_deliver(supply) && !supply->rival.title)
        add_plugins(supply);
    FOR_EACH (plugin, supply->plugins)
        update_plugin(supply, *plugin);
    supply->was_displaced &= supply->rival.title != NULL;
}
