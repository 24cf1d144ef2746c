/* The objects that shape the queue tree. */
#pragma once

#include "model/object.h"
#include "model/queue/file.h"

#define OWN_QUEUES_NAME "berth-config"
#define YUNIKORN_QUEUES_NAME "yunikorn-configs"
/* Of the ConfigMap that stands for a bare queues.yaml. It comes before any real one. */
#define BARE_QUEUES_NAMESPACE "(file)"
#define QUEUES_KEY "queues.yaml"
#define GZIPPED_QUEUES_KEY QUEUES_KEY ".gz"

/* A ConfigMap of one of those names. A bad file is a flaw: "queues.yaml: line N: ...". */
struct queue_config {
    struct object meta;
    struct queue_file *file; /* NULL if it has none, or that is bad */
};

/* What a namespace's annotations say of the queue that a rule creates for it. Each that is set
 * overrides the template. A bad annotation is a flaw, and is left unset. */
struct namespace_terms {
    const char *parent_queue;
    struct caps guaranteed, max;
    int64_t max_applications;
};

/* A Namespace. */
struct tenant {
    struct object meta;
    struct namespace_terms terms;
    symbol identity; /* the same for equal terms and flaws; NULL if it has neither */
};

void queue_config_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void queue_config_release_parts(struct object *object);
void tenant_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
