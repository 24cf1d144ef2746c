/* Small repairs to the host. Each that fails only leaves a warning among the set's checks. */
#pragma once

#include "gpu/gpu.h"

/* Runs the host's modprobe, unless the module is loaded. */
void prepare_module(struct gpu_set *set, const char *module);

/* Makes a device node that is missing, with the major number of the driver of that name. */
void prepare_node(struct gpu_set *set, const char *path, const char *const *drivers,
                  unsigned minor);

/* Links /dev/char/MAJOR:MINOR to each of the set's nodes. Without that, containers lose their cards
 * when systemd reloads. */
void prepare_links(struct gpu_set *set);
