#include "base/text.h"

#include <ctype.h>
#include <errno.h>

#include "base/bytes.h"

enum {
    LONGEST_COMPARED_WORD = 64
};

bool text_equal(const char *a, const char *b)
{
    return a && b ? *a == *b && strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

int text_compare_indirect(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool text_to_int(const char *text, int64_t *ret)
{
    if (!isdigit((unsigned char)text[*text == '-' || *text == '+']))
        return false;

    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno != 0 || *end != '\0')
        return false;
    *ret = value;
    return true;
}

struct texts text_split(struct arena *arena, const char *text, char separator)
{
    size_t most = 1;
    for (const char *c = text; *c; c++)
        most += *c == separator;

    struct texts pieces = {.items = arena_alloc(arena, most, sizeof(*pieces.items))};
    while (*text) {
        const char *stop = strchrnul(text, separator), *end = stop;
        while (text < end && isspace((unsigned char)*text))
            text++;
        while (text < end && isspace((unsigned char)end[-1]))
            end--;
        if (text < end)
            pieces.items[pieces.count++] = arena_strndup(arena, text, (size_t)(end - text));
        text = stop + (*stop != '\0');
    }
    return pieces;
}

bool texts_contain(struct texts texts, const char *text)
{
    FOR_EACH (item, texts)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours; case is free. */
static size_t edit_distance(const char *a, const char *b, size_t too_far)
{
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST_COMPARED_WORD || columns > LONGEST_COMPARED_WORD ||
        GREATER(rows, columns) - LESSER(rows, columns) >= too_far)
        return SIZE_MAX;

    uint8_t cost[LONGEST_COMPARED_WORD + 1][LONGEST_COMPARED_WORD + 1] = {0};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = LESSER(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = LESSER(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = LESSER(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *candidates, size_t count)
{
    const char *nearest = NULL;
    size_t too_far = strlen(word) > 4 ? 3 : 2;
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, candidates[i]) == 0)
            return candidates[i];
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, candidates[i], too_far);
        if (distance < too_far) {
            nearest = candidates[i];
            too_far = distance;
        }
    }
    return nearest;
}

bool text_is_one_slip_from(const char *word, const char *other)
{
    return edit_distance(word, other, 2) < 2;
}

/* Returns the sequence's length, or 0 if it is not valid. */
static size_t decode_utf8(const char *text, uint32_t *ret_code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    *ret_code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;

    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    *ret_code = code;
    return length;
}

size_t text_utf8_length(const char *text)
{
    uint32_t code;
    return decode_utf8(text, &code);
}

size_t text_cut_length(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

/* C0 and C1 controls, and the marks that break or reorder a line. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static bool is_plain_byte(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

static void put_escaped(struct buffer *out, const char *text, bool quoted)
{
    while (*text) {
        const char *run = text;
        while (is_plain_byte(*text))
            text++;
        buffer_append(out, run, (size_t)(text - run));
        if (!*text)
            break;

        uint32_t code;
        size_t length = decode_utf8(text, &code);
        if (length == 0)
            buffer_puts(out, "\xef\xbf\xbd");
        else if (code == '\n')
            buffer_puts(out, "\\n");
        else if (is_control(code))
            buffer_printf(out, "\\u%04x", code);
        else if (quoted && (code == '"' || code == '\\'))
            buffer_printf(out, "\\%c", *text);
        else
            buffer_append(out, text, length);
        text += GREATER(length, 1);
    }
}

void text_put_printable(struct buffer *out, const char *text)
{
    put_escaped(out, text, false);
}

void text_put_quoted(struct buffer *out, const char *text)
{
    /* Most texts need no escape, and are only copied. */
    size_t length = strlen(text);
    char *start = buffer_reserve(out, length + 2);
    size_t plain = 0;
    for (; plain + sizeof(bytes16) <= length; plain += sizeof(bytes16)) {
        bytes16 bytes = bytes16_load(text + plain);
        if (bytes16_bits((bytes < ' ') | (bytes > '~') | (bytes == '"') | (bytes == '\\')))
            break;
        memcpy(start + 1 + plain, &bytes, sizeof(bytes));
    }
    for (; is_plain_byte(text[plain]); plain++)
        start[1 + plain] = text[plain];
    start[0] = '"';
    out->length += 1 + plain;

    if (plain < length)
        put_escaped(out, text + plain, true);
    buffer_putc(out, '"');
}

bool text_mentions(const char *text, const char *part)
{
    return text && strcasestr(text, part);
}

const char *text_mentions_any(const char *text, const char *const *parts)
{
    while (*parts && !text_mentions(text, *parts))
        parts++;
    return *parts;
}

const char *text_or(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

bool words_contain(const char *const *words, const char *text)
{
    while (*words && !text_equal(*words, text))
        words++;
    return *words;
}

bool text_list_contains(const struct text_list *list, const char *text)
{
    return texts_contain(text_list_view(list), text);
}

void text_list_add_once(struct text_list *list, const char *text)
{
    if (!text_list_contains(list, text))
        VEC_PUSH(*list, text);
}

const char *text_list_join(struct arena *arena, const struct text_list *list, size_t most)
{
    SCOPED(buffer_free) struct buffer out = {0};
    for (size_t i = 0; i < LESSER(list->count, most); i++)
        buffer_printf(&out, "%s%s", i ? ", " : "", list->items[i]);
    if (list->count > most)
        buffer_printf(&out, " and %zu more", list->count - most);
    return arena_strdup(arena, buffer_text(&out));
}
