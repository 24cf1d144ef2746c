/* The cluster that a read-only command works on: from files, a live cluster, or both. */
#pragma once

#include "cli/common_flags.h"
#include "cli/load_files.h"
#include "cli/load_live.h"
#include "explain/inquiry.h"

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

    struct loop *lent_loop; /* of a command that stays, and so needs the snapshot wholly freed */
    bool is_quiet;          /* nothing is said on standard error */

    struct cluster *cluster;
    struct records records;
    struct intake intake;
    int64_t now_ms;
    /* The engine takes a kind that was read in part, or left out of files, as it is. */
    enum kind_state seen[KIND_API_COUNT];
    const char *seen_namespace; /* of those read in part */
    struct kube_client *client; /* NULL for files alone */
    const char *server;         /* likewise */
    struct listing_place places[KIND_API_COUNT];
    struct tree_list fleets; /* the GPUFleets in the files */

    /* Private. */
    struct arena arena;
    struct kube_config config;
    struct loop *own_loop;
    const char *kubectl;
};

/* With no `has_output`, there is no -o. */
const struct flag *snapshot_flags(struct arena *arena, struct snapshot *snapshot, bool has_output);

/* Prints on standard error what the user should know of the input. */
int snapshot_load(struct snapshot *snapshot, struct error *err);
void snapshot_free(struct snapshot *snapshot);

/* Tells the cluster which kinds it lacks, after a change to `seen`. */
void snapshot_apply_seen(struct snapshot *snapshot);

/* Adds a line for each way in which kinds could not be read. */
void snapshot_list_unread(struct snapshot *snapshot, struct text_list *lines);

/* The same, of these kinds alone. */
void snapshot_list_unread_of(struct snapshot *snapshot, const bool wanted[KIND_API_COUNT],
                             struct text_list *lines);

/* And with the lines made in `arena`. */
void snapshot_describe_unread_of(const struct snapshot *snapshot, struct arena *arena,
                                 const bool wanted[KIND_API_COUNT], struct text_list *lines);

bool snapshot_covers(const struct snapshot *snapshot, const char *ns);

/* Adds the pods that need a node, most urgent first. They are borrowed from the cluster. */
void snapshot_list_pending(const struct snapshot *snapshot, struct pod_list *pods);

/* To be freed before the snapshot. */
struct inquiry snapshot_inquiry(struct snapshot *snapshot, struct engine_settings settings);
