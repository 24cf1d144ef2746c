#include "model/queue/parse/reader.h"

#include <strings.h>

#include "model/queue/names.h"

enum {
    MAX_REMARKS = 100
};

void conf_reader_free(struct conf_reader *reader)
{
    VEC_FREE(reader->remarks);
    VEC_FREE(reader->resource_names);
}

void conf_fail(struct conf_reader *reader, const struct tree *at, const char *format, ...)
{
    if (reader->fault)
        return;
    va_list arguments;
    va_start(arguments, format);
    reader->fault = arena_vprintf(reader->arena, format, arguments);
    va_end(arguments);
    reader->fault_line = at ? at->line : 1;
}

void conf_remark(struct conf_reader *reader, const struct tree *at, const char *format, ...)
{
    if (reader->remarks.count >= MAX_REMARKS)
        return;
    va_list arguments;
    va_start(arguments, format);
    struct conf_remark remark = {at->line, arena_vprintf(reader->arena, format, arguments)};
    va_end(arguments);

    size_t place = reader->remarks.count;
    while (place > 0 && reader->remarks.items[place - 1].line > remark.line)
        place--;
    VEC_INSERT(reader->remarks, place, remark);
}

struct texts conf_remarks(struct conf_reader *reader)
{
    struct texts texts;
    SPAN_ALLOC(reader->arena, texts, reader->remarks.count);
    const char **text = texts.items;
    FOR_EACH (remark, reader->remarks)
        *text++ = arena_printf(reader->arena, "line %u: %s", remark->line, remark->text);
    return texts;
}

const char *conf_hint(struct conf_reader *reader, const char *word, const char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    const char *nearest = text_nearest(queue_name_fold(reader->arena, word), words, count);
    return nearest ? arena_printf(reader->arena, "; did you mean \"%s\"?", nearest) : "";
}

/* The near word, or else all of them. */
static const char *advice(struct conf_reader *reader, const char *word, const char *const *words)
{
    const char *text = conf_hint(reader, word, words);
    if (*text)
        return text;
    text = arena_printf(reader->arena, "; expected %s", *words);
    while (*++words)
        text = arena_printf(reader->arena, "%s%s%s", text, words[1] ? ", " : " or ", *words);
    return text;
}

static void fail_type(struct conf_reader *reader, const struct tree *value, const char *what,
                      const char *expected)
{
    if (value->text)
        conf_fail(reader, value, "%s must be %s, not \"%.80s\"", what, expected, value->text);
    else
        conf_fail(reader, value, "%s must be %s, not %s", what, expected,
                  tree_type_name(value->type));
}

static const struct tree *typed(struct conf_reader *reader, const struct tree *value,
                                const char *what, enum tree_type type)
{
    if (!value || value->type == type)
        return value;
    fail_type(reader, value, what, tree_type_name(type));
    return NULL;
}

const struct tree *conf_fields(struct conf_reader *reader, const struct tree *value,
                               const char *what, const char *const *keys)
{
    const struct tree *map = typed(reader, value, what, TREE_MAP);
    TREE_FOR_EACH (field, map)
        if (!words_contain(keys, field->key)) {
            conf_fail(reader, field, "unknown key \"%.80s\" in %s%s", field->key, what,
                      advice(reader, field->key, keys));
            return NULL;
        }
    return map;
}

const struct tree *conf_at(const struct tree *parent, const char *key)
{
    const struct tree *field = tree_get(parent, key);
    return field ? field : parent;
}

const struct tree *conf_map(struct conf_reader *reader, const struct tree *parent, const char *key)
{
    return typed(reader, tree_get(parent, key), key, TREE_MAP);
}

const struct tree *conf_list(struct conf_reader *reader, const struct tree *parent, const char *key)
{
    return typed(reader, tree_get(parent, key), key, TREE_LIST);
}

static const char *text_of(struct conf_reader *reader, const struct tree *value, const char *what)
{
    if (!value->text)
        fail_type(reader, value, what, "text");
    else if (value->respelled)
        conf_fail(reader, value, "%s is read as the number %.80s; put it in quotes", what,
                  value->text);
    return value->text;
}

const char *conf_text(struct conf_reader *reader, const struct tree *parent, const char *key)
{
    const struct tree *value = tree_get(parent, key);
    return value ? text_of(reader, value, key) : NULL;
}

struct texts conf_texts(struct conf_reader *reader, const struct tree *parent, const char *key)
{
    const struct tree *list = conf_list(reader, parent, key);
    struct texts texts;
    SPAN_ALLOC(reader->arena, texts, tree_count(list));
    const char **text = texts.items;
    TREE_FOR_EACH (item, list)
        *text++ = text_or(text_of(reader, item, "a name"), "");
    return texts;
}

bool conf_bool(struct conf_reader *reader, const struct tree *parent, const char *key, bool absent)
{
    const struct tree *value = typed(reader, tree_get(parent, key), key, TREE_BOOL);
    return value ? value->truth : absent;
}

int64_t conf_count(struct conf_reader *reader, const struct tree *parent, const char *key)
{
    const struct tree *value = tree_get(parent, key);
    int64_t count = 0;
    if (!value || (value->text && text_to_int(value->text, &count) && count >= 0))
        return count;
    fail_type(reader, value, key, "a whole number from 0 up");
    return 0;
}

int conf_choice(struct conf_reader *reader, const struct tree *parent, const char *key,
                const char *const *words)
{
    const char *word = text_or(conf_text(reader, parent, key), words[0]);
    for (int i = 0; words[i]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    conf_fail(reader, conf_at(parent, key), "unknown %s \"%.80s\"%s", key, word,
              advice(reader, word, words));
    return 0;
}
