#pragma once

#include "kube/config.h"
#include "model/intake/intake.h"

/* Lists every kind once; `for_drafts` adds those that manifests need. Fails only without nodes or
 * pods: any other kind that cannot be read is marked so in the cluster, with a note. */
int load_live(struct intake *intake, const struct kube_config *config, bool for_drafts,
              struct error *err);
