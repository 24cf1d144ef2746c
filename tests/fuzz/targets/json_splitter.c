/* The splitter says the same however its input is cut, and the same as a parse of the whole. */
#include "format/json_mend.h"
#include "format/json_stream.h"
#include "format/json_writer.h"
#include "fuzz.h"

struct reading {
    struct arena *arena;
    struct tree *items; /* copies */
    struct buffer story;
    bool is_list, failed;
};

static int take_item(void *context, const struct tree *item, struct error *err)
{
    (void)err;
    struct reading *reading = context;
    tree_append(reading->items, NULL, tree_copy(reading->arena, item));
    buffer_printf(&reading->story, "item at %u %s\n", item->line, json_text(reading->arena, item));
    return 0;
}

static int take_end(void *context, const struct tree *list, struct error *err)
{
    (void)err;
    struct reading *reading = context;
    reading->is_list = true;
    buffer_printf(&reading->story, "list %s\n", json_text(reading->arena, list));
    return 0;
}

static void reading_free(struct reading *reading)
{
    buffer_free(&reading->story);
}

static struct reading split(struct arena *arena, const char *bytes, size_t length, bool in_pieces)
{
    struct reading reading = {arena, .items = tree_new(arena, TREE_LIST, NULL, 1)};
    AUTO(json_stream_free)
    struct json_stream *stream =
        json_stream_new((struct item_sink){take_item, take_end, .context = &reading});
    struct error err = {""};
    for (size_t at = 0, piece; at < length && !reading.failed; at += piece) {
        piece = in_pieces ? fuzz_piece_length(bytes, length, at) : length;
        reading.failed =
            json_stream_feed(stream, arena_copy(arena, bytes + at, piece, 1), piece, &err) < 0;
    }
    reading.failed = reading.failed || json_stream_finish(stream, &err) < 0;
    buffer_puts(&reading.story, err.message);
    return reading;
}

/* An item that names no kind is given its list's, and may come late. */
static bool all_name_a_kind(const struct tree *items)
{
    TREE_FOR_EACH (item, items)
        if (!tree_get(item, "kind"))
            return false;
    return true;
}

static void compare_with_whole(struct arena *arena, const struct reading *reading,
                               const struct tree *whole)
{
    const struct tree *items = whole->type == TREE_LIST ? whole : tree_get(whole, "items");
    if (!reading->is_list && !reading->failed)
        fuzz_expect_same(json_text(arena, reading->items->first), json_text(arena, whole));
    else if (items && items->type == TREE_LIST && all_name_a_kind(items))
        fuzz_expect_same(json_text(arena, reading->items), json_text(arena, items));
}

void fuzz_json_splitter(struct arena *arena, const char *bytes, size_t length)
{
    SCOPED(reading_free) struct reading at_once = split(arena, bytes, length, false);
    SCOPED(reading_free) struct reading in_pieces = split(arena, bytes, length, true);
    fuzz_expect_same(at_once.story.bytes, in_pieces.story.bytes);

    SCOPED(buffer_free) struct buffer mended = {0};
    json_mend(&mended, bytes, length);
    const struct tree *whole = strlen(bytes) == length ? fuzz_parse_json(arena, bytes) : NULL;
    if (!whole)
        return;
    assert(fuzz_parse_json(arena, mended.bytes));
    const char *written = json_text(arena, whole);
    fuzz_expect_same(json_text(arena, fuzz_parse_json(arena, written)), written);

    /* The splitter knows a list by the plain spelling of its one "items". */
    const char *key = strstr(written, "items\":");
    if (!strstr(bytes, "\\u") && !(key && strstr(key + 1, "items\":")))
        compare_with_whole(arena, &at_once, whole);
}
