/* From symptoms to root causes, over the whole cluster. */
#pragma once

#include "explain/doctor/logs.h"
#include "explain/doctor/report.h"
#include "explain/inquiry.h"

/* Fills an empty report, which borrows from the inquiry and the logs. If it leaves logs that are
 * not settled, settle them and run it again. `seen` tells how much of each kind was read, and may
 * be harsher than the cluster's own states. */
void doctor_run(struct inquiry *inquiry, const enum kind_state seen[KIND_API_COUNT],
                struct logs *logs, struct report *report);
