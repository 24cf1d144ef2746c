#include "model/queue/pattern.h"

#include <ctype.h>
#include <regex.h>

#include "base/text.h"

enum {
    MAX_LENGTH = 512,
    MAX_SIZE = 2000, /* with repeats written out, as regcomp does */
};

struct pattern {
    regex_t regex;
};

struct translation {
    const char *rest;
    struct buffer out;
    size_t size;
    size_t piece_size; /* of what a repeat would apply to; 0 if there is nothing */
    size_t group_starts[MAX_LENGTH], depth;
};

/* What \d, \s or \w stands for between brackets, or NULL. */
static const char *class_of(int letter)
{
    return letter == 'd'   ? "0-9"
           : letter == 's' ? "[:space:]"
           : letter == 'w' ? "[:alnum:]_"
                           : NULL;
}

static bool take(struct translation *t, const char *prefix)
{
    bool is_there = text_starts_with(t->rest, prefix);
    t->rest += is_there ? strlen(prefix) : 0;
    return is_there;
}

static int refuse_escape(char letter, struct error *err)
{
    return letter ? error_set(err, "\\%c is not supported",
                              isgraph((unsigned char)letter) ? letter : '?')
                  : error_set(err, "it ends with a backslash");
}

static int put_escape(struct translation *t, struct error *err)
{
    unsigned char letter = (unsigned char)*t->rest;
    const char *class = class_of(tolower(letter));
    if (class)
        buffer_printf(&t->out, "[%s%s]", isupper(letter) ? "^" : "", class);
    else if (letter == 'A' || letter == 'z')
        buffer_putc(&t->out, letter == 'A' ? '^' : '$');
    else if (letter && strchr("bB.[]{}()\\*+?^$|", letter))
        buffer_printf(&t->out, "\\%c", letter);
    else if (ispunct(letter))
        buffer_putc(&t->out, (char)letter);
    else
        return refuse_escape(*t->rest, err);
    t->rest++;
    return 0;
}

/* POSIX has no escapes between brackets, but [.c.] names any character. */
static int put_member(struct translation *t, struct error *err)
{
    const char *class_end = text_starts_with(t->rest, "[:") ? strstr(t->rest, ":]") : NULL;
    if (class_end) {
        buffer_append(&t->out, t->rest, (size_t)(class_end + 2 - t->rest));
        t->rest = class_end + 2;
        return 0;
    }
    bool is_escaped = take(t, "\\"), follows_class = false;
    if (is_escaped && class_of(*t->rest)) {
        buffer_puts(&t->out, class_of(*t->rest));
        follows_class = t->rest[1] == '-';
    } else if (is_escaped && !ispunct((unsigned char)*t->rest)) {
        return refuse_escape(*t->rest, err);
    } else {
        buffer_printf(&t->out, is_escaped || *t->rest == '[' ? "[.%c.]" : "%c", *t->rest);
    }
    buffer_puts(&t->out, follows_class ? "[.-.]" : "");
    t->rest += follows_class ? 2 : 1;
    return 0;
}

static int put_brackets(struct translation *t, struct error *err)
{
    buffer_puts(&t->out, take(t, "^") ? "[^" : "[");
    do {
        if (!*t->rest)
            return error_set(err, "a [ is not closed");
        if (put_member(t, err) < 0)
            return -1;
    } while (!take(t, "]"));
    buffer_putc(&t->out, ']');
    return 0;
}

/* At most how many copies the repeat at the start of `text` takes. */
static size_t copies_of(const char *text)
{
    if (*text != '{')
        return *text == '+' ? 2 : 1;
    char *end;
    size_t least = strtoul(text + 1, &end, 10);
    size_t most = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;
    return LESSER(GREATER(least, most), MAX_SIZE) + 1;
}

static int put_repeat(struct translation *t, struct error *err)
{
    size_t length = *t->rest == '{' ? strspn(t->rest + 1, "0123456789,") + 2 : 1;
    if (*t->rest == '{' && t->rest[length - 1] != '}')
        return error_set(err, "a { is not closed");
    if (t->piece_size == 0)
        return error_set(err, "%c has nothing to repeat", *t->rest);

    t->size += t->piece_size * (copies_of(t->rest) - 1);
    t->piece_size = 0;
    buffer_append(&t->out, t->rest, length);
    t->rest += length;
    take(t, "?"); /* laziness does not change whether there is a match */
    return 0;
}

static int put_next(struct translation *t, struct error *err)
{
    if (strchr("*+?{", *t->rest))
        return put_repeat(t, err);

    char c = *t->rest++;
    t->size++;
    t->piece_size = c != '(' && c != '|';
    if (c == '\\')
        return put_escape(t, err);
    if (c == '[')
        return put_brackets(t, err);
    if (c == '(' && !take(t, "?:") && *t->rest == '?')
        return error_set(err, "only (?: and a leading (?i) are supported");
    if (c == ')' && t->depth == 0)
        return error_set(err, "a ) closes nothing");

    if (c == '(')
        t->group_starts[t->depth++] = t->size;
    if (c == ')')
        t->piece_size = t->size - t->group_starts[--t->depth];
    buffer_putc(&t->out, c);
    return 0;
}

static void translation_free(struct translation *t)
{
    buffer_free(&t->out);
}

int pattern_compile(const char *text, struct pattern **ret, struct error *err)
{
    if (strlen(text) > MAX_LENGTH)
        return error_set(err, "it is over %d characters long", MAX_LENGTH);

    SCOPED(translation_free) struct translation t = {.rest = text};
    int flags = REG_EXTENDED | REG_NOSUB | (take(&t, "(?i)") ? REG_ICASE : 0);
    while (*t.rest) {
        if (put_next(&t, err) < 0)
            return -1;
        if (t.size > MAX_SIZE)
            return error_set(err, "it repeats too much");
    }

    AUTO_FREE struct pattern *pattern = NEW(struct pattern);
    int status = regcomp(&pattern->regex, buffer_text(&t.out), flags);
    if (status != 0) {
        regerror(status, &pattern->regex, err->message, sizeof(err->message));
        return -1;
    }
    *ret = MOVE(pattern);
    return 0;
}

void pattern_free(struct pattern *pattern)
{
    regfree(&pattern->regex);
    free(pattern);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return regexec(&pattern->regex, text, 0, NULL, 0) == 0;
}
