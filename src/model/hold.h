/* Room kept on a node for a pod that the API server does not yet show there. A hold is an object
 * under its pod's key, so it enters and leaves the cluster, and its trials, like any other. */
#pragma once

#include "model/pod/pod.h"

enum hold_purpose {
    HOLD_BINDING,   /* its Binding has been sent */
    HOLD_PREPARING, /* it waits for its volumes; a preemptor may send it back to the queue */
    HOLD_NOMINATED, /* it waits for evicted pods to go; higher priorities may take the room */
    HOLD_RESERVED,  /* it waits for pods to end; whatever ends sooner may use the room meanwhile */
    HOLD_GANG,      /* its gang has begun, and it is yet to be created or to be bound again */
};

/* How an unbound claim is to be met. */
struct volume_choice {
    const struct claim *claim;
    const struct volume *volume; /* NULL if one is to be provisioned */
};

struct volume_choices {
    struct volume_choice *items;
    size_t count;
};

struct hold {
    struct object meta;
    enum hold_purpose purpose;
    const struct pod *pod;
    symbol node_name; /* NULL if it reserves only quota */
    struct allocation allocation;
    struct volume_choices volumes;
    int64_t needed_ms;  /* of a reservation: when all of its room is due; 0 if that is unknown */
    uint64_t seniority; /* of a reservation: the earlier that it was made, the greater */
};

/* Copies the arrays, and takes its own references to all that they point to. */
struct hold *hold_new(enum hold_purpose purpose, const struct pod *pod, symbol node_name,
                      struct allocation allocation, struct volume_choices volumes);
void hold_release_parts(struct object *object);

/* Whether others may still be in the room. */
static inline bool hold_is_promise(const struct hold *hold)
{
    return hold->purpose == HOLD_NOMINATED || hold->purpose == HOLD_RESERVED;
}

/* Whether this is the very pod, bound to the very node. */
bool hold_has_landed(const struct hold *hold, const struct pod *pod);

/* Whether it also takes all the room that was held for it. */
bool hold_is_fulfilled_by(const struct hold *hold, const struct pod *pod);
