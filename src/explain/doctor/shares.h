/* Parts of a card as KAI and Volcano take them. The engine sees no request in KAI's annotations,
 * and no cards behind Volcano's sum for a node. */
#pragma once

#include "model/host.h"
#include "model/record/records.h"

struct doctor;

struct foreign_share {
    const char *resource; /* that counts the cards; NULL if the pod asks for no such share */
    int64_t memory_mib;   /* 0 if it is not stated */
};

struct foreign_share shares_asked(const struct pod *pod, const struct record *record);

/* Of the node's largest card; 0 if that is not published. */
int64_t shares_card_mib(struct doctor *doctor, const struct host *host);

/* One `enum obstacle`, or 0. */
unsigned shares_obstacle(struct doctor *doctor, struct foreign_share share,
                         const struct host *host);
