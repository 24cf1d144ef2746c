/* The GPUs that a DRA driver offers on a node. */
#pragma once

#include "explain/overview/muster.h"

void claimed_gather(struct muster *muster, struct lots *lots);
