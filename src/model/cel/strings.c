/* The functions of strings. Positions count code points. */
#include <ctype.h>

#include "base/error.h"
#include "base/text.h"
#include "model/cel/function.h"
#include "model/cel/regex.h"
#include "model/cel/rune.h"

static const char *end_of(struct cel_value string)
{
    return string.text + string.length;
}

static wide count_runes(const char *from, const char *to)
{
    size_t count = 0;
    for (; from < to; count++)
        rune_take(&from);
    return count;
}

/* NULL if the position is before the start or past the end. */
static const char *rune_at(struct cel_value string, wide position)
{
    const char *at = string.text;
    for (; position > 0 && at < end_of(string); position--)
        rune_take(&at);
    return position == 0 ? at : NULL;
}

static const char *find_from(struct cel_value string, const char *from, struct cel_value part)
{
    return memmem(from, (size_t)(end_of(string) - from), part.text, part.length);
}

static struct cel_value slice(const struct cel_call *call, const char *from, const char *to)
{
    return cel_string_copy(call->meter, from, (size_t)(to - from));
}

static struct cel_value out_of_range(const struct cel_call *call, size_t arg)
{
    return cel_fail(call->meter, "index out of range: %lld", (long long)call->args[arg].number);
}

static struct cel_value size(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    return CEL_INT_OF(value.type == CEL_STRING ? count_runes(value.text, end_of(value))
                                               : (wide)value.count);
}

static struct cel_value contains(const struct cel_call *call)
{
    return CEL_BOOL_OF(find_from(call->args[0], call->args[0].text, call->args[1]));
}

static struct cel_value has_affix(const struct cel_call *call)
{
    struct cel_value string = call->args[0], affix = call->args[1];
    if (affix.length > string.length)
        return CEL_BOOL_OF(false);
    const char *at = call->variant == '^' ? string.text : end_of(string) - affix.length;
    return CEL_BOOL_OF(memcmp(at, affix.text, affix.length) == 0);
}

/* For a pattern that is computed; a literal one is compiled with the expression. */
static struct cel_value matches(const struct cel_call *call)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct cel_value pattern = call->args[1];
    size_t room = REGEX_MOST_STEPS;
    const struct regex *regex;
    struct error err;
    if (!cel_spend(call->meter, pattern.length))
        return CEL_TOO_COSTLY;
    int result = regex_compile(&arena, pattern.text, pattern.length, &room, &regex, &err);
    cel_spend(call->meter, REGEX_MOST_STEPS - room);
    if (result < 0)
        return cel_fail(call->meter, "%s", err.message);
    return regex_match(call->meter, regex, call->args[0]);
}

static struct cel_value change_case(const struct cel_call *call)
{
    struct cel_value string = call->args[0];
    char *text = cel_alloc(call->meter, string.length + 1, 1);
    if (!text)
        return CEL_TOO_COSTLY;
    for (size_t i = 0; i < string.length; i++) {
        int c = (unsigned char)string.text[i];
        text[i] = (char)(call->variant == 'a' ? tolower(c) : toupper(c));
    }
    return CEL_TEXT_OF(CEL_STRING, text, string.length);
}

static bool is_white_space(int32_t rune)
{
    return (rune >= '\t' && rune <= '\r') || rune == ' ' || rune == 0x85 || rune == 0xA0 ||
           rune == 0x1680 || (rune >= 0x2000 && rune <= 0x200A) || rune == 0x2028 ||
           rune == 0x2029 || rune == 0x202F || rune == 0x205F || rune == 0x3000;
}

static struct cel_value trim(const struct cel_call *call)
{
    const char *from = NULL, *to = call->args[0].text;
    for (const char *at = to; at < end_of(call->args[0]);) {
        const char *here = at;
        if (!is_white_space(rune_take(&at))) {
            from = from ? from : here;
            to = at;
        }
    }
    return slice(call, from ? from : to, to);
}

static struct cel_value char_at(const struct cel_call *call)
{
    const char *from = rune_at(call->args[0], call->args[1].number), *to = from;
    if (!from)
        return out_of_range(call, 1);
    if (to < end_of(call->args[0]))
        rune_take(&to);
    return slice(call, from, to);
}

static struct cel_value substring(const struct cel_call *call)
{
    const struct cel_value *args = call->args;
    if (call->count == 3 && args[1].number > args[2].number)
        return cel_fail(call->meter, "invalid substring range. start: %lld, end: %lld",
                        (long long)args[1].number, (long long)args[2].number);
    const char *from = rune_at(args[0], args[1].number);
    const char *to = call->count == 3 ? rune_at(args[0], args[2].number) : end_of(args[0]);
    return from && to ? slice(call, from, to) : out_of_range(call, from ? 2 : 1);
}

/* The third argument is where the search starts, forwards or backwards. */
static struct cel_value index_in_string(const struct cel_call *call)
{
    struct cel_value string = call->args[0], part = call->args[1];
    bool backwards = call->variant == '$';
    const char *at = backwards ? end_of(string) : string.text;
    if (call->count == 3) {
        if (part.length == 0)
            return call->args[2];
        if (call->args[2].number < 0)
            return out_of_range(call, 2);
        at = rune_at(string, call->args[2].number);
        if (!at || at == end_of(string))
            return CEL_INT_OF(-1);
    }
    if (!backwards)
        at = find_from(string, at, part);
    while (backwards && at && cel_spend_bytes(call->meter, part.length) &&
           ((size_t)(end_of(string) - at) < part.length || memcmp(at, part.text, part.length) != 0))
        at = at > string.text ? at - 1 : NULL;
    return CEL_INT_OF(at ? count_runes(string.text, at) : -1);
}

static struct cel_value index_in_list(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    for (size_t n = 0; n < list.count && cel_spend(call->meter, 1); n++) {
        size_t i = call->variant == '$' ? list.count - 1 - n : n;
        if (cel_same(call->meter, list.items[i], call->args[1]))
            return CEL_INT_OF(i);
    }
    return CEL_INT_OF(-1);
}

/* Where the second argument next occurs in the first. If empty, it does after each code point. */
static const char *next_separator(const struct cel_call *call, const char *from)
{
    if (call->args[1].length > 0)
        return find_from(call->args[0], from, call->args[1]);
    if (from == end_of(call->args[0]))
        return NULL;
    rune_take(&from);
    return from;
}

static struct cel_value replace(const struct cel_call *call)
{
    struct cel_value string = call->args[0], old = call->args[1], new = call->args[2];
    wide left = call->count == 4 ? call->args[3].number : -1;
    SCOPED(buffer_free) struct buffer out = {0};
    const char *from = string.text;
    for (const char *at = find_from(string, from, old); at && left-- != 0;
         at = next_separator(call, from)) {
        if (!cel_spend_bytes(call->meter, new.length + 1))
            return CEL_TOO_COSTLY;
        buffer_append(&out, from, (size_t)(at - from));
        buffer_append(&out, new.text, new.length);
        from = at + old.length;
    }
    buffer_append(&out, from, (size_t)(end_of(string) - from));
    return cel_string_copy(call->meter, buffer_text(&out), out.length);
}

static struct cel_value split(const struct cel_call *call)
{
    const char *from = call->args[0].text, *end = end_of(call->args[0]);
    size_t gap = call->args[1].length;
    wide left = call->count == 3 ? call->args[2].number : -1;
    AUTO_VEC VEC(struct cel_value) pieces = {0};
    while (from && left-- != 0 && (gap > 0 || from < end)) {
        const char *at = left == 0 ? NULL : next_separator(call, from);
        if (!cel_spend_bytes(call->meter, sizeof(*pieces.items)))
            return CEL_TOO_COSTLY;
        VEC_PUSH(pieces, slice(call, from, at ? at : end));
        from = at ? at + gap : NULL;
    }
    const struct cel_value *items =
        arena_copy(&call->meter->arena, pieces.items, pieces.count, sizeof(*items));
    return CEL_ITEMS_OF(CEL_LIST, items, pieces.count);
}

static struct cel_value join(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    struct cel_value glue = call->count == 2 ? call->args[1] : CEL_TEXT_OF(CEL_STRING, "", 0);
    SCOPED(buffer_free) struct buffer out = {0};
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i].type != CEL_STRING)
            return CEL_NO_OVERLOAD;
        if (!cel_spend_bytes(call->meter, glue.length + list.items[i].length + 1))
            return CEL_TOO_COSTLY;
        buffer_append(&out, glue.text, i > 0 ? glue.length : 0);
        buffer_append(&out, list.items[i].text, list.items[i].length);
    }
    return cel_string_copy(call->meter, buffer_text(&out), out.length);
}

const struct cel_function cel_string_functions[] = {
    {"size", "s", size, 0},
    {"size", "l", size, 0},
    {"size", "m", size, 0},
    {".size", "s", size, 0},
    {".size", "l", size, 0},
    {".size", "m", size, 0},
    {".contains", "ss", contains, 0},
    {".startsWith", "ss", has_affix, '^'},
    {".endsWith", "ss", has_affix, '$'},
    {"matches", "ss", matches, 0},
    {".matches", "ss", matches, 0},
    {".lowerAscii", "s", change_case, 'a'},
    {".upperAscii", "s", change_case, 'A'},
    {".trim", "s", trim, 0},
    {".charAt", "si", char_at, 0},
    {".substring", "si", substring, 0},
    {".substring", "sii", substring, 0},
    {".indexOf", "ss", index_in_string, '^'},
    {".indexOf", "ssi", index_in_string, '^'},
    {".indexOf", "l*", index_in_list, '^'},
    {".lastIndexOf", "ss", index_in_string, '$'},
    {".lastIndexOf", "ssi", index_in_string, '$'},
    {".lastIndexOf", "l*", index_in_list, '$'},
    {".replace", "sss", replace, 0},
    {".replace", "sssi", replace, 0},
    {".split", "ss", split, 0},
    {".split", "ssi", split, 0},
    {".join", "l", join, 0},
    {".join", "ls", join, 0},
    {0},
};
