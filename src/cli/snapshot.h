/* The cluster that a read-only command works on: from files, a live cluster, or both. */
#pragma once

#include "cli/common_flags.h"
#include "model/intake/intake.h"

enum output_format {
    OUTPUT_TEXT,
    OUTPUT_JSON
};

struct pod_list {
    const struct pod **items;
    size_t count, capacity;
};

/* Zeroed, it is ready for its flags. */
struct snapshot {
    struct text_list files;
    struct connection_options connection;
    bool live, recursive, all_namespaces;
    const char *ns;
    int output;

    struct cluster *cluster;
    int64_t now_ms;
};

const struct flag *snapshot_flags(struct arena *arena, struct snapshot *snapshot);

/* Prints on standard error what the user should know of the input. */
int snapshot_load(struct snapshot *snapshot, struct arena *arena, struct error *err);
void snapshot_free(struct snapshot *snapshot);

bool snapshot_covers(const struct snapshot *snapshot, const struct pod *pod);

/* Adds the pods that need a node, most urgent first. They are borrowed from the cluster. */
void snapshot_list_pending(const struct snapshot *snapshot, struct pod_list *pods);
