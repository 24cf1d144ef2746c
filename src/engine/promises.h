/* Which nominations and reservations a job must leave alone. */
#pragma once

#include "engine/preempt/rights.h"

/* Takes out, inside a trial, those that give way to the job: any of a lower priority; a
 * reservation that is not needed before `ends_ms`, which is 0 if the job declares no end; one for a
 * queue that would borrow, if the job's own is owed; and, if `is_begun`, every reservation. */
void promises_set_aside(const struct claimant *claimant, int64_t ends_ms, bool is_begun);
