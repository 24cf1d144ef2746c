#include "model/gpu/links.h"

struct links links_new(struct arena *arena, size_t count)
{
    return (struct links){arena_alloc(arena, count * count, sizeof(uint16_t)), count};
}

void links_raise(struct links links, size_t a, size_t b, int64_t score)
{
    assert(a < links.count && b < links.count);
    if (a != b && score > links_score(links, a, b))
        links.scores[a * links.count + b] = links.scores[b * links.count + a] =
            (uint16_t)LESSER(score, LINK_MOST);
}

bool links_differ(struct links links)
{
    for (size_t a = 0; a < links.count; a++)
        for (size_t b = 0; b < a; b++)
            if (links_score(links, a, b) != links_score(links, 0, 1))
                return true;
    return false;
}

bool links_equal(struct links a, struct links b)
{
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.scores, b.scores, a.count * a.count * sizeof(*a.scores)) == 0);
}

const char *links_format(struct arena *arena, struct links links, size_t card,
                         const int32_t *indexes)
{
    SCOPED(buffer_free) struct buffer out = {0};
    for (size_t first = 0, last = 0; first < links.count; first = ++last) {
        int score = links_score(links, card, first);
        if (score == 0)
            continue;
        while (last + 1 < links.count && indexes[last + 1] - 1 == indexes[last] &&
               links_score(links, card, last + 1) == score)
            last++;
        buffer_printf(&out, "%s%d", out.length > 0 ? "," : "", indexes[first]);
        if (last > first)
            buffer_printf(&out, "-%d", indexes[last]);
        buffer_printf(&out, ":%d", score);
    }
    return out.length > 0 ? arena_strdup(arena, out.bytes) : NULL;
}

static bool skip(const char **text, char wanted)
{
    *text += strspn(*text, " ");
    if (**text != wanted)
        return false;
    ++*text;
    return true;
}

static bool read_number(const char **text, int64_t *ret)
{
    enum {
        MOST_DIGITS = 10
    };
    *text += strspn(*text, " ");
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    for (*ret = 0; digits > 0; digits--)
        *ret = *ret * 10 + (*(*text)++ - '0');
    return true;
}

static bool parse_range(struct links links, size_t card, const int32_t *indexes, const char **text)
{
    int64_t first, last, score;
    if (!read_number(text, &first))
        return false;
    last = first;
    if ((skip(text, '-') && !read_number(text, &last)) || last < first || !skip(text, ':') ||
        !read_number(text, &score))
        return false;
    for (size_t other = 0; other < links.count; other++)
        if (indexes[other] >= first && indexes[other] <= last)
            links_raise(links, card, other, score);
    return true;
}

bool links_parse(struct links links, size_t card, const int32_t *indexes, const char *text)
{
    for (bool has_more = *text; has_more; has_more = skip(&text, ','))
        if (!parse_range(links, card, indexes, &text))
            return false;
    return !*text;
}
