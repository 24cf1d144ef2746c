#include "model/gpu/hami.h"

#include "base/text.h"
#include "format/json.h"

/* Makes a map of "a,b,c", under `keys` in turn. Cuts `record` up. */
static struct tree *parse_fields(struct arena *arena, char *record, const char *const *keys)
{
    struct tree *map = tree_new(arena, TREE_MAP, NULL, 1);
    for (; *keys && record; keys++)
        tree_append(map, *keys, tree_new(arena, TREE_STRING, strsep(&record, ","), 1));
    return map;
}

int hami_parse_cards(struct arena *arena, const char *text, struct tree **ret, struct error *err)
{
    enum {
        REQUIRED_FIELDS = 7
    };
    const char *const *keys =
        WORDS("id", "count", "devmem", "devcore", "type", "numa", "health", "index", "mode");
    if (text[strspn(text, " \n")] == '[')
        return json_parse(arena, text, ret, err);

    struct tree *list = tree_new(arena, TREE_LIST, NULL, 1);
    struct texts records = text_split(arena, text, ':');
    FOR_EACH (record, records) {
        struct tree *card = parse_fields(arena, arena_strdup(arena, *record), keys);
        if (card->count < REQUIRED_FIELDS)
            return error_set(err, "\"%.80s\" has too few fields for a card", *record);
        if (card->count == REQUIRED_FIELDS)
            tree_append(card, "index",
                        tree_new(arena, TREE_NUMBER, arena_printf(arena, "%u", list->count), 1));
        tree_append(list, NULL, card);
    }
    *ret = list;
    return 0;
}

struct card hami_decode_card(struct decoder *decoder, const struct tree *item)
{
    return (struct card){
        .uuid = decode_required(decoder, item, "id"),
        .model = decode_symbol(decoder, item, "type"),
        .mode = decode_symbol(decoder, item, "mode"),
        .vendor = VENDOR_NVIDIA,
        .index = decode_count(decoder, item, "index", 0),
        .numa = decode_int(decoder, item, "numa", 0),
        .memory_mib = decode_count(decoder, item, "devmem", 0),
        .cores = decode_count(decoder, item, "devcore", 0),
        .slots = decode_count(decoder, item, "count", 0),
        .healthy = text_equal(tree_text_at(item, "health"), "true"),
    };
}

void hami_write_card(struct json_writer *json, const struct card *card)
{
    json_begin_object(json, NULL);
    json_string(json, "id", card->uuid->text);
    json_int(json, "index", card->index);
    json_int(json, "count", card->slots);
    json_int(json, "devmem", card->memory_mib);
    json_int(json, "devcore", card->cores);
    json_string(json, "type", symbol_text(card->model));
    json_int(json, "numa", GREATER(card->numa, 0));
    json_string(json, "mode", "hami-core");
    json_bool(json, "health", card->healthy);
    json_end_object(json);
}

static bool read_scores(const struct tree *item, const struct inventory *inventory,
                        struct links links)
{
    const struct tree *scores = tree_get(item, "score");
    if (item->type != TREE_MAP || (scores && scores->type != TREE_MAP))
        return false;
    size_t card = inventory_position(inventory, tree_text_at(item, "uuid"));
    TREE_FOR_EACH (pair, scores) {
        int64_t score;
        if (!pair->text || !text_to_int(pair->text, &score) || score < 0)
            return false;
        size_t other = inventory_position(inventory, pair->key);
        if (card < links.count && other < links.count)
            links_raise(links, card, other, score);
    }
    return true;
}

bool hami_parse_links(struct arena *arena, const char *text, const struct inventory *inventory,
                      struct links links)
{
    struct tree *list;
    if (json_parse(arena, text, &list, &(struct error){0}) < 0 ||
        (list->type != TREE_LIST && list->type != TREE_NULL))
        return false;
    TREE_FOR_EACH (item, list)
        if (!read_scores(item, inventory, links))
            return false;
    return true;
}

static void add_grants(struct arena *arena, struct tree *list, const char *container, char *entry)
{
    while (entry) {
        struct tree *grant =
            parse_fields(arena, strsep(&entry, ":"), WORDS("uuid", "type", "memoryMiB", "cores"));
        if (!*tree_text_at(grant, "uuid"))
            continue;
        tree_append(grant, "container", tree_new(arena, TREE_STRING, container, 1));
        tree_append(list, NULL, grant);
    }
}

const struct tree *hami_parse_grants(struct arena *arena, const char *text, const struct tree *spec)
{
    const struct tree *groups[] = {tree_get(spec, "initContainers"), tree_get(spec, "containers")};
    size_t entries = 0;
    for (const char *c = text; *c; c++)
        entries += *c == ';';

    /* An entry's position says whose it is. Before HAMi 2.9, init containers had none. */
    bool lists_init = entries >= tree_count(groups[0]) + tree_count(groups[1]);
    struct tree *list = tree_new(arena, TREE_LIST, NULL, 1);
    char *rest = arena_strdup(arena, text);
    for (size_t group = lists_init ? 0 : 1; group < COUNT_OF(groups); group++)
        TREE_FOR_EACH (container, groups[group])
            add_grants(arena, list, tree_text_at(container, "name"), strsep(&rest, ";"));
    return rest && rest[strspn(rest, ",:;0")] ? NULL : list;
}
