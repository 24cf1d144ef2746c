/* The CDI specs that the agent writes: one for each vendor, and one for each ticket. */
#pragma once

#include "gpu/gpu.h"

#define TICKET_KIND "berth.dev/container"
#define TICKET_FILE_PREFIX "berth-container-"

/* What a ticket stands for, beside the driver. */
struct cdi_edits {
    struct text_list nodes, variables; /* NAME=VALUE */
    VEC(struct gpu_mount) mounts;
    const char *scratch_directory; /* to be a small tmpfs; or NULL */
};

void cdi_edits_free(struct cdi_edits *edits);

/* The full name of a device and its driver; given NULL, of the driver alone. */
const char *cdi_device_name(struct arena *arena, const struct gpu_set *set,
                            const struct gpu_device *device);

const char *cdi_ticket_file(struct arena *arena, const char *ticket);

/* Each writes its spec into the host's `directory`, unless it is there as it should be. */
int cdi_write_vendor(const struct gpu_set *set, const char *directory, struct error *err);
int cdi_write_ticket(const struct gpu_set *set, const char *directory, const char *ticket,
                     const struct cdi_edits *edits, struct error *err);
