/* The books of one node name. They exist while the node or anything on it does, so a pod counts the
 * same whether it is seen before its node or after. */
#pragma once

#include "model/gpu/ledger.h"
#include "model/hold.h"
#include "model/node.h"
#include "model/sieve.h"

/* A pod that counts on a host: bound there, or held for. */
struct resident {
    const struct pod *pod;
    const struct hold *hold; /* NULL if it is bound */
};

struct host {
    /* Changes with anything below, to a value that no host of the cluster has had. */
    uint64_t stamp;
    const struct node *node; /* NULL while it is unknown */
    symbol name;
    size_t position;                /* in the cluster's nodes, while it is known */
    VEC(struct resident) residents; /* in no order */
    struct usage used;
    struct ledger ledger;
    int32_t unreadable_pods;    /* any closes the node */
    struct host *newer, *older; /* among the known nodes, by stamp */
    struct sieve sieve;         /* holds at least what the residents put in it */
};

/* Only the cluster calls these. */
struct host *host_new(symbol name);
void host_free(struct host *host);
void host_set_node(struct host *host, const struct node *node);
void host_add(struct host *host, struct resident resident);
void host_drop(struct host *host, struct resident resident);

/* What is left of a resource on a known node; never negative. */
int64_t host_free_amount(const struct host *host, const char *resource);

struct allocation resident_allocation(const struct resident *resident);

/* Whether it is only promised the room, and so may never come. */
static inline bool resident_is_promised(const struct resident *resident)
{
    return resident->hold && hold_is_promise(resident->hold);
}

/* The node's cards of one vendor, and how many are taken, in thousandths of a card. */
struct gpu_totals {
    int64_t cards, taken_milli;
    int64_t idle_cards; /* that nobody holds any part of */
};

struct gpu_totals gpu_totals_sum(struct gpu_totals a, struct gpu_totals b);

/* Counts the cards that can be given out, and those that are in use. The node must be known. */
struct gpu_totals host_gpu_totals(const struct host *host, enum vendor vendor);
