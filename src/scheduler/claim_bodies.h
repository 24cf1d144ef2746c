/* The scheduler's writes to ResourceClaims. */
#pragma once

#include "model/hold.h"

/* A merge patch, which fails if the claim has changed. A strategic one would sort the keys of
 * opaque parameters, which the API server takes for a change to the immutable spec. */
void body_claim_finalizer(struct buffer *out, const struct device_claim *claim);

/* A strategic patch of the status: the pod in reservedFor and, unless the claim has one, the hold's
 * allocation. With an allocation, it fails unless the claim is at `version`. */
void body_claim_reservation(struct buffer *out, const struct hold *hold,
                            const struct device_claim *claim, const char *version);

/* Likewise: takes the pod out of reservedFor, and the allocation with it if nobody else is
 * there and a scheduler made it. Fails if the claim has changed. */
void body_claim_release(struct buffer *out, const struct pod *pod,
                        const struct device_claim *claim);
