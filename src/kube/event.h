/* The bodies of Events, in events.k8s.io/v1. */
#pragma once

#include "base/buffer.h"

#define KUBE_EVENTS_GROUP "events.k8s.io"

/* What an event says, apart from its subject and its note. */
struct event_class {
    const char *type, *reason, *action;
};

struct kube_event {
    const struct event_class *class;
    const char *kind, *ns, *name, *uid; /* of the object that it is about */
    const char *controller, *instance;
    const char *note; /* cut to what the API server takes */
    int64_t time_ms;
    uint64_t serial;         /* tells apart the events of one millisecond */
    const char *api_version; /* NULL for the core group's */
};

void kube_event_write(struct buffer *out, const struct kube_event *event);
