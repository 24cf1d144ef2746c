/* The scheduler's writes to ResourceClaims. Each is a strategic patch. */
#pragma once

#include "model/hold.h"

/* Fails if the claim has changed. */
void body_claim_finalizer(struct buffer *out, const struct device_claim *claim);

/* Of the status: the pod in reservedFor and, unless the claim has one, the hold's allocation. With
 * an allocation, it fails unless the claim is at `version`. */
void body_claim_reservation(struct buffer *out, const struct hold *hold,
                            const struct device_claim *claim, const char *version);

/* Of the status: takes the pod out of reservedFor, and the allocation with it if nobody else is
 * there and a scheduler made it. Fails if the claim has changed. */
void body_claim_release(struct buffer *out, const struct pod *pod,
                        const struct device_claim *claim);
