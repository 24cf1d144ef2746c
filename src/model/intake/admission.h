/* What the API server's default admission would add to a draft. These change the tree. */
#pragma once

#include "model/intake/intake.h"

/* Priority, RuntimeClass, LimitRange defaults and the default tolerations. */
void admit_pod(struct intake *intake, struct tree *pod);

/* The default StorageClass. */
void admit_claim(struct intake *intake, struct tree *claim);

/* Adds the claim that a controller would make from `template` for the pod, unless it exists. */
int anticipate_claim(struct intake *intake, const struct draft *draft, const struct tree *pod,
                     const char *name, const struct tree *template, struct error *err);
int anticipate_ephemeral_claims(struct intake *intake, const struct draft *draft,
                                const struct tree *pod, struct error *err);

/* Likewise the ResourceClaims, from those of its templates that are known. */
int anticipate_device_claims(struct intake *intake, const struct draft *draft,
                             const struct tree *pod, struct error *err);

/* Makes the object of that kind and name the controller of the one with this metadata. */
void set_controller(struct arena *arena, struct tree *metadata, const char *kind, const char *name);
