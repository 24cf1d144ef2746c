#include "model/cel/semver.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum {
    PARTS = 3
};

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

static size_t identifier_at(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '-')
        length++;
    return length;
}

static bool is_number(const char *text, size_t length)
{
    static const char largest[] = "18446744073709551615";
    if (length == 0 || (length > 1 && *text == '0'))
        return false;
    return length < strlen(largest) ||
           (length == strlen(largest) && memcmp(text, largest, length) <= 0);
}

/* Passes a sign and the identifiers after it. NULL if one is malformed. */
static const char *skip_identifiers(const char *text, bool numbers_matter)
{
    do {
        size_t length = identifier_at(++text);
        if (!length || (numbers_matter && digits_at(text) == length && !is_number(text, length)))
            return NULL;
        text += length;
    } while (*text == '.');
    return text;
}

bool semver_is_valid(const char *text)
{
    for (int part = 0; part < PARTS; part++) {
        if ((part > 0 && *text++ != '.') || !is_number(text, digits_at(text)))
            return false;
        text += digits_at(text);
    }
    if (*text == '-')
        text = skip_identifiers(text, true);
    if (text && *text == '+')
        text = skip_identifiers(text, false);
    return text && !*text;
}

const char *semver_normalize(struct arena *arena, const char *text)
{
    SCOPED(buffer_free) struct buffer out = {0};
    text += *text == 'v';
    for (int part = 0; part < PARTS; part++) {
        while (*text == '0' && isdigit((unsigned char)text[1]))
            text++;
        size_t length = part == PARTS - 1 ? strlen(text) : strcspn(text, ".");
        buffer_append(&out, text, length);
        text += length;
        if (part < PARTS - 1) {
            buffer_putc(&out, '.');
            text = *text ? text + 1 : "0";
        }
    }
    return arena_strdup(arena, buffer_text(&out));
}

uint64_t semver_part(const char *text, int part)
{
    for (; part > 0; part--)
        text += digits_at(text) + 1;
    return strtoull(text, NULL, 10);
}

/* Numbers go by value, and before words. */
static int compare_identifiers(const char *a, const char *b)
{
    size_t a_length = identifier_at(a), b_length = identifier_at(b);
    bool a_is_word = digits_at(a) < a_length, b_is_word = digits_at(b) < b_length;
    if (a_is_word != b_is_word)
        return COMPARE(a_is_word, b_is_word);
    if (!a_is_word && a_length != b_length)
        return COMPARE(a_length, b_length);
    int order = memcmp(a, b, LESSER(a_length, b_length));
    return order ? COMPARE(order, 0) : COMPARE(a_length, b_length);
}

int semver_compare(const char *a, const char *b)
{
    for (int part = 0; part < PARTS; part++) {
        uint64_t x = semver_part(a, part), y = semver_part(b, part);
        if (x != y)
            return COMPARE(x, y);
    }
    a += strcspn(a, "-+");
    b += strcspn(b, "-+");
    if (*a != '-' || *b != '-')
        return COMPARE(*a != '-', *b != '-');
    do {
        int order = compare_identifiers(++a, ++b);
        if (order)
            return order;
        a += identifier_at(a);
        b += identifier_at(b);
    } while (*a == '.' && *b == '.');
    return COMPARE(*a == '.', *b == '.');
}
