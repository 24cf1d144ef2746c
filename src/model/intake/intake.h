/* Building a cluster from trees, for the commands that only read.
 *
 * An object that has been through an API server is taken as it is. One that was written by hand is
 * a draft: it gets the API server's defaults and, if it is a workload, becomes its pods. That waits
 * until everything is in, so the order of the input does not matter. */
#pragma once

#include "model/cluster.h"
#include "model/record/records.h"
#include "model/rollout.h"

#define DUMP_API_VERSION "berth.dev/v1alpha1"
#define DUMP_KIND "Dump"

struct draft {
    struct tree *tree;
    const char *source;
};

struct intake {
    struct cluster *cluster;
    struct records *records; /* optional: gets every object of a kind that berth reads */
    bool finds_rollouts;
    const char *default_namespace; /* for drafts that name none; NULL for "default" */
    struct text_list notes;        /* what the user should know, though it stops nothing */
    int64_t newest_ms;             /* the latest time at which anything is known to have happened */
    VEC(struct rollout) rollouts;  /* drafts that change the template of a running Deployment */
    const struct tree *dump_header; /* if the input is a dump of berth's */

    /* Private. */
    struct arena arena;
    VEC(struct draft) drafts;
    struct map deployments; /* the trees of the stored ones, by key, if rollouts are to be found */
    size_t stored_workloads, planned_pods, generated_names;
    bool has_older_devices; /* objects of resource.k8s.io from before v1, which are not decoded */
};

/* `source` names the file, and must outlive the intake; it is NULL for a live cluster, where no
 * fault is an error. An error reads "line N: Kind key: field: what is wrong". */
int intake_add(struct intake *intake, const struct tree *tree, const char *source,
               struct error *err);

/* An error starts with the file and line. */
int intake_finish(struct intake *intake, struct error *err);
void intake_free(struct intake *intake);

/* Adds to the notes, unless that is there already. */
void intake_note(struct intake *intake, const char *format, ...) PRINTF_LIKE(2);

/* For the rest of this folder. Puts what a draft stands for. `path` is where `tree` was in it, such
 * as "spec.template.". */
int intake_put_derived(struct intake *intake, const struct draft *draft, const char *path,
                       enum kind kind, const struct tree *tree, struct error *err);
int intake_fail(const struct draft *draft, const char *path, struct fault fault, struct error *err);
