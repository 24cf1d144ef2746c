#include "agent/stock.h"

#include "gpu/pci.h"

static struct stock_card *add_card(struct stock *stock, const struct gpu_card *card, size_t devices)
{
    struct arena *arena = &stock->arena;
    struct stock_card added = {
        .card = {arena_strdup(arena, card->uuid), arena_strdup(arena, card->model),
                 arena_strdup(arena, card->bus_id), card->index, card->numa}};
    added.devices.items = arena_alloc(arena, devices, sizeof(*added.devices.items));
    VEC_PUSH(stock->cards, added);
    return &stock->cards.items[stock->cards.count - 1];
}

static void add_device(struct stock *stock, struct stock_card *card, struct stock_device device)
{
    device.id = arena_strdup(&stock->arena, device.id);
    device.uuid = arena_strdup(&stock->arena, device.uuid);
    device.resource = arena_strdup(&stock->arena, device.resource);
    card->devices.items[card->devices.count++] = device;
}

void stock_update(struct stock *stock, const struct gpu_set *set, struct health *health)
{
    struct stock next = {0};
    FOR_EACH (card, set->cards) {
        struct stock_card *added = add_card(&next, card, set->devices.count);
        added->health = health_of(health, card->uuid);
        FOR_EACH (device, set->devices)
            if (&set->cards.items[device->card] == card)
                add_device(&next, added,
                           (struct stock_device){device->id, device->uuid, device->resource,
                                                 device->memory_mib, device->compute});
    }

    struct sysroot root = {set->root.path, &next.arena};
    FOR_EACH (old, stock->cards) {
        struct stock_card *kept = stock_find(&next, old->card.uuid);
        if (!kept && !stock_find(&next, old->card.bus_id) &&
            !pci_is_passed_through(root, old->card.bus_id)) {
            kept = add_card(&next, &old->card, old->devices.count);
            kept->health = old->health;
            kept->is_absent = true;
            FOR_EACH (device, old->devices)
                add_device(&next, kept, *device);
        }
        if (kept) {
            kept->card.index = old->card.index; /* which an order may name it by */
            kept->announced = MOVE(old->announced);
        }
    }
    stock_free(stock);
    *stock = next;
}

void stock_free(struct stock *stock)
{
    FOR_EACH (card, stock->cards)
        free(card->announced);
    VEC_FREE(stock->cards);
    arena_free(&stock->arena);
}

struct stock_card *stock_find(const struct stock *stock, const char *name)
{
    int64_t index;
    FOR_EACH (card, stock->cards) {
        bool matches = strcasecmp(name, card->card.uuid) == 0 ||
                       strcasecmp(name, card->card.bus_id) == 0 ||
                       (text_to_int(name, &index) && index == card->card.index);
        FOR_EACH (device, card->devices)
            matches |= text_equal(device->id, name) || text_equal(device->uuid, name);
        if (matches)
            return card;
    }
    return NULL;
}

bool stock_has_absentees(const struct stock *stock)
{
    FOR_EACH (card, stock->cards)
        if (card->is_absent)
            return true;
    return false;
}

void stock_list_resources(const struct stock *stock, struct text_list *resources)
{
    FOR_EACH (card, stock->cards)
        FOR_EACH (device, card->devices)
            text_list_add_once(resources, device->resource);
}

const char *stock_title(const struct stock_card *card, struct arena *arena)
{
    return arena_printf(arena, "card %d (%s)", card->card.index, card->card.uuid);
}
