/* What has been learnt of the pods that come. It is no part of the cluster, so trials leave it be,
 * and it affects only which node and cards a pod gets, never whether it fits. */
#pragma once

#include "model/cluster.h"

struct packer;

/* Borrows the cluster, and must be freed before it. It starts by knowing nothing. */
struct packer *packer_new(const struct cluster *cluster);
void packer_free(struct packer *packer);
DEFINE_AUTO(struct packer *, packer_free);

/* Once, before anything is noted: learns from the bound pods and from those that are `waiting`,
 * with the same result in any order. */
void packer_recall(struct packer *packer, struct pod_list waiting);

/* Each may set new prices, from the cluster as it then stands. */
void packer_note_arrival(struct packer *packer, const struct pod *pod);
void packer_note_placement(struct packer *packer, const struct pod *pod);
