/* Whatever YAML is read as can be written as JSON, and read back the same. */
#include "format/json_writer.h"
#include "format/yaml_scalar.h"
#include "format/yaml_stream.h"
#include "fuzz.h"

static void check_scalars(struct arena *arena, const struct tree *tree)
{
    TREE_FOR_EACH (child, tree)
        check_scalars(arena, child);
    if (tree->type != TREE_NUMBER)
        return;

    /* A number's new spelling is final. */
    struct tree *again = tree_new(arena, TREE_STRING, tree->text, 1);
    yaml_scalar_resolve(arena, again);
    assert(again->type == TREE_NUMBER);
    fuzz_expect_same(again->text, tree->text);
}

static int take_item(void *context, const struct tree *item, struct error *err)
{
    (void)context, (void)err;
    SCOPED(arena_free) struct arena arena = {0};
    check_scalars(&arena, item);

    const char *written = json_text(&arena, item);
    if (item->type < TREE_LIST)
        written = arena_printf(&arena, "[%s]", written);
    if (!strstr(written, "managedFields")) /* which the JSON parser leaves out */
        fuzz_expect_same(json_text(&arena, fuzz_parse_json(&arena, written)), written);
    return 0;
}

void fuzz_yaml(struct arena *arena, const char *bytes, size_t length)
{
    (void)arena, (void)length;
    AUTO(input_close) struct input *input = input_from_text(bytes);
    struct error err;
    if (yaml_stream_read(input, 1, &(struct item_sink){.item = take_item}, &err) < 0)
        assert(text_starts_with(err.message, "line "));
}
