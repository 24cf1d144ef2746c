/* The cluster that a read-only command works on: from files, a live cluster, or both. */
#pragma once

#include "cli/common_flags.h"
#include "explain/inquiry.h"
#include "kube/client.h"
#include "model/intake/intake.h"

enum output_format {
    OUTPUT_TEXT,
    OUTPUT_JSON
};

/* Zeroed but for its first three fields, it is ready for its flags. It must not move. */
struct snapshot {
    enum kind_need depth; /* from NEEDED_FOR_WHY on, it has records */
    bool may_lack_nodes;
    bool plays_rollouts; /* though it has records */

    struct text_list files;
    struct connection_options connection;
    bool live, recursive, all_namespaces, timings;
    const char *ns;
    int output;

    struct cluster *cluster;
    struct records records;
    struct intake intake;
    int64_t now_ms;
    /* The engine takes a kind that was read in part, or left out of files, as it is. */
    enum kind_state seen[KIND_API_COUNT];
    const char *seen_namespace; /* of those read in part */
    struct kube_client *client; /* NULL for files alone */

    /* Private. */
    struct arena arena;
    struct kube_config config;
    struct loop *loop;
};

/* With no `has_output`, there is no -o. */
const struct flag *snapshot_flags(struct arena *arena, struct snapshot *snapshot, bool has_output);

/* Prints on standard error what the user should know of the input. */
int snapshot_load(struct snapshot *snapshot, struct error *err);
void snapshot_free(struct snapshot *snapshot);

/* Adds a line for each way in which kinds could not be read. */
void snapshot_list_unread(struct snapshot *snapshot, struct text_list *lines);

/* The same, of these kinds alone. */
void snapshot_list_unread_of(struct snapshot *snapshot, const bool wanted[KIND_API_COUNT],
                             struct text_list *lines);

bool snapshot_covers(const struct snapshot *snapshot, const char *ns);

/* Adds the pods that need a node, most urgent first. They are borrowed from the cluster. */
void snapshot_list_pending(const struct snapshot *snapshot, struct pod_list *pods);

/* To be freed before the snapshot. */
struct inquiry snapshot_inquiry(struct snapshot *snapshot, struct engine_settings settings);
