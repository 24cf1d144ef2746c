#include "model/gpu/inventory.h"

#include "base/text.h"
#include "format/json.h"
#include "model/gpu/hami.h"

static struct lingerer decode_lingerer(struct decoder *decoder, const struct tree *item)
{
    struct lingerer lingerer = {.pod = decode_required(decoder, item, "pod")};
    lingerer.load.memory_mib = decode_count(decoder, item, "memoryMiB", 0);
    lingerer.load.cores = decode_count(decoder, item, "cores", 0);
    lingerer.load.holders = decode_count(decoder, item, "slots", 1);
    return lingerer;
}

static struct card decode_card(struct decoder *decoder, const struct tree *item)
{
    const char *vendors[VENDOR_COUNT + 1] = {0};
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        vendors[vendor] = VENDORS[vendor].name;

    struct card card = {.uuid = decode_required(decoder, item, "uuid"), .cores = WHOLE_CARD_CORES};
    decode_required(decoder, item, "vendor");
    card.vendor = (enum vendor)decode_choice(decoder, item, "vendor", vendors, 0);
    card.model = decode_symbol(decoder, item, "model");
    card.index = decode_count(decoder, item, "index", 0);
    card.numa = decode_int(decoder, item, "numa", 0);
    card.memory_mib = decode_count(decoder, item, "memoryMiB", 0);
    card.slots = decode_count(decoder, item, "slots", 1);
    card.healthy = !tree_get(item, "healthy") || decode_bool(decoder, item, "healthy");
    card.is_whole_only = decode_bool(decoder, item, "wholeOnly");
    card.stray_mib = decode_count(decoder, item, "strayMiB", 0);
    DECODE_EACH(decoder, card.lingerers, decode_maps(decoder, item, "lingering"), decode_lingerer);
    if (card.healthy && card.memory_mib == 0)
        decode_fail(decoder, item, "\"memoryMiB\" is missing");
    return card;
}

static int compare_cards(const void *left, const void *right)
{
    const struct card *a = left, *b = right;
    return a->index != b->index ? COMPARE(a->index, b->index) : symbol_compare(a->uuid, b->uuid);
}

/* Returns the list that it read them from, or NULL. */
static const struct tree *decode_cards(struct decoder *decoder, const char *text, bool hami,
                                       struct inventory *inventory)
{
    struct tree *list;
    struct error err;
    struct arena *scratch = &decoder->catalog->scratch;
    if ((hami ? hami_parse_cards : json_parse)(scratch, text, &list, &err) < 0) {
        decode_adopt_fault(decoder, (struct fault){FLAWED, 0, err.message});
        return NULL;
    }
    if (list->count > MAX_CARDS_PER_NODE) {
        decode_fail(decoder, list, "more than %d cards", MAX_CARDS_PER_NODE);
        return NULL;
    }
    DECODE_EACH(decoder, inventory->cards, decode_maps(decoder, list, NULL),
                (hami ? hami_decode_card : decode_card));
    SORT(inventory->cards, compare_cards);
    FOR_EACH (card, inventory->cards)
        if (inventory_find(inventory, card->uuid) != card)
            decode_fail(decoder, list, "card %s is listed twice", symbol_text(card->uuid));
    return list;
}

/* Whatever is wrong inside an annotation is only a flaw of the node, at the annotation's line.
 * Returns the list of cards, or NULL if it is damaged. */
static const struct tree *decode_annotation(struct decoder *decoder, const struct tree *annotation,
                                            bool hami, struct inventory *inventory)
{
    struct fault outer = decoder->fault;
    decoder->fault = (struct fault){0};
    const struct tree *list = decode_cards(decoder, annotation->text, hami, inventory);
    struct fault inner = decoder->fault;
    decoder->fault = outer;

    if (inner.text) {
        decode_flaw(decoder, annotation, "%s", inner.text);
        inventory->cards.count = 0;
    }
    return inner.text ? NULL : list;
}

static bool parse_links(const struct tree *list, const struct inventory *inventory,
                        struct links links)
{
    int32_t indexes[MAX_CARDS_PER_NODE];
    for (size_t i = 0; i < links.count; i++)
        indexes[i] = inventory->cards.items[i].index;
    TREE_FOR_EACH (item, list) {
        const struct tree *field = tree_get(item, "links");
        if (!field)
            continue;
        size_t card = inventory_position(inventory, tree_text_at(item, "uuid"));
        if (!field->text || card == links.count || !links_parse(links, card, indexes, field->text))
            return false;
    }
    return true;
}

/* From berth's `list` or, without one, HAMi's scores. Damage costs the node only its links. */
static void decode_links(struct decoder *decoder, const struct tree *annotation,
                         const struct tree *list, struct inventory *inventory)
{
    struct arena *scratch = &decoder->catalog->scratch;
    struct links links = links_new(scratch, inventory->cards.count);
    if (!(list ? parse_links(list, inventory, links)
               : hami_parse_links(scratch, annotation->text, inventory, links))) {
        decode_flaw(decoder, annotation,
                    "the links between cards cannot be read, so cards are chosen without them");
    } else if (links_differ(links)) {
        links.scores = arena_copy(&decoder->arena, links.scores, links.count * links.count,
                                  sizeof(*links.scores));
        inventory->links = links;
    }
}

struct inventory inventory_decode(struct decoder *decoder, const struct tree *node)
{
    struct inventory inventory = {0};
    const struct tree *own = object_annotation(decoder, node, INVENTORY_ANNOTATION);
    const struct tree *hami = object_annotation(decoder, node, HAMI_REGISTER_ANNOTATION);
    if (own) {
        const struct tree *list = decode_annotation(decoder, own, false, &inventory);
        for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
            inventory.modes[vendor] = list ? GPUS_BY_CARD : GPUS_UNREADABLE;
        if (list)
            decode_links(decoder, own, list, &inventory);
    } else if (hami) {
        bool readable = decode_annotation(decoder, hami, true, &inventory);
        inventory.modes[VENDOR_NVIDIA] = readable ? GPUS_UNDER_HAMI : GPUS_UNREADABLE;
        const struct tree *scores = object_annotation(decoder, node, HAMI_SCORE_ANNOTATION);
        if (readable && scores)
            decode_links(decoder, scores, NULL, &inventory);
    }

    const struct tree *cordon = object_annotation(decoder, node, HAMI_CORDON_ANNOTATION);
    struct texts cordoned = text_split(&decoder->catalog->scratch, cordon ? cordon->text : "", ',');
    FOR_EACH (card, inventory.cards)
        card->cordoned = texts_contain(cordoned, card->uuid->text);

    bool stops_sharing = object_annotation(decoder, node, NO_SHARES_ANNOTATION);
    FOR_EACH (card, inventory.cards)
        inventory.refuses_shares[card->vendor] |= stops_sharing || card->is_whole_only;
    inventory.is_closed = object_annotation(decoder, node, CLOSED_ANNOTATION);
    return inventory;
}

static bool cards_equal(const struct card *a, const struct card *b)
{
    return a->uuid == b->uuid && a->model == b->model && a->mode == b->mode &&
           a->vendor == b->vendor && a->numa == b->numa && a->memory_mib == b->memory_mib &&
           a->cores == b->cores && a->slots == b->slots && a->healthy == b->healthy &&
           a->cordoned == b->cordoned && a->stray_mib == b->stray_mib &&
           SPAN_EQUAL(a->lingerers, b->lingerers);
}

bool inventory_equal(const struct inventory *a, const struct inventory *b)
{
    if (memcmp(a->modes, b->modes, sizeof(a->modes)) != 0 || a->cards.count != b->cards.count ||
        a->is_closed != b->is_closed || !links_equal(a->links, b->links) ||
        memcmp(a->refuses_shares, b->refuses_shares, sizeof(a->refuses_shares)) != 0)
        return false;
    for (size_t i = 0; i < a->cards.count; i++)
        if (!cards_equal(&a->cards.items[i], &b->cards.items[i]))
            return false;
    return true;
}

const struct card *inventory_find(const struct inventory *inventory, symbol uuid)
{
    FOR_EACH (card, inventory->cards)
        if (card->uuid == uuid)
            return card;
    return NULL;
}

size_t inventory_position(const struct inventory *inventory, const char *uuid)
{
    size_t position = 0;
    while (position < inventory->cards.count &&
           !text_equal(inventory->cards.items[position].uuid->text, uuid))
        position++;
    return position;
}
