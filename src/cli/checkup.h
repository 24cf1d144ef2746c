/* What `doctor` and `dump` share: loading a cluster, and running the rules until they have every
 * log that they ask for. */
#pragma once

#include "cli/snapshot.h"
#include "explain/doctor/doctor.h"

struct checkup {
    struct snapshot snapshot;
    struct text_list log_directories;
    struct logs logs;
    struct inquiry inquiry;
    struct report report;
};

/* Takes a zeroed checkup. */
const struct flag *checkup_flags(struct arena *arena, struct checkup *checkup, bool has_output);
int checkup_run(struct checkup *checkup, struct error *err);
void checkup_free(struct checkup *checkup);
