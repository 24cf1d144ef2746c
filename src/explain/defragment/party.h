/* The pods that must start together with a waiting one: itself, or what its gang lacks. */
#pragma once

#include "explain/defragment/layout.h"

struct party {
    const struct waiter *waiter;
    const char *gang;        /* its key; NULL if the pod goes alone */
    struct pod_list members; /* largest first, and no more than are needed */
    symbol topology_key;     /* of which all their nodes must have one value, or NULL */
    bool are_alike;
    bool has_substitutes; /* other members, unlike these, could make up the number */
};

struct party party_gather(struct layout *layout, const struct waiter *waiter);
void party_free(struct party *party);

/* Whether members may use the site, if they are to be where the topology key is `domain`. */
bool party_may_use(const struct party *party, symbol domain, const struct site *site);

struct seating {
    const struct pod *left_out; /* the first, or NULL */
    size_t lack;                /* how many are not seated */
};

/* Inside a trial: holds room for members until one fits nowhere in the domain. */
struct seating party_seat(struct layout *layout, const struct party *party, symbol domain);
