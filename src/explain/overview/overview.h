/* The fleet at a glance: every card with its holders, what the rest of it is good for, and what
 * waits. Amounts are in thousandths of a card. */
#pragma once

#include "explain/inquiry.h"

/* Every thousandth of every card has one of these. docs/top.md defines them. */
enum use {
    USE_HELD,
    USE_IDLE,
    USE_SPARE,
    USE_STRANDED,
    USE_OUT,
    USE_COUNT
};

extern const char *const USE_NAMES[USE_COUNT];

struct use_totals {
    int64_t cards;
    int64_t milli[USE_COUNT]; /* which add up to the cards */
};

struct team {
    const char *name;
    size_t position; /* in the overview's teams */
    int64_t held_milli;
    size_t pods, waiting_pods;
};

struct card_holder {
    const char *ns, *name;
    struct team *team; /* NULL, as is `ns`, for what no live pod holds */
    int64_t milli, memory_mib, cores;
    bool is_guessed; /* it has a card of this node, but which is not known */
};

struct card_view {
    const char *id, *model; /* the first may be NULL */
    int64_t memory_mib;     /* 0 if unknown */
    const char *fault;      /* why it is out of service by itself, or NULL */
    enum use rest;          /* of what is not held; USE_HELD if there is none, and no fault */
    int64_t held_milli;
    SPAN(struct card_holder) holders; /* by name; theirs add up to `held_milli` */
};

struct node_stock {
    int64_t allocatable, free;
};

struct node_view {
    const char *name, *mode, *model;
    const char *outage;    /* why it is out of service, or NULL */
    const char *stranding; /* what its stranded capacity lacks, or NULL */
    struct node_stock cpu_milli, memory_bytes;
    struct use_totals totals;
    SPAN(struct card_view) cards; /* the first MAX_CARDS_PER_NODE */
};

/* Pods that get the same answer from `why`. */
struct waiting_view {
    const char *ns, *name; /* of the most urgent */
    const char *owner;     /* "Kind/name", or NULL */
    const struct team *team;
    size_t pods;
    int64_t milli; /* that each asks for, at least */
    const char *asks;
    int64_t since_ms; /* 0 if unknown */
    bool is_stuck;
    const char *message;
};

/* It borrows nothing, so it may outlast its cluster. Zeroed, it is empty. */
struct overview {
    size_t all_nodes; /* with those that have no GPUs */
    struct use_totals totals;
    bool teams_are_queues;
    VEC(struct team *) teams;    /* by name */
    VEC(struct node_view) nodes; /* that have GPUs, by name */

    size_t waiting_pods;
    int64_t waiting_milli;
    VEC(struct waiting_view) waiting; /* those that want GPUs first, then by urgency */
    size_t unlisted_pods;             /* that wait, and are in none of those */

    /* Private. */
    struct arena arena;
    struct map teams_by_name, texts;
};

/* `pending` is in order of urgency. Each of the `most_waiting` rows costs a decision. */
struct overview overview_make(struct inquiry *inquiry, const struct pod_list *pending,
                              size_t most_waiting);
void overview_free(struct overview *overview);

/* NULL unless the node has GPUs. */
const struct node_view *overview_find_node(const struct overview *overview, const char *name);

void use_totals_add(struct use_totals *totals, const struct use_totals *more);

/* For the rest of this folder. A copy that is shared with its equals; takes NULL. */
const char *overview_share_text(struct overview *overview, const char *text);

/* Likewise. `queue` is the pod's, or NULL if it is in none. */
struct team *overview_team(struct overview *overview, const struct queue *queue, symbol ns);
