/* Keeps a snapshot of a live cluster current, by watching on from where its lists ended. While a
 * kind is out of sight, its objects stay as they were last seen. */
#pragma once

#include "cli/snapshot.h"

/* Counts that only rise. */
struct changes {
    uint64_t all;
    uint64_t major; /* to what the engine reads, or to a workload */
};

struct follower;

/* Borrows both. */
struct follower *follower_start(struct snapshot *snapshot, struct changes *changes);
void follower_free(struct follower *follower);

/* Makes the snapshot fit to be read, until the loop runs again. */
void follower_settle(struct follower *follower);

/* Why the nodes or the pods are not being followed, or NULL. */
const char *follower_loss(const struct follower *follower, struct arena *arena);

/* Adds a line for each way in which kinds that could be listed are not being followed. */
void follower_describe_gaps(const struct follower *follower, struct arena *arena,
                            struct text_list *lines);
