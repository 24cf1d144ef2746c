/* The pods that a Deployment, ReplicaSet, StatefulSet or Job would make. */
#pragma once

#include "model/intake/intake.h"

bool workload_is_known(const struct tree *tree);

/* Whether no controller has seen it yet. One that was saved from a cluster has its pods. */
bool workload_is_draft(const struct tree *tree);

/* Adds the pods that the workloads among the drafts still lack. */
int workloads_expand(struct intake *intake, struct error *err);

/* Whether the workload of that kind and name, in the pod's namespace, controls it. */
bool workload_owns(const char *kind, const char *name, const struct pod *pod);
