#include "net/http_target.h"

#include <ctype.h>

/* NULL if an escape is bad or stands for NUL. `plus` is what a bare '+' stands for. */
static const char *unescape(struct arena *arena, const char *text, char plus)
{
    char *plain = arena_strdup(arena, text), *end = plain;
    for (; *text; text++, end++) {
        *end = (char)(*text == '+' ? plus : *text);
        if (*text != '%')
            continue;
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            return NULL;
        *end = (char)strtol((const char[]){text[1], text[2], '\0'}, NULL, 16);
        if (!*end)
            return NULL;
        text += 2;
    }
    *end = '\0';
    return plain;
}

bool http_split_path(struct arena *arena, const char *path, struct texts *ret)
{
    struct texts parts = text_split(arena, path, '/');
    FOR_EACH (part, parts) {
        *part = unescape(arena, *part, '+');
        if (!*part)
            return false;
    }
    *ret = parts;
    return true;
}

const char *http_query_value(struct arena *arena, const char *query, const char *name)
{
    struct texts pairs = text_split(arena, text_or(query, ""), '&');
    size_t length = strlen(name);
    FOR_EACH (pair, pairs) {
        if (text_equal(*pair, name))
            return "";
        if (text_starts_with(*pair, name) && (*pair)[length] == '=')
            return unescape(arena, *pair + length + 1, ' ');
    }
    return NULL;
}
