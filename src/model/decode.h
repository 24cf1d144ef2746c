/* Typed reads from a tree. An absent field gives a default. A bad one gives the default too, and is
 * noted in the decoder, so a decoding function reads straight through and is checked once. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "format/tree.h"
#include "model/catalog.h"
#include "model/quantity.h"

enum soundness {
    SOUND,
    FLAWED,    /* an API server accepts it, but some part means nothing to berth */
    MALFORMED, /* no API server would accept it */
};

/* The first of the worst faults in an object. */
struct fault {
    enum soundness soundness;
    uint32_t line;
    const char *text; /* "field: what is wrong"; NULL if sound */
};

/* Everything that one decoded thing owns, itself included. */
struct storage {
    struct arena arena;
    SPAN(symbol) symbols;
};

struct symbols {
    symbol *items;
    size_t count;
};

struct decoder {
    struct catalog *catalog;
    struct arena arena;
    VEC(symbol) symbols;
    struct fault fault;
};

/* Moves what was decoded into `storage`, which may itself be in the decoder's arena. */
void decoder_finish(struct decoder *decoder, struct storage *storage);
void storage_free(struct storage *storage);

/* `at` is the value at fault, or the map that lacks a field. */
void decode_fail(struct decoder *decoder, const struct tree *at, const char *format, ...)
    PRINTF_LIKE(3);
void decode_flaw(struct decoder *decoder, const struct tree *at, const char *format, ...)
    PRINTF_LIKE(3);
void decode_adopt_fault(struct decoder *decoder, struct fault fault);

/* The symbol lasts as long as what is being decoded. NULL for NULL or empty text. */
symbol decode_intern(struct decoder *decoder, const char *text);

/* Each of these reads the field `key` of `parent` or, if `key` is NULL, `parent` itself. */
const struct tree *decode_map(struct decoder *decoder, const struct tree *parent, const char *key);
const struct tree *decode_list(struct decoder *decoder, const struct tree *parent, const char *key);
/* A list whose items are all maps. */
const struct tree *decode_maps(struct decoder *decoder, const struct tree *parent, const char *key);
/* Borrowed from the tree. An unquoted number or boolean is taken as it was written. */
const char *decode_text(struct decoder *decoder, const struct tree *parent, const char *key);
symbol decode_symbol(struct decoder *decoder, const struct tree *parent, const char *key);
symbol decode_required(struct decoder *decoder, const struct tree *parent, const char *key);
struct symbols decode_symbols(struct decoder *decoder, const struct tree *parent, const char *key);
bool decode_bool(struct decoder *decoder, const struct tree *parent, const char *key);
int32_t decode_int(struct decoder *decoder, const struct tree *parent, const char *key,
                   int32_t absent);
/* As decode_int, but not negative. */
int32_t decode_count(struct decoder *decoder, const struct tree *parent, const char *key,
                     int32_t absent);
/* In thousandths; not negative. */
wide decode_quantity(struct decoder *decoder, const struct tree *parent, const char *key);
/* In milliseconds; 0 if absent. */
int64_t decode_time(struct decoder *decoder, const struct tree *parent, const char *key);
/* The index of the value among `words`, which end with NULL; `absent` if it is absent or empty.
 * Any other word is a flaw, since a later Kubernetes may know it. */
int decode_choice(struct decoder *decoder, const struct tree *parent, const char *key,
                  const char *const *words, int absent);

/* Fills `span` with `decode_item(decoder, item)` for each item of a list. */
#define DECODE_EACH(decoder, span, list, decode_item)                                              \
    do {                                                                                           \
        const struct tree *list_ = (list);                                                         \
        SPAN_ALLOC(&(decoder)->arena, span, tree_count(list_));                                    \
        size_t index_ = 0;                                                                         \
        TREE_FOR_EACH (item_, list_)                                                               \
            (span).items[index_++] = decode_item(decoder, item_);                                  \
    } while (0)

bool symbols_contain(struct symbols symbols, symbol wanted);
