#include "format/json_mend.h"

#include "base/text.h"

#define REPLACEMENT "\\ufffd"

enum {
    ESCAPE_LENGTH = 6 /* of \uXXXX */
};

static bool is_surrogate(const char *text, const char *second_digits)
{
    return strncasecmp(text, "\\ud", 3) == 0 && text[3] && strchr(second_digits, text[3]) &&
           text[4] && text[5];
}

/* The length of the character or escape at `text`, and whether the parser takes it. */
static size_t measure_character(const char *text, bool *ret_valid)
{
    static const char high[] = "89abAB", low[] = "cdefCDEF";
    bool is_high = is_surrogate(text, high);
    if (is_high || is_surrogate(text, low)) {
        *ret_valid = is_high && is_surrogate(text + ESCAPE_LENGTH, low);
        return *ret_valid ? 2 * ESCAPE_LENGTH : ESCAPE_LENGTH;
    }
    size_t length = *text == '\\' && text[1] ? 2 : text_utf8_length(text);
    *ret_valid = length > 0;
    return GREATER(length, 1);
}

void json_mend(struct buffer *out, const char *text, size_t length)
{
    bool in_string = false;
    int64_t depth = 0;
    for (size_t at = 0, step; at < length; at += step) {
        bool is_valid = true;
        step = in_string ? measure_character(text + at, &is_valid) : 1;
        in_string ^= text[at] == '"';

        if (!in_string && (text[at] == '{' || text[at] == '[') && depth++ == JSON_MENDED_DEPTH)
            buffer_puts(out, "null");
        if (depth <= JSON_MENDED_DEPTH)
            buffer_append(out, is_valid ? text + at : REPLACEMENT,
                          is_valid ? step : strlen(REPLACEMENT));
        depth -= !in_string && (text[at] == '}' || text[at] == ']');
    }
}
