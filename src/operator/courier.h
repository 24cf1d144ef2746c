/* Writes that a pass asks for again and again until it sees them done. Each path has one under way
 * at most, and one that fails or does not hold is tried less and less often. */
#pragma once

#include "base/map.h"
#include "kube/client.h"

#define KUBE_APPLY_PATCH "application/apply-patch+yaml"

/* Zero it, and set its first three fields. */
struct courier {
    struct kube_client *client;
    loop_callback *on_free; /* a path can be written again */
    void *context;

    uint64_t succeeded, failed;

    /* Private. */
    struct map errands;
    size_t under_way;
};

struct write_outcome {
    int status;
    const char *failure; /* NULL unless the last write of the path failed */
    bool is_sent;        /* just now */
};

/* `type` and `body` may be NULL. */
struct write_outcome courier_send(struct courier *courier, const char *method, const char *path,
                                  const char *type, const char *body);
struct write_outcome courier_recall(const struct courier *courier, const char *path);

/* Ends a pass, and forgets the paths that have not been written for a while. */
void courier_sweep(struct courier *courier);
void courier_free(struct courier *courier);
