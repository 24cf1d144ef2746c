/* How a node falls short of a pod's node selector and required node affinity. */
#pragma once

#include "model/node.h"
#include "model/pod/affinity.h"

enum {
    IN_NODE_SELECTOR = -1
};

struct label_miss {
    struct requirement wanted;
    const struct label *found; /* NULL if the node lacks the key */
    int term, expression;      /* positions in the affinity; `term` may be IN_NODE_SELECTOR */
    bool by_name;              /* it is one of matchFields */
};

struct label_misses {
    struct label_miss *items;
    size_t count;
};

/* All of the node selector's, and those of the term of the affinity that has the fewest. */
struct label_misses label_misses_find(struct arena *arena, const struct affinity *affinity,
                                      const struct node *node);

/* "zone=a", "zone in (a, b)", "zone exists". */
const char *label_miss_wanted(struct arena *arena, const struct label_miss *miss);

/* How much the node's value looks like one that is wanted; 0 if not at all. */
int label_miss_likeness(const struct label_miss *miss);

/* The node's label that a missing key is a misspelling of, or the one that has the wanted value. */
const struct label *label_miss_other_key(const struct label_miss *miss, const struct node *node);
