#include "format/json_writer.h"

#include <inttypes.h>

static void break_line(struct json_writer *json)
{
    if (json->indented)
        buffer_printf(json->out, "\n%*s", json->depth * 2, "");
}

static void begin_value(struct json_writer *json, const char *key)
{
    if (json->has_sibling)
        buffer_putc(json->out, ',');
    if (json->depth > 0)
        break_line(json);
    if (key) {
        text_put_quoted(json->out, key);
        buffer_putc(json->out, ':');
        if (json->indented)
            buffer_putc(json->out, ' ');
    }
    json->has_sibling = true;
}

static void put_literal(struct json_writer *json, const char *key, const char *literal)
{
    begin_value(json, key);
    buffer_puts(json->out, literal);
}

static void begin(struct json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    buffer_putc(json->out, bracket);
    json->depth++;
    json->has_sibling = false;
}

static void end(struct json_writer *json, char bracket)
{
    assert(json->depth > 0);

    json->depth--;
    if (json->has_sibling)
        break_line(json);
    buffer_putc(json->out, bracket);
    json->has_sibling = true;
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
    end(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
    end(json, ']');
}

void json_string(struct json_writer *json, const char *key, const char *value)
{
    begin_value(json, key);
    if (value)
        text_put_quoted(json->out, value);
    else
        buffer_puts(json->out, "null");
}

void json_int(struct json_writer *json, const char *key, int64_t value)
{
    begin_value(json, key);
    buffer_printf(json->out, "%" PRId64, value);
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
    put_literal(json, key, value ? "true" : "false");
}

void json_tree(struct json_writer *json, const char *key, const struct tree *value)
{
    json_masked_tree(json, key, value, NULL);
}

void json_masked_tree(struct json_writer *json, const char *key, const struct tree *value,
                      const struct tree_mask *mask)
{
    switch (value ? value->type : TREE_NULL) {
    case TREE_NULL:
        put_literal(json, key, "null");
        break;
    case TREE_BOOL:
        json_bool(json, key, value->truth);
        break;
    case TREE_NUMBER:
        put_literal(json, key, value->text);
        break;
    case TREE_STRING:
        json_string(json, key, value->text);
        break;
    case TREE_LIST:
    case TREE_MAP:
        begin(json, key, value->type == TREE_MAP ? '{' : '[');
        TREE_FOR_EACH (child, value) {
            const struct tree_mask *entry = NULL;
            if (!mask || !child->key)
                json_masked_tree(json, child->key, child, mask);
            else if ((entry = tree_mask_find(mask, child->key)))
                json_masked_tree(json, child->key, child, entry->inner);
        }
        end(json, value->type == TREE_MAP ? '}' : ']');
        break;
    }
}

void json_strings(struct json_writer *json, const char *key, const struct text_list *values)
{
    json_begin_array(json, key);
    FOR_EACH (value, *values)
        json_string(json, NULL, *value);
    json_end_array(json);
}

const char *json_text(struct arena *arena, const struct tree *tree)
{
    SCOPED(buffer_free) struct buffer out = {0};
    json_tree(&(struct json_writer){.out = &out}, NULL, tree);
    return arena_strdup(arena, out.bytes);
}
