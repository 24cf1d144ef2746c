/* Which devices the kubelet has, and which containers hold them. */
#pragma once

#include "base/text.h"
#include "net/grpc/client.h"

#define LISTER_SERVICE "/v1.PodResourcesLister/"

struct listed_device {
    const char *resource, *id;
    const char *ns, *pod, *container; /* of one that is held */
};

struct listed_devices {
    struct listed_device *items;
    size_t count, capacity;
    struct arena arena;
};

/* Zero it, and set its first four fields. */
struct lister {
    struct loop *loop;
    const char *socket;
    loop_callback *on_answer; /* after each refresh, whether or not that worked */
    void *context;

    struct listed_devices healthy, held;
    bool is_settled; /* a refresh has ended */
    bool has_answered;

    /* Private. */
    struct grpc_client *call;
    bool is_wanted_again;
};

void lister_refresh(struct lister *lister);
void lister_free(struct lister *lister);

/* How many healthy devices it has under that name. */
size_t lister_count(const struct lister *lister, const char *resource);
