/* Writes who submitted a pod or a workload on the pod or its template. No I/O.
 *
 * The chart decides what is sent here: it holds back what trusted controllers write, and templates
 * whose pods would not be berth's. Its admission policy checks the outcome, so the spelling of a
 * stamp and the meaning of an unchanged template must be the same there. */
#pragma once

#include "scheduler/webhook/ruling.h"

/* `request` is an AdmissionRequest whose object is a map. The result lives in the arena. */
struct ruling stamp_make(struct arena *arena, const struct admission_rules *rules,
                         const struct tree *request);
