/* An expression as a tree. The parser builds it, and the resolver gives its names their meaning.
 * No tree is higher than CEL_MOST_DEPTH, so whatever walks one may recurse. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "model/cel/value.h"

enum cel_node_kind {
    CEL_NODE_LITERAL,
    CEL_NODE_VARIABLE,
    CEL_NODE_LIST,
    CEL_NODE_MAP,    /* key, value, key, value... */
    CEL_NODE_SELECT, /* container, key: both a.b and a[b] */
    CEL_NODE_AND,    /* two operands or more */
    CEL_NODE_OR,
    CEL_NODE_CHOICE,
    CEL_NODE_CALL, /* an operator is one; a method's receiver comes first */

    /* What the resolver makes of some calls. */
    CEL_NODE_HAS,      /* container, key */
    CEL_NODE_BIND,     /* value, body */
    CEL_NODE_OR_ELSE,  /* optional, other optional */
    CEL_NODE_OR_VALUE, /* optional, default */
    CEL_NODE_MATCHES,  /* text; the pattern was a literal */
    CEL_NODE_ALL,      /* this and the rest: range, body */
    CEL_NODE_EXISTS,
    CEL_NODE_EXISTS_ONE,
    CEL_NODE_FILTER,
    CEL_NODE_TRANSFORM /* may have a condition before the body */
};

struct cel_node {
    enum cel_node_kind kind;
    int height;
    SPAN(struct cel_node *) operands;
    const char *name; /* of a variable or a call */
    bool is_dotted;   /* written a.b or a.f() */
    bool is_optional; /* written a.?b or a[?b] */
    struct cel_value literal;

    size_t slot;      /* of a variable, or of the first that the node declares; `device` has 0 */
    size_t variables; /* how many it declares */
    const struct cel_function *function;
    const struct regex *regex;
};

int cel_parse(struct arena *arena, const char *expression, struct cel_node **ret,
              struct error *err);

/* Fails on a name that is unknown. Gives the number of slots that an evaluation needs. */
int cel_resolve(struct arena *arena, struct cel_node *root, size_t *ret_slots, struct error *err);
