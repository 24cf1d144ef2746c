/* Objects for tests, written as JSON with ' for " and ` for \". */
#pragma once

#include "dice.h"
#include "model/cluster.h"

/* Returns a reference. */
const struct object *parse_object(struct cluster *cluster, const char *text);

/* These return what they put, borrowed from the cluster. */
const void *put_text(struct cluster *cluster, const char *format, ...) PRINTF_LIKE(2);

/* A node of that many 1000 MiB cards, named NAME-0 and so on. */
char *node_text(const char *name, int cards);

/* A pod for berth whose one container has these limits. `more` is added to its spec. */
char *pod_text(const char *name, const char *uid, const char *limits, const char *more);

/* A small world in which things collide often: nodes n0 to n3, quotas q0 and q1, pods p0 and up. */
enum {
    WORLD_NODES = 4,
    WORLD_QUOTAS = 2
};

struct pod_recipe {
    int number, incarnation, version;
    uint64_t spec_seed; /* all that cannot change in its life follows from this */
    int node;           /* -1 if it is unbound */
    int label;
    const char *record; /* its allocation; NULL for one by chance, which may not suit */
    bool finished, terminating;
    bool has_team;     /* a queue and, by chance, a gang, which go by its label */
    bool has_deadline; /* which moves it from one scope of a quota to another */
    const char *in_metadata, *in_spec, *in_container; /* more fields, each with a comma after it */
};

char *random_node_text(struct dice *dice, int number, int version);
char *random_quota_text(struct dice *dice, int number, int version);
char *random_queues_text(struct dice *dice, int number, int version);
char *random_namespace_text(struct dice *dice, int number, int version);
char *random_group_text(struct dice *dice, int number, int version);
char *random_pod_text(const struct pod_recipe *recipe);

/* All of a cluster's state, in an order that does not depend on its history. */
char *describe_cluster(struct cluster *cluster);
