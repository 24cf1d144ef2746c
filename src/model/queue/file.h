/* YuniKorn's queues.yaml, read and checked. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/queue/holdings.h"

#define ROOT_QUEUE "root"

enum {
    QUEUE_FILE_MAX_BYTES = 4 << 20,
    QUEUE_MAX_DEPTH = 32, /* names in a path, the root's included */
};

struct acl {
    bool admits_all;
    struct texts users, groups;
};

/* Applies to each user or group that it lists separately, over the queue and all below it. */
struct limit {
    const char *label;          /* free text, or NULL */
    struct texts users, groups; /* "*" stands alone in its list */
    struct caps max;
    int64_t max_applications; /* 0 for any number */
};

enum preemption_policy {
    PREEMPTION_POLICY_DEFAULT,
    PREEMPTION_POLICY_FENCE,   /* pods inside take no victims outside */
    PREEMPTION_POLICY_DISABLED /* pods inside are never victims */
};

/* What a queue allows. What is inherited from its parent has been filled in. */
struct queue_terms {
    struct caps guaranteed, max;
    int64_t max_applications; /* 0 for any number */

    bool sorts_fairly, ignores_priority;
    bool fences_priority;
    int32_t priority_offset;
    enum preemption_policy preemption;
    int64_t preemption_delay_ms;
    bool sets_preemption_delay;

    const struct tree *properties; /* as written, or NULL */
};

struct queue_spec {
    const char *name, *path; /* in lower case: "a" and "root.team.a" */
    const struct queue_spec *parent;
    SPAN(struct queue_spec) children; /* in the order of the file */
    bool is_parent;

    struct queue_terms terms;
    struct queue_terms template; /* for the leaves that rules create anywhere below it */
    struct acl submit, admin;
    SPAN(struct limit) limits; /* the root has the partition's too */
};

struct queue_file {
    struct queue_spec root;
    const char *partition;
    bool preempts;           /* whether queues take back what they have lent */
    struct texts remarks;    /* "line N: ..." for each setting that is valid and has no effect */
    const struct tree *tree; /* as written */
    bool is_default;         /* no file was written, or an empty one */

    /* Private. */
    SPAN(struct placement_rule) rules;
    VEC(struct pattern *) patterns;
    struct map by_path;
    struct arena arena;
};

/* An error reads "line N: what is wrong". */
int queue_file_parse(const char *text, struct queue_file **ret, struct error *err);

/* The same check of a file that has been read already. */
int queue_file_check(const struct tree *tree, struct error *err);

/* What holds with no file: each namespace is a queue. */
struct queue_file *queue_file_default(void);
void queue_file_free(struct queue_file *file);
DEFINE_AUTO(struct queue_file *, queue_file_free);

/* NULL if the file has no queue of that path, which is in lower case. */
const struct queue_spec *queue_file_find(const struct queue_file *file, const char *path);

/* The queue of that path or else its nearest ancestor in the file. Never NULL. */
const struct queue_spec *queue_file_nearest(const struct queue_file *file, const char *path);

/* The terms of a parent that a rule creates below `spec`: only what is inherited.
 * Below NULL, the defaults. */
struct queue_terms queue_terms_inherited(const struct queue_spec *spec);
