/* Putting libberth-limit.so into containers. */
#pragma once

#include "agent/cdi.h"

/* Copies it from beside this program into the host's state directory, where the runtime can find
 * it. A container that is running keeps the one that it started with. */
int limiter_install(struct sysroot root, const char *state_directory, struct error *err);

/* Has every process of the container load it. `edits` has the limits, as variables. They also go
 * into a file at the host's `settings_path`, which a program cannot clear or override. */
int limiter_add_edits(struct sysroot root, const char *state_directory, const char *settings_path,
                      struct cdi_edits *edits, struct error *err);
