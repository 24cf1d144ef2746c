/* The newest version of each object, and the indexes that follow from them.
 *
 * The state depends only on which objects are in it, never on the order in which they came: each
 * change takes the old version's effect out and puts the new one's in. Only cluster.c writes to the
 * fields; anyone may read them. */
#pragma once

#include "base/index.h"
#include "model/dra/stock.h"
#include "model/queue/books.h"

struct priority_count {
    int32_t priority;
    size_t pods;
};

struct cluster {
    struct catalog catalog;
    struct map objects[KIND_COUNT]; /* by key */
    enum kind_state states[KIND_API_COUNT];
    unsigned disabled_features; /* whose kinds are absent because they are not watched */

    struct map hosts;         /* by name, with those whose node is unknown */
    VEC(struct host *) nodes; /* the known ones, in order of name */
    struct host *newest;      /* of those, the last to change */
    uint64_t last_stamp;
    uint64_t layout_stamp;     /* changes when a node comes, goes or has other labels */
    uint64_t namespaces_stamp; /* changes with any Namespace's labels */
    size_t soft_tainted_nodes; /* that have a PreferNoSchedule taint */
    size_t gpu_nodes;

    struct index terms;       /* the residents' pod terms, by identity */
    struct index promises;    /* holds, by the key of each claim and volume that they chose */
    struct index attachments; /* by node name */
    struct index quotas;      /* those that cap GPU shares, by namespace */
    struct index gangs;       /* pods in any state, by the key of their gang */
    struct index stand_ins;   /* those that hold room, likewise */
    struct index evicted;     /* pods that open trials took off nodes with a topology, by node */
    struct device_stock stock;
    struct queue_books books;              /* read them through queue_books_read */
    VEC(const struct hold *) promised;     /* nominations and reservations */
    VEC(struct priority_count) priorities; /* of the residents, lowest first */

    VEC(struct journal_entry) journal;
    int open_trials;
};

/* The known nodes whose stamp is later than `since`: all of them, for 0. */
#define FOR_EACH_CHANGED(each, cluster, since)                                                     \
    for (const struct host *each = (cluster)->newest; each && each->stamp > (since);               \
         each = each->older)

/* Every kind starts as STATE_READY, and empty. */
struct cluster *cluster_new(void);

/* Whoever else holds one of its objects must have released it. */
void cluster_free(struct cluster *cluster);
DEFINE_AUTO(struct cluster *, cluster_free);

/* Adds the object or replaces the one of that key. The cluster takes a reference of its own. */
void cluster_put(struct cluster *cluster, const struct object *object);

/* Does nothing if there is no such object. */
void cluster_remove(struct cluster *cluster, enum kind kind, const char *key);

/* As cluster_put, for a source with no order, such as several dumps: keeps the newer version. */
void cluster_offer(struct cluster *cluster, const struct object *object);

void cluster_set_state(struct cluster *cluster, enum kind kind, enum kind_state state);

/* The object, as its own struct, or NULL. Borrowed until it is replaced or removed. */
const void *cluster_get(const struct cluster *cluster, enum kind kind, const char *key);

/* NULL unless the node is known. */
const struct host *cluster_node(const struct cluster *cluster, const char *name);

struct gpu_totals cluster_gpu_totals(const struct cluster *cluster, enum vendor vendor);

/* A what-if: every put and remove after trial_begin is undone by trial_undo. Trials nest, and end
 * innermost first. What a trial replaces or removes stays alive. */
struct trial {
    struct cluster *cluster;
    size_t journal_length;
    int depth;
};

struct trial trial_begin(struct cluster *cluster);
void trial_undo(struct trial *trial);

/* Keeps the changes: for good or, if it is nested, as part of the trial around it. */
void trial_keep(struct trial *trial);
