/* Small operations on NUL-terminated text. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct texts {
    const char **items;
    size_t count;
};

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* For qsort over an array of `const char *`. */
int text_compare_indirect(const void *a, const void *b);

/* Accepts an optional sign and decimal digits, and nothing else. */
bool text_to_int(const char *text, int64_t *ret);

/* Splits at `separator`, trims white space from each piece and drops the empty ones. */
struct texts text_split(struct arena *arena, const char *text, char separator);
bool texts_contain(struct texts texts, const char *text);

/* The candidate that `word` is most likely a misspelling of, or NULL if none is close. */
const char *text_nearest(const char *word, const char *const *candidates, size_t count);

/* The length of the valid UTF-8 sequence at `text`, or 0 if there is none. */
size_t text_utf8_length(const char *text);

/* The longest length, up to `limit` bytes, at which `text` can be cut between characters. */
size_t text_cut_length(const char *text, size_t limit);

/* Appends `text` with whatever a terminal would obey, line ends included, written as an escape. */
void text_put_printable(struct buffer *out, const char *text);

/* Appends `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void text_put_quoted(struct buffer *out, const char *text);
