/* What a node's free room is worth to the pods that are expected, in idle cards of one vendor. */
#pragma once

#include "engine/packing/gaps.h"
#include "engine/packing/hunger.h"
#include "model/cluster.h"

enum {
    MAX_LARGE_PODS = 16,
    WORTH_STEPS = 1024, /* to an idle card; what differs by less is equal */
};

/* Pods of several whole cards that ask nearly alike. */
struct large_pod {
    float cards, cpu_milli, memory_bytes;
    uint32_t constraint; /* its bit, or 0 */
    float pods;          /* in the mix */
    float price;         /* of room for one */
};

struct prices {
    enum vendor vendor;
    struct gap_prices gaps;
    struct hunger cpu, memory;
    struct large_pod large[MAX_LARGE_PODS]; /* fewest cards first */
    size_t large_count;
    struct scarcity {
        const struct pod *pod; /* that has the constraint; NULL if none in the mix has */
        float price;           /* of a free card that meets it */
    } scarcities[MIX_CONSTRAINTS];
};

/* What is free on one node. */
struct room {
    float cpu_milli, memory_bytes;
    float cards, idle_cards; /* the first counts parts of cards too */
    float gap_worth;
    float scarcity;       /* the sum over the constraints that it meets */
    uint32_t constraints; /* those, as bits */
    bool is_untouched;    /* all its cards are idle */
};

/* NULL if the mix has too few pods that this vendor's cards could serve to tell anything. */
struct prices *prices_new(const struct mix *mix, const struct cluster *cluster, enum vendor vendor);
void prices_free(struct prices *prices);

struct room prices_find_room(const struct prices *prices, const struct host *host);
float prices_appraise(const struct prices *prices, const struct room *room);
