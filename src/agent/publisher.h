/* Follows the agent's own Node, and writes to it only what differs. */
#pragma once

#include "gpu/gpu.h"
#include "kube/client.h"
#include "model/gpu/inventory.h"

struct node_condition {
    bool holds;
    const char *reason, *message; /* no reason leaves the condition as it is */
};

/* How the node should be. A NULL value removes its key; what is not named is left. */
struct node_wish {
    VEC(struct gpu_label) labels, annotations;
    const char *lifted_taint; /* a key, or NULL */
    struct node_condition condition;
};

struct publisher_hooks {
    loop_callback *on_change; /* of the node, or of whether a write could be made */
    void (*on_condition)(void *context,
                         struct node_condition condition); /* its reason has been changed */
    void *context;
};

struct publisher;

struct publisher *publisher_start(struct kube_client *client, const char *node_name,
                                  struct publisher_hooks hooks);
void publisher_free(struct publisher *publisher);

/* NULL while it is not known. It lasts until the loop runs again. */
const struct tree *publisher_node(const struct publisher *publisher);

/* Why the node cannot be read or written, or NULL. */
const char *publisher_failure(const struct publisher *publisher);

/* Starts the next write that the wish takes, if any. on_change follows it. */
void publisher_pursue(struct publisher *publisher, const struct node_wish *wish);

/* The agent's own condition on a Node, or NULL. */
const struct tree *node_agent_condition(const struct tree *node);
