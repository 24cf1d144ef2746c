/* What an expression computes with. A value is immutable, and borrows whatever it points to. */
#pragma once

#include "base/arena.h"
#include "model/quantity.h"

enum cel_type {
    CEL_ERROR, /* a value too, as && and || may hide it; `text` is the message */
    CEL_NULL,
    CEL_BOOL,
    CEL_INT,
    CEL_UINT,
    CEL_DOUBLE,
    CEL_STRING,
    CEL_QUANTITY,
    CEL_SEMVER,
    CEL_LIST,
    CEL_MAP,
    CEL_OPTIONAL
};

struct cel_value {
    enum cel_type type;
    bool has_every_key; /* of a map: a key that it lacks selects an empty map */
    union {
        bool truth;
        wide number; /* an int, a uint, or a quantity in thousandths */
        double real;
        struct {
            const char *text; /* ends with a NUL, and a string may hold others */
            size_t length;
        };
        struct {
            const struct cel_value *items; /* a map has a key, then its value, for each entry */
            size_t count;                  /* of an optional: 0 or 1 */
        };
    };
};

/* The memory and the budget of one evaluation. Zeroed, it is ready. */
struct cel_meter {
    struct arena arena;
    uint64_t cost;
};

enum {
    CEL_MOST_BYTES = 10 * 1024,
    CEL_MOST_DEPTH = 250,
    CEL_MOST_COST = 1000000,
    CEL_BYTES_PER_COST = 10
};

#define CEL_BOOL_OF(value) ((struct cel_value){.type = CEL_BOOL, .truth = (value)})
#define CEL_INT_OF(value) ((struct cel_value){.type = CEL_INT, .number = (value)})
#define CEL_DOUBLE_OF(value) ((struct cel_value){.type = CEL_DOUBLE, .real = (value)})
#define CEL_TEXT_OF(kind, bytes, size)                                                             \
    ((struct cel_value){.type = (kind), .text = (bytes), .length = (size)})
#define CEL_ITEMS_OF(kind, values, size)                                                           \
    ((struct cel_value){.type = (kind), .items = (values), .count = (size)})
#define CEL_ERROR_OF(message) CEL_TEXT_OF(CEL_ERROR, message, 0)
#define CEL_NONE CEL_ITEMS_OF(CEL_OPTIONAL, NULL, 0)
#define CEL_NO_OVERLOAD CEL_ERROR_OF("no such overload")
#define CEL_TOO_COSTLY CEL_ERROR_OF("operation cancelled: actual cost limit exceeded")

/* False once the budget is spent, and from then on. Work and memory are paid for in advance, so
 * the budget bounds both. An evaluation that overspends fails, whatever value it ends with. */
bool cel_spend(struct cel_meter *meter, uint64_t cost);
bool cel_spend_bytes(struct cel_meter *meter, uint64_t bytes);

/* Zeroed memory, or NULL if the budget does not cover it. */
void *cel_alloc(struct cel_meter *meter, size_t count, size_t size);

struct cel_value cel_fail(struct cel_meter *meter, const char *format, ...) PRINTF_LIKE(2);
struct cel_value cel_string_copy(struct cel_meter *meter, const char *bytes, size_t length);
struct cel_value cel_some(struct cel_meter *meter, struct cel_value value);

/* An int or a uint, or an error if the number is outside that type. */
struct cel_value cel_integer(enum cel_type type, wide number);

const char *cel_type_name(enum cel_type type);
bool cel_is_number(struct cel_value value);

/* Values of different types differ, but numbers compare by value, and a quantity or a version on
 * the left of another type gives an error. */
struct cel_value cel_equal(struct cel_meter *meter, struct cel_value a, struct cel_value b);

/* Whether cel_equal gives true. */
bool cel_same(struct cel_meter *meter, struct cel_value a, struct cel_value b);

/* The int -1, 0 or 1 for two numbers, strings or bools; otherwise an error. */
struct cel_value cel_order(struct cel_meter *meter, struct cel_value a, struct cel_value b);

/* The value under a key, or NULL. It takes no account of `has_every_key`. */
const struct cel_value *cel_map_find(struct cel_meter *meter, struct cel_value map,
                                     struct cel_value key);
bool cel_list_has(struct cel_meter *meter, struct cel_value list, struct cel_value item);
