/* The built-in volume types that CSI drivers now serve, as Kubernetes translates them. */
#pragma once

#include "model/storage.h"

/* The disk behind a volume source of such a type; empty for any other. */
struct csi_disk migration_decode_disk(struct decoder *decoder, const struct tree *source);

/* Fills in the volume's `migrated`, if it has such a type, once the rest of it is decoded. */
void migration_decode_volume(struct decoder *decoder, const struct tree *spec,
                             struct volume *volume);

/* The driver that serves a built-in provisioner, or NULL. */
const char *migration_driver_of(symbol provisioner);
