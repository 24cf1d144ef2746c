/* Small operations on NUL-terminated text. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct texts {
    const char **items;
    size_t count;
};

struct text_list {
    const char **items;
    size_t count, capacity;
};

/* A list of texts that ends with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* In any case. False of NULL. */
bool text_mentions(const char *text, const char *part);

/* The first of `parts`, which end with NULL, that the text mentions; or NULL. */
const char *text_mentions_any(const char *text, const char *const *parts);

/* `text`, unless it is NULL or empty. */
const char *text_or(const char *text, const char *fallback);

/* The ending of a noun for that many. */
const char *plural(int64_t count);

/* For qsort over an array of `const char *`. */
int text_compare_indirect(const void *a, const void *b);

/* Accepts an optional sign and decimal digits, and nothing else. */
bool text_to_int(const char *text, int64_t *ret);

/* Splits at `separator`, trims white space from each piece and drops the empty ones. */
struct texts text_split(struct arena *arena, const char *text, char separator);
bool texts_contain(struct texts texts, const char *text);
bool words_contain(const char *const *words, const char *text);

/* Valid until the list changes. */
static inline struct texts text_list_view(const struct text_list *list)
{
    return (struct texts){list->items, list->count};
}

bool text_list_contains(const struct text_list *list, const char *text);

/* Adds a text that the list does not have yet. It is borrowed. */
void text_list_add_once(struct text_list *list, const char *text);

/* "a, b, c and 4 more", naming at most `most`. */
const char *text_list_join(struct arena *arena, const struct text_list *list, size_t most);

/* The candidate that `word` is most likely a misspelling of, or NULL if none is close. */
const char *text_nearest(const char *word, const char *const *candidates, size_t count);

/* Whether one slip of the keyboard, or none, makes the one into the other. */
bool text_is_one_slip_from(const char *word, const char *other);

/* The length of the valid UTF-8 sequence at `text`, or 0 if there is none. */
size_t text_utf8_length(const char *text);

/* The longest length, up to `limit` bytes, at which `text` can be cut between characters. */
size_t text_cut_length(const char *text, size_t limit);

/* Appends `text` with whatever a terminal would obey, line ends included, written as an escape. */
void text_put_printable(struct buffer *out, const char *text);

/* Appends `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void text_put_quoted(struct buffer *out, const char *text);
