/* A Node, as far as pods are judged by it. */
#pragma once

#include "model/gpu/inventory.h"
#include "model/resources.h"
#include "model/taint.h"

struct node {
    struct object meta;
    symbol name;
    SPAN(struct taint) taints;
    bool cordoned;
    struct resources allocatable;
    struct inventory inventory;
};

void node_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

/* Whether any pod could be judged differently on the two. */
bool node_differs(const struct node *a, const struct node *b);

/* Whether it offers, or would when healthy offer, GPUs of any kind. */
bool node_has_gpus(const struct node *node);
