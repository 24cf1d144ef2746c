/* Typed reads from a queue file. An absent field gives a default. A bad one gives the default too,
 * and the reader keeps the first fault, so a caller reads straight through and checks once. */
#pragma once

#include "format/tree.h"
#include "model/queue/file.h"

/* Given an arena and otherwise zeroed, it is ready. */
struct conf_reader {
    struct arena *arena;
    const char *fault; /* NULL while all is well */
    uint32_t fault_line;
    VEC(struct conf_remark {
        uint32_t line;
        const char *text;
    }) remarks;
    struct text_list resource_names;
};

void conf_reader_free(struct conf_reader *reader);

void conf_fail(struct conf_reader *reader, const struct tree *at, const char *format, ...)
    PRINTF_LIKE(3);
void conf_remark(struct conf_reader *reader, const struct tree *at, const char *format, ...)
    PRINTF_LIKE(3);

/* In the order of their lines. */
struct texts conf_remarks(struct conf_reader *reader);

/* '; did you mean "x"?' if one of `words`, which end with NULL, is near; or else empty. */
const char *conf_hint(struct conf_reader *reader, const char *word, const char *const *words);

/* `value` if it is a map with none but those keys, or else NULL. `what` is such as "a queue". */
const struct tree *conf_fields(struct conf_reader *reader, const struct tree *value,
                               const char *what, const char *const *keys);

/* The field `key` of `parent` or, failing that, `parent`: where to report a fault. */
const struct tree *conf_at(const struct tree *parent, const char *key);

/* Each of these reads the field `key` of `parent`. Texts are borrowed from the tree. */
const struct tree *conf_map(struct conf_reader *reader, const struct tree *parent, const char *key);
const struct tree *conf_list(struct conf_reader *reader, const struct tree *parent,
                             const char *key);
const char *conf_text(struct conf_reader *reader, const struct tree *parent, const char *key);
struct texts conf_texts(struct conf_reader *reader, const struct tree *parent, const char *key);
bool conf_bool(struct conf_reader *reader, const struct tree *parent, const char *key, bool absent);
/* Not negative. */
int64_t conf_count(struct conf_reader *reader, const struct tree *parent, const char *key);
/* The index of the value among `words`, in any case; 0 if it is absent or empty. */
int conf_choice(struct conf_reader *reader, const struct tree *parent, const char *key,
                const char *const *words);
