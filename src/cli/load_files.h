#pragma once

#include "cli/progress.h"
#include "model/intake/intake.h"

/* Reads a file, standard input ("-"), or every YAML and JSON file under a directory. The names of
 * files are kept in the arena, which must outlive the intake. */
int load_files(struct intake *intake, struct progress *progress, struct arena *arena,
               const char *path, struct error *err);
