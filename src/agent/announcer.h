/* Events about the node and its pods. One that cannot be written is logged, and dropped. */
#pragma once

#include "kube/client.h"
#include "kube/event.h"

/* Zero it, and set its first two fields. */
struct announcer {
    struct kube_client *client;
    const char *node_name;

    /* Private. */
    VEC(struct notice *) notices;
    uint64_t serial;
};

void announce_on_node(struct announcer *announcer, struct event_class class, const char *note);

/* `kubectl describe` finds events by UID, so given none it looks the pod up first. */
void announce_on_pod(struct announcer *announcer, const char *ns, const char *name, const char *uid,
                     struct event_class class, const char *note);

void announcer_free(struct announcer *announcer);
