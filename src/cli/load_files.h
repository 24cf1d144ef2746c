#pragma once

#include "cli/progress.h"
#include "model/intake/intake.h"

struct tree_list {
    const struct tree **items;
    size_t count, capacity;
};

/* A file, "-" for standard input, or a directory with all that is under it. GPUFleets, which are no
 * part of a cluster's model, are added to `fleets`. They and the files' names are kept in the
 * arena. */
int load_files(struct intake *intake, struct progress *progress, struct arena *arena,
               const char *path, struct tree_list *fleets, struct error *err);

/* Whether it can be read a second time, as a pipe cannot. */
bool files_are_lasting(const char *path);

/* Changes when a file that load_files would read does, or comes or goes. It reads none. */
uint64_t files_fingerprint(const char *path, uint64_t seed);
