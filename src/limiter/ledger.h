/* What the container's processes hold and owe together, card by card. Any
 * thread may call these. If the shared file cannot be opened, the process keeps
 * the whole share to itself, and says so. */
#pragma once

#include "guest.h"

/* Adds to what this process holds, unless the container would pass its cap. */
bool ledger_reserve(int card, uint64_t bytes);
/* The same, whatever the cap, for memory that the driver has taken already. */
void ledger_force(int card, uint64_t bytes);
void ledger_release(int card, uint64_t bytes);
uint64_t ledger_used_bytes(int card);

/* Each card has a time up to which the container has spent its compute share.
 * This moves it up to `not_before_ns`, then on by `cost_ns`, and returns it. */
int64_t ledger_spend(int card, int64_t not_before_ns, int64_t cost_ns);
