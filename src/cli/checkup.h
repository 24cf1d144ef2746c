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

/* Two steps of a run, for a command that repeats the rules. The first completes `log_directories`.
 */
int checkup_find_logs(struct checkup *checkup, struct error *err);
struct inquiry checkup_inquiry(struct snapshot *snapshot);

/* Adds a line for the kinds that could not be read, and then for the evidence that rules lacked. */
void checkup_list_unread(struct snapshot *snapshot, const struct report *report,
                         struct text_list *lines);
