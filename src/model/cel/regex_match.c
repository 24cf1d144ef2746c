/* Follows every path through the steps at once, and visits no step twice for one character. */
#include <ctype.h>

#include "model/cel/regex.h"
#include "model/cel/rune.h"

enum {
    NO_RUNE = -1, /* before the text and after it */
    VISITS_PER_COST = 4
};

struct matcher {
    const struct regex *regex;
    int32_t before, after; /* the characters around this position */
    uint32_t position;     /* from 1 */
    uint32_t *visited_at;  /* for each step, and the end */
    uint32_t *paths;       /* the steps reached at this position */
    size_t count;
};

static bool is_word(int32_t rune)
{
    return rune >= 0 && rune < 0x80 && (isalnum(rune) || rune == '_');
}

static bool passes_without_taking(const struct matcher *matcher, enum regex_action action)
{
    switch (action) {
    case REGEX_FORK:
        return true;
    case REGEX_TEXT_START:
        return matcher->before == NO_RUNE;
    case REGEX_TEXT_END:
        return matcher->after == NO_RUNE;
    case REGEX_LINE_START:
        return matcher->before == NO_RUNE || matcher->before == '\n';
    case REGEX_LINE_END:
        return matcher->after == NO_RUNE || matcher->after == '\n';
    case REGEX_WORD_EDGE:
        return is_word(matcher->before) != is_word(matcher->after);
    case REGEX_NO_WORD_EDGE:
        return is_word(matcher->before) == is_word(matcher->after);
    default:
        return false;
    }
}

static bool takes(const struct regex_step *step, int32_t rune)
{
    if (step->action == REGEX_SET)
        return rune < 0x80 ? step->ascii >> rune & 1 : step->takes_others;
    return step->action == REGEX_RUNE && step->argument == rune;
}

static void reach(struct matcher *matcher, uint32_t index)
{
    if (matcher->visited_at[index] == matcher->position)
        return;
    matcher->visited_at[index] = matcher->position;
    matcher->paths[matcher->count++] = index;
}

/* Adds all that can be reached without taking a character. True if the end can. */
static bool spread(struct matcher *matcher)
{
    for (size_t i = 0; i < matcher->count; i++) {
        uint32_t index = matcher->paths[i];
        if (index == matcher->regex->steps.count)
            return true;
        const struct regex_step *step = &matcher->regex->steps.items[index];
        if (step->action == REGEX_JUMP || step->action == REGEX_FORK)
            reach(matcher, index + (uint32_t)step->argument);
        if (passes_without_taking(matcher, step->action))
            reach(matcher, index + 1);
    }
    return false;
}

/* Works in place: a path gives at most one, so writing never overtakes reading. */
static void take_character(struct matcher *matcher)
{
    size_t count = matcher->count;
    matcher->count = 0;
    matcher->position++;
    for (size_t i = 0; i < count; i++)
        if (takes(&matcher->regex->steps.items[matcher->paths[i]], matcher->after))
            reach(matcher, matcher->paths[i] + 1);
    matcher->before = matcher->after;
}

struct cel_value regex_match(struct cel_meter *meter, const struct regex *regex,
                             struct cel_value string)
{
    size_t size = regex->steps.count + 1;
    AUTO_FREE uint32_t *memory = xcalloc(2 * size, sizeof(*memory));
    struct matcher matcher = {.regex = regex,
                              .before = NO_RUNE,
                              .position = 1,
                              .visited_at = memory,
                              .paths = memory + size};
    cel_spend_bytes(meter, size);
    for (const char *at = string.text;; take_character(&matcher)) {
        matcher.after = at < string.text + string.length ? rune_take(&at) : NO_RUNE;
        reach(&matcher, 0);
        bool found = spread(&matcher);
        if (!cel_spend(meter, 1 + matcher.count / VISITS_PER_COST))
            return CEL_TOO_COSTLY;
        if (found || matcher.after == NO_RUNE)
            return CEL_BOOL_OF(found);
    }
}
