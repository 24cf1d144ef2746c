/* How well each two cards of a node are linked, and the text that an inventory says it in. */
#pragma once

#include "base/text.h"

enum {
    LINK_SAME_CARD = 10000, /* of two partitions: closer than any link */
    LINK_MOST = UINT16_MAX,
};

/* Cards go by their position. Zeroed, nothing is known. */
struct links {
    uint16_t *scores; /* symmetric; higher is better, and a card has 0 with itself */
    size_t count;     /* of cards */
};

struct links links_new(struct arena *arena, size_t count);

/* Raises a pair's score to at least this, in both directions. */
void links_raise(struct links links, size_t a, size_t b, int64_t score);

/* Whether any pair is better than another. */
bool links_differ(struct links links);
bool links_equal(struct links a, struct links b);

/* One card's links as "1-3:420,4:10": others' indexes, and their score. `indexes` has each card's.
 * NULL if it has none. */
const char *links_format(struct arena *arena, struct links links, size_t card,
                         const int32_t *indexes);

/* The reverse. It passes over indexes that no card has. False if the text is damaged. */
bool links_parse(struct links links, size_t card, const int32_t *indexes, const char *text);

static inline int links_score(struct links links, size_t a, size_t b)
{
    return links.scores[a * links.count + b];
}
