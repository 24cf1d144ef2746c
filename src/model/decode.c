#include "model/decode.h"

#include "base/text.h"
#include "base/timestamp.h"

void decoder_finish(struct decoder *decoder, struct storage *storage)
{
    SPAN_COPY(&decoder->arena, storage->symbols, decoder->symbols);
    storage->arena.chunk = MOVE(decoder->arena.chunk);
    VEC_FREE(decoder->symbols);
}

void storage_free(struct storage *storage)
{
    FOR_EACH (name, storage->symbols)
        symbol_release(*name);
    arena_free(&storage->arena);
}

void decode_adopt_fault(struct decoder *decoder, struct fault fault)
{
    if (fault.soundness <= decoder->fault.soundness)
        return;
    fault.text = arena_strdup(&decoder->arena, fault.text);
    decoder->fault = fault;
}

__attribute__((format(printf, 4, 0))) static void note(struct decoder *decoder,
                                                       enum soundness soundness,
                                                       const struct tree *at, const char *format,
                                                       va_list arguments)
{
    if (soundness <= decoder->fault.soundness)
        return;

    SCOPED(buffer_free) struct buffer text = {0};
    tree_put_path(&text, at);
    buffer_puts(&text, text.length ? ": " : "");
    buffer_vprintf(&text, format, arguments);
    buffer_truncate(&text, text_cut_length(text.bytes, 600));
    decode_adopt_fault(decoder, (struct fault){soundness, at->line, text.bytes});
}

void decode_fail(struct decoder *decoder, const struct tree *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(decoder, MALFORMED, at, format, arguments);
    va_end(arguments);
}

void decode_flaw(struct decoder *decoder, const struct tree *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(decoder, FLAWED, at, format, arguments);
    va_end(arguments);
}

symbol decode_intern(struct decoder *decoder, const char *text)
{
    if (!text || !*text)
        return NULL;
    symbol name = symbol_intern(&decoder->catalog->symbols, text);
    VEC_PUSH(decoder->symbols, name);
    return name;
}

static const struct tree *field(const struct tree *parent, const char *key)
{
    if (key)
        return tree_get(parent, key);
    return parent && parent->type != TREE_NULL ? parent : NULL;
}

static void fail_type(struct decoder *decoder, const struct tree *value, const char *expected)
{
    if (value->text)
        decode_fail(decoder, value, "expected %s, not \"%.80s\"", expected, value->text);
    else
        decode_fail(decoder, value, "expected %s, not %s", expected, tree_type_name(value->type));
}

static const struct tree *typed(struct decoder *decoder, const struct tree *value,
                                enum tree_type type)
{
    if (!value || value->type == type)
        return value;
    fail_type(decoder, value, tree_type_name(type));
    return NULL;
}

const struct tree *decode_map(struct decoder *decoder, const struct tree *parent, const char *key)
{
    return typed(decoder, field(parent, key), TREE_MAP);
}

const struct tree *decode_list(struct decoder *decoder, const struct tree *parent, const char *key)
{
    return typed(decoder, field(parent, key), TREE_LIST);
}

const struct tree *decode_maps(struct decoder *decoder, const struct tree *parent, const char *key)
{
    const struct tree *list = decode_list(decoder, parent, key);
    TREE_FOR_EACH (item, list)
        if (!typed(decoder, item, TREE_MAP))
            return NULL;
    return list;
}

const char *decode_text(struct decoder *decoder, const struct tree *parent, const char *key)
{
    const struct tree *value = field(parent, key);
    if (value && value->respelled)
        decode_fail(decoder, value, "YAML reads this as the number %s; put it in quotes",
                    value->text);
    else if (value && !value->text)
        fail_type(decoder, value, "a string");
    return value ? value->text : NULL;
}

symbol decode_symbol(struct decoder *decoder, const struct tree *parent, const char *key)
{
    return decode_intern(decoder, decode_text(decoder, parent, key));
}

symbol decode_required(struct decoder *decoder, const struct tree *parent, const char *key)
{
    symbol value = decode_symbol(decoder, parent, key);
    if (!value && parent && key)
        decode_fail(decoder, parent, "\"%s\" is missing", key);
    else if (!value && parent)
        decode_fail(decoder, parent, "this is empty");
    return value;
}

static symbol decode_item_symbol(struct decoder *decoder, const struct tree *item)
{
    return decode_symbol(decoder, item, NULL);
}

struct symbols decode_symbols(struct decoder *decoder, const struct tree *parent, const char *key)
{
    struct symbols symbols;
    DECODE_EACH(decoder, symbols, decode_list(decoder, parent, key), decode_item_symbol);
    return symbols;
}

bool decode_bool(struct decoder *decoder, const struct tree *parent, const char *key)
{
    const struct tree *value = typed(decoder, field(parent, key), TREE_BOOL);
    return value && value->truth;
}

int32_t decode_int(struct decoder *decoder, const struct tree *parent, const char *key,
                   int32_t absent)
{
    const struct tree *value = field(parent, key);
    if (!value)
        return absent;

    /* Tools that hold every number as a float write 3.0 and 1e+06. */
    int64_t plain;
    wide milli;
    bool numeric = value->type == TREE_NUMBER || (value->text && text_to_int(value->text, &plain));
    if (!numeric || !quantity_parse(value->text, &milli) || milli % 1000 != 0) {
        fail_type(decoder, value, "a whole number");
        return absent;
    }
    if (milli / 1000 < INT32_MIN || milli / 1000 > INT32_MAX) {
        decode_fail(decoder, value, "%.80s is out of range", value->text);
        return absent;
    }
    return (int32_t)(milli / 1000);
}

int32_t decode_count(struct decoder *decoder, const struct tree *parent, const char *key,
                     int32_t absent)
{
    int32_t count = decode_int(decoder, parent, key, absent);
    if (count >= 0)
        return count;
    decode_fail(decoder, field(parent, key), "%d is negative", count);
    return absent;
}

wide decode_quantity(struct decoder *decoder, const struct tree *parent, const char *key)
{
    const struct tree *value = field(parent, key);
    wide milli = 0;
    if (value && (!value->text || !quantity_parse(value->text, &milli)))
        fail_type(decoder, value, "a quantity such as 2, 500m or 16Gi");
    if (milli >= 0)
        return milli;
    decode_fail(decoder, value, "%.80s is negative", value->text);
    return 0;
}

int64_t decode_time(struct decoder *decoder, const struct tree *parent, const char *key)
{
    const char *text = decode_text(decoder, parent, key);
    int64_t time_ms = 0;
    if (text && !timestamp_parse(text, &time_ms))
        fail_type(decoder, field(parent, key), "a time such as 2026-01-31T12:00:00Z");
    return time_ms;
}

int decode_choice(struct decoder *decoder, const struct tree *parent, const char *key,
                  const char *const *words, int absent)
{
    const char *text = decode_text(decoder, parent, key);
    if (!text || !*text)
        return absent;
    for (int i = 0; words[i]; i++)
        if (strcmp(text, words[i]) == 0)
            return i;

    SCOPED(buffer_free) struct buffer known = {0};
    for (int i = 0; words[i]; i++)
        buffer_printf(&known, "%s%s", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    decode_flaw(decoder, field(parent, key), "expected %s, not \"%.80s\"", known.bytes, text);
    return absent;
}

bool symbols_contain(struct symbols symbols, symbol wanted)
{
    FOR_EACH (item, symbols)
        if (*item == wanted)
            return true;
    return false;
}
