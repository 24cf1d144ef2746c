/* The way to write a ResourceClaim that cannot be patched.
 *
 * The API server keeps opaque parameters as the bytes that it was sent, and compares those bytes to
 * see that the spec and the allocation have not changed. It applies a patch by way of JSON, which
 * drops their white space and may sort their keys. Only protobuf carries them there and back. */
#pragma once

#include "kube/client.h"
#include "model/hold.h"

/* Each does what its patch in claim_bodies.h does, and fails as that would. */
enum claim_edit {
    CLAIM_ADD_FINALIZER,
    CLAIM_ADD_CONSUMER,
    CLAIM_DROP_CONSUMER,
};

/* Makes the body of a PUT from the answer to a GET in protobuf. False if that is not a claim. */
bool claim_update_body(struct buffer *out, const struct kube_response *stored, enum claim_edit edit,
                       const struct device_claim *claim, const struct object *pod);
