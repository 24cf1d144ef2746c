/* The queue tree of a cluster, and what each queue holds.
 *
 * The books follow every put and remove, and so every trial. A change that could move pods between
 * queues, such as a new file, closes them; they are drawn up afresh when they are next read. */
#pragma once

#include "model/host.h"
#include "model/queue/account.h"
#include "model/queue/placement.h"
#include "model/queue/sources.h"

/* For pods that run already, and that no rule places. It has no limits of its own. */
#define RECOVERY_QUEUE ROOT_QUEUE ".@recovery@"
#define NOBODY "nobody"

struct cluster;
struct pod_group;

struct tenancy {
    struct texts schedulers;        /* whose bound pods count in queues */
    struct texts config_namespaces; /* where the file is looked for, best first */
    bool ignores_other_namespaces;
    bool distrusts_identity; /* nothing guards the stamp, so every pod is nobody's */
};

struct queue {
    const char *name, *path;
    struct queue *parent;
    VEC(struct queue *) children; /* in order of name */
    int depth;

    const struct queue_spec *spec; /* NULL if a rule created it */
    const struct tenant *tenant;   /* whose annotations shape it, or NULL */
    struct queue_terms terms;

    struct account account;   /* of it and all below it */
    struct map users, groups; /* accounts by name, of those whom its limits are about */
};

/* A limit as it applies to one pod. */
struct bound_limit {
    const struct limit *limit;     /* NULL if none does */
    const char *name;              /* of the user or group */
    const struct account *account; /* NULL if that holds nothing yet */
};

struct queue_books {
    const struct queue_config
        *config; /* in force, or NULL. If it is flawed, `file` is the default */
    const struct queue_file *file;
    struct queue *root;
    struct map queues;   /* by path */
    uint64_t generation; /* changes whenever pointers to queues lapse */
    bool has_guarantees;

    /* Private. */
    bool is_open, knows_capacity;
    struct tenancy tenancy;
    struct capacity {
        struct holdings total;
        int32_t largest_card_mib[VENDOR_COUNT];
    } capacity;
    struct queue_file *default_file;
    size_t entries, tidy_at; /* queues, and accounts of users and groups */
    size_t turns_open;
    struct arena settings, arena, scratch;
};

/* Copies the texts. */
void queue_books_configure(struct cluster *cluster, struct tenancy tenancy);

/* Up to date. They, and their queues, are borrowed until the generation changes, which no change to
 * pods, holds or nodes brings about. */
const struct queue_books *queue_books_read(struct cluster *cluster);

/* Whether a queue file in that namespace could be in force. */
bool queue_books_look_in(const struct queue_books *books, symbol ns);

/* What the known nodes offer. */
const struct capacity *queue_books_capacity(struct cluster *cluster);

struct seat {
    const struct queue *queue;  /* NULL if it is rejected */
    struct queue_choice choice; /* whose path lasts until the next call or change */
};

/* Where a waiting pod would go. */
struct seat queue_books_seat(struct cluster *cluster, const struct pod *pod);

/* Where the pods of a group that has none yet would go, ACLs aside. With neither a queue nor a
 * rejection if only a pod could tell. */
struct seat queue_books_seat_group(struct cluster *cluster, const struct pod_group *group);

/* Where a pod that holds room counts; NULL if it is another scheduler's. */
const struct queue *queue_of_resident(struct cluster *cluster, struct resident resident);

const char *queue_books_user(const struct queue_books *books, const struct pod *pod);
struct bound_limit queue_user_limit(const struct queue_books *books, const struct queue *queue,
                                    const struct pod *pod);
struct bound_limit queue_group_limit(const struct queue_books *books, const struct queue *queue,
                                     const struct pod *pod);

/* "namespace/id" or, for the pods of a namespace that name none, "namespace". */
const char *application_key(const struct pod *pod);

/* The ancestor, or the queue itself, at that depth; NULL if the queue is not so deep. */
const struct queue *queue_at_depth(const struct queue *queue, int depth);
const struct queue *queue_common_ancestor(const struct queue *a, const struct queue *b);

/* Call it once a turn. Closes the books if many of their queues and accounts may be idle. */
void queue_books_tidy(struct cluster *cluster);

/* Only the cluster calls these. */
void queue_books_charge(struct cluster *cluster, const struct host *host, struct resident resident,
                        int sign);
void queue_books_close(struct queue_books *books);
void queue_books_free(struct queue_books *books);
