/* One node's refusals as lines for people: the arithmetic, the names, and who holds what. */
#pragma once

#include "explain/survey.h"

void blockers_describe(struct inquiry *inquiry, const struct pod *pod,
                       const struct blocked_node *node, struct text_list *lines);

/* "a/x (2), b/y (1)", largest first; empty if nobody holds any. */
const char *blockers_holders(struct inquiry *inquiry, const struct host *host,
                             const char *resource);

/* The devices that the node does offer, such as "nvidia.com/mig-1g.10gb (4)"; may be empty. */
const char *blockers_offers(struct inquiry *inquiry, const struct host *host);

/* "key=value:NoSchedule" */
const char *blockers_taint(struct inquiry *inquiry, const struct taint *taint);

/* A REASON_QUOTA in words, with the pods that hold the most under that quota. */
const char *blockers_quota(struct inquiry *inquiry, const struct pod *pod,
                           const struct refusal *refusal);
