#include "agent/cdi.h"
#include "agent/state.h"
#include "gpu/choice.h"

enum {
    ADMISSION_MS = 1000, /* after which the kubelet lists a pod that it has been allocating for */
    FIRST_PROBE_MS = 2000,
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

const char *offers_find_withdrawal(struct supply *supply, const struct stock_card *card)
{
    if (!can_deliver(supply))
        return GPUS_NOT_READY;
    FOR_EACH (device, card->devices) {
        const struct holding *holder =
            handover_find_unseen_holder(&supply->agent->handover, device->id, device->uuid);
        if (holder)
            return arena_printf(&supply->agent->pass, "%s/%s still has it, by an earlier grant",
                                holder->ns, holder->name);
    }
    return text_or(health_withdrawal(card->health, &supply->agent->pass),
                   card->health->was_probed ? NULL : "it has yet to answer a probe");
}

bool offers_are_informed(struct supply *supply)
{
    struct agent *agent = supply->agent;
    return (agent->lister.is_settled || agent_has_waited(agent)) &&
           (hardware_is_settled(supply->hardware) ||
            agent_has_passed(agent, supply->discovered_ms + FIRST_PROBE_MS));
}

static int write_spec(const struct supply *supply, struct error *err)
{
    return cdi_write_vendor(hardware_set(supply->hardware),
                            supply->agent->runtime.facts.cdi_directory, err);
}

static int allocate(void *context, const char *resource, struct texts ids, struct handout *handout,
                    struct error *err)
{
    struct supply *supply = context;
    const struct gpu_set *set = hardware_set(supply->hardware);
    if (!can_deliver(supply))
        return error_set(err, GPUS_NOT_READY);
    if (supply->delivery == DELIVERY_CDI && write_spec(supply, err) < 0)
        return -1;
    timer_start(supply->agent->second_look, ADMISSION_MS);
    if (handover_covers(supply, resource)) {
        tickets_issue(supply, handout);
        return 0;
    }

    FOR_EACH (id, ids) {
        const struct gpu_device *device = gpu_find_device(set, *id);
        const char *why =
            device ? offers_find_withdrawal(supply, &supply->stock.cards.items[device->card])
                   : "the driver does not report it";
        if (why)
            return error_set(err, "%s is withdrawn: %s", *id, why);
        delivery_hand_out(supply->delivery, set, device, handout);
    }
    return 0;
}

static void prefer(void *context, const char *resource, struct texts available, size_t count,
                   struct text_list *chosen)
{
    struct supply *supply = context;
    if (can_deliver(supply) && handover_covers(supply, resource))
        tickets_prefer(supply, available, count, chosen);
    else if (can_deliver(supply))
        gpu_choose(hardware_set(supply->hardware), available, count, chosen);
}

static int check_start(void *context, struct texts ids, struct error *err)
{
    return judge_start(context, ids, err);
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
                                (struct plugin_hooks){
                                    allocate, prefer,
                                    handover_covers(supply, *resource) ? check_start : NULL,
                                    supply_wake, supply}));
}

static void update_plugin(struct supply *supply, struct plugin *plugin)
{
    AUTO_VEC struct plugin_devices devices = {0};
    int64_t slots = supply->rival.title ? 0 : handover_slots(supply, plugin_resource(plugin));
    FOR_EACH (card, supply->stock.cards) {
        bool is_healthy = !offers_find_withdrawal(supply, card);
        FOR_EACH (device, card->devices)
            for (int64_t slot = 0;
                 slot < slots && text_equal(device->resource, plugin_resource(plugin)); slot++)
                VEC_PUSH(devices,
                         (struct plugin_device){slot_id(&supply->agent->pass, device->id, slot),
                                                card->card.numa, is_healthy});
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
    if (write_spec(supply, &err) < 0) {
        supply->delivery = DELIVERY_NONE;
        supply->runtime_check =
            (struct check){STAGE_RUNTIME, CHECK_FAILED, arena_strdup(&agent->pass, err.message),
                           "Let the agent write to the runtime's CDI directory."};
    }
    lookout_add(agent->lookout,
                sysroot_locate(agent_root(agent), "%s", agent->runtime.facts.cdi_directory));
}

void offers_prepare(struct supply *supply)
{
    supply->rival = rivals_find(supply);
    supply->delivery = DELIVERY_NONE;
    if (offers_have_driver(supply))
        choose_delivery(supply);
    if (supply->delivery != DELIVERY_NONE)
        supply->last_delivery = supply->delivery;
}

void offers_update(struct supply *supply)
{
    /* Whatever a displaced plugin said would overwrite its rival's list. */
    if (supply->rival.may_be_namesake) {
        supply->was_displaced = true;
        return;
    }
    if (can_deliver(supply) && !supply->rival.title && offers_are_informed(supply) &&
        inventory_is_in_place(supply->agent))
        add_plugins(supply);
    FOR_EACH (plugin, supply->plugins)
        update_plugin(supply, *plugin);
    supply->was_displaced &= supply->rival.title != NULL;
}
