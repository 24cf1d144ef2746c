/* The workload behind a pod: the object whose template a person would edit. */
#pragma once

#include "model/record/records.h"

struct owner {
    const char *kind, *ns, *name, *ref; /* a pod that has no controller is its own */
    const struct record *record;        /* NULL if it was not read */
    bool is_custom;                     /* of a kind that berth does not know, whatever its name */
};

/* Of a pod or a ReplicaSet; any other record stands for itself. */
struct owner owner_of(struct arena *arena, const struct records *records,
                      const struct record *record);

/* Adds the pods of a workload, those of a Deployment's ReplicaSets too. */
void owner_list_pods(const struct records *records, const struct record *workload,
                     struct record_list *pods);

/* Whether both pods are of one DaemonSet or one owner of ReplicaSets, and `old` has an earlier
 * template. */
bool owner_supersedes(const struct records *records, const struct record *new,
                      const struct record *old);
