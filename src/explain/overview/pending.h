/* The overview's account of the pods that wait. */
#pragma once

#include "explain/overview/overview.h"

void pending_summarize(struct overview *overview, struct inquiry *inquiry,
                       const struct pod_list *pending, size_t most_rows);
