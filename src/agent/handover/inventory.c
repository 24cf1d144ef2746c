/* What the scheduler is told of the cards, and what platforms that were built on HAMi are. */
#include "agent/state.h"
#include "format/json.h"
#include "gpu/choice.h"
#include "model/gpu/hami.h"

static void add_ware(struct shelf *shelf, struct supply *supply, const struct stock_card *card,
                     const struct stock_device *device)
{
    struct agent *agent = supply->agent;
    struct symbol_table *symbols = &agent->handover.catalog.symbols;
    const char *withdrawal =
        text_or(agent->handover.checkpoint_failure.message, offers_find_withdrawal(supply, card));
    int64_t memory_mib = device->memory_mib * agent->options->memory_percent / 100;
    struct card listed = {
        .uuid = symbol_intern(symbols, device->uuid),
        .model = symbol_intern(symbols, card->card.model),
        .vendor = supply->backend->vendor,
        .index = (int32_t)shelf->wares.count,
        .numa = card->card.numa,
        .memory_mib = (int32_t)LESSER(memory_mib, INT32_MAX),
        .cores = WHOLE_CARD_CORES,
        .slots = (int32_t)agent->options->slots,
        .healthy = !withdrawal,
        .is_whole_only =
            supply->backend->vendor == VENDOR_NVIDIA && *agent->handover.limiter_failure.message,
        .stray_mib = usage_stray_mib(agent, device->uuid),
    };

    /* One that shares its memory with the host reports none, and can still be held whole. */
    listed.memory_mib = GREATER(listed.memory_mib, 1);
    VEC_PUSH(shelf->wares,
             (struct ware){listed, device->id, withdrawal, .compute = device->compute});
}

/* A record that named a card outside the inventory would count for none of its pod's cards. */
static void add_lost_wares(struct shelf *shelf, struct agent *agent)
{
    struct symbol_table *symbols = &agent->handover.catalog.symbols;
    FOR_EACH (holding, agent->handover.books.holdings) {
        FOR_EACH (share, (*holding)->shares) {
            if (shelf_find(shelf, share->uuid))
                continue;
            struct card lost = {symbol_intern(symbols, share->uuid),
                                symbol_intern(symbols, ""),
                                .vendor = share->vendor,
                                .index = (int32_t)shelf->wares.count,
                                .numa = NO_NUMA_NODE,
                                .memory_mib = GREATER(share->memory_mib, 1),
                                .cores = WHOLE_CARD_CORES,
                                .slots = (int32_t)agent->options->slots};
            VEC_PUSH(shelf->wares, (struct ware){lost, share->uuid,
                                                 .withdrawal = "the driver does not report it"});
        }
    }
}

static int compare_indexes(const void *a, const void *b)
{
    return COMPARE((*(const struct stock_card *const *)a)->card.index,
                   (*(const struct stock_card *const *)b)->card.index);
}

struct shelf inventory_make_shelf(struct agent *agent)
{
    struct shelf shelf = {0};
    FOR_EACH_SUPPLY (supply, agent) {
        AUTO_VEC VEC(const struct stock_card *) cards = {0};
        FOR_EACH (card, supply->stock.cards)
            VEC_PUSH(cards, card);
        SORT(cards, compare_indexes); /* one that is absent keeps its place */
        FOR_EACH (card, cards)
            FOR_EACH (device, (*card)->devices)
                if (handover_covers(supply, device->resource))
                    add_ware(&shelf, supply, *card, device);
    }
    add_lost_wares(&shelf, agent);
    return shelf;
}

/* Among the vendor's wares that the driver reports now. */
static void add_links(struct shelf *shelf, const struct supply *supply, struct arena *arena)
{
    const struct gpu_set *set = hardware_set(supply->hardware);
    if (!gpu_set_works(set))
        return;
    struct gpu_devices devices = {arena_alloc(arena, shelf->wares.count, sizeof(void *)), 0};
    int32_t *indexes = arena_alloc(arena, shelf->wares.count, sizeof(*indexes));
    FOR_EACH (ware, shelf->wares) {
        const struct gpu_device *device = gpu_find_device(set, ware->id);
        if (device) {
            indexes[devices.count] = ware->card.index;
            devices.items[devices.count++] = device;
        }
    }
    const char **links = gpu_format_links(set, devices, indexes, arena);
    for (size_t i = 0; i < devices.count; i++)
        shelf->wares.items[indexes[i]].links = links[i];
}

static void write_lingering(struct json_writer *json, struct agent *agent, const char *uuid)
{
    bool has_any = false;
    FOR_EACH (holding, agent->handover.books.holdings) {
        struct card_load load = holding_peak(*holding, uuid);
        if (!(*holding)->lingers || load.holders == 0)
            continue;
        if (!has_any)
            json_begin_array(json, "lingering");
        has_any = true;
        json_begin_object(json, NULL);
        json_string(json, "pod",
                    arena_printf(&agent->pass, "%s/%s", (*holding)->ns, (*holding)->name));
        json_int(json, "memoryMiB", load.memory_mib);
        json_int(json, "cores", load.cores);
        json_int(json, "slots", load.holders);
        json_end_object(json);
    }
    if (has_any)
        json_end_array(json);
}

static void write_card(struct json_writer *json, struct agent *agent, const struct ware *ware)
{
    const struct card *card = &ware->card;
    json_begin_object(json, NULL);
    json_string(json, "uuid", card->uuid->text);
    json_int(json, "index", card->index);
    json_string(json, "vendor", VENDORS[card->vendor].name);
    json_string(json, "model", card->model->text);
    json_int(json, "memoryMiB", card->memory_mib);
    json_int(json, "numa", card->numa);
    json_int(json, "slots", card->slots);
    json_bool(json, "healthy", card->healthy);
    if (ware->links)
        json_string(json, "links", ware->links);
    if (card->is_whole_only)
        json_bool(json, "wholeOnly", true);
    if (card->stray_mib > 0)
        json_int(json, "strayMiB", card->stray_mib);
    write_lingering(json, agent, card->uuid->text);
    json_end_object(json);
}

static void write_hamis_card(struct json_writer *json, struct agent *agent, const struct ware *ware)
{
    (void)agent;
    if (ware->card.vendor == VENDOR_NVIDIA)
        hami_write_card(json, &ware->card);
}

static const char *list_cards(struct agent *agent, const struct shelf *shelf,
                              void (*write)(struct json_writer *, struct agent *,
                                            const struct ware *))
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out};
    json_begin_array(&json, NULL);
    FOR_EACH (ware, shelf->wares)
        write(&json, agent, ware);
    json_end_array(&json);
    return arena_strdup(&agent->pass, out.bytes);
}

void inventory_wish(struct agent *agent, struct node_wish *wish)
{
    const struct tree *node = publisher_node(agent->publisher);
    if (agent->handover.state == HANDOVER_UNDECIDED)
        return;
    bool is_on = agent->handover.state == HANDOVER_ON;
    SCOPED(shelf_free) struct shelf shelf = inventory_make_shelf(agent);
    FOR_EACH_SUPPLY (supply, agent)
        add_links(&shelf, supply, &agent->pass);
    VEC_PUSH(wish->annotations,
             (struct gpu_label){INVENTORY_ANNOTATION,
                                is_on ? list_cards(agent, &shelf, write_card) : NULL});

    /* A register that berth did not write is HAMi's own business. */
    bool wants_register = is_on && agent->options->writes_hamis_records &&
                          agent->supplies[VENDOR_NVIDIA].stock.cards.count > 0;
    if (wants_register || annotation_of(node, OWN_REGISTER_ANNOTATION)) {
        VEC_PUSH(wish->annotations,
                 (struct gpu_label){OWN_REGISTER_ANNOTATION, wants_register ? "true" : NULL});
        VEC_PUSH(wish->annotations,
                 (struct gpu_label){HAMI_REGISTER_ANNOTATION,
                                    wants_register ? list_cards(agent, &shelf, write_hamis_card)
                                                   : NULL});
    }
}

/* Slots that came before the inventory would be taken for whole cards. */
bool inventory_is_in_place(struct agent *agent)
{
    const struct tree *node = publisher_node(agent->publisher);
    if (agent->handover.state == HANDOVER_UNDECIDED)
        return false;
    if (!node || publisher_failure(agent->publisher))
        return agent_has_waited(agent);
    return (annotation_of(node, INVENTORY_ANNOTATION) != NULL) ==
           (agent->handover.state == HANDOVER_ON);
}

void inventory_write_hamis_record(struct agent *agent, struct tenant *tenant,
                                  const struct holding *holding)
{
    SCOPED(buffer_free) struct buffer record = {0};
    FOR_EACH (container, tenant->containers) {
        FOR_EACH (share, holding->shares)
            if (text_equal(share->container, *container) &&
                stock_find(&agent->supplies[VENDOR_NVIDIA].stock, share->uuid))
                buffer_printf(&record, "%s,NVIDIA,%d,%d:", share->uuid, share->memory_mib,
                              share->cores);
        buffer_putc(&record, ';');
    }
    if (record.length > tenant->containers.count)
        tenant_annotate(tenant, HAMI_ALLOCATED_ANNOTATION, record.bytes);
}
