/* The plain record of a simulated cluster, from which its objects are written and by which berth is
 * judged. */
#pragma once

#include "model/pod/membership.h"

enum {
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
    HOUR_MS = 60 * MINUTE_MS,
    MOST_TEAMS = 7,
    MOST_MACHINES = 5,
    MOST_CARDS = 4,
    MOST_MEMBERS = 6,
    CARD_MIB = 1000,
    CARD_SLOTS = 4,
    MACHINE_CPUS = 8,
    RACKS = 2,
    USERS = 2,
    GANG_DEADLINE_MS = 2 * MINUTE_MS,
    LEASE_MS = 15 * SECOND_MS,
};

/* A queue. The first is the root, and a parent comes before its children. */
struct team {
    int parent;
    int guaranteed, max, user_max; /* in cards; each 0 for none */
    int max_applications;
    bool sorts_fairly;
};

struct machine {
    int cards, rack;
    bool is_counted;                /* it has no inventory, as under a vendor's device plugin */
    int64_t lost_ms, lost_until_ms; /* the latter is 0 while it is there */
    unsigned unhealthy, missing;    /* a bit for each card */
    int64_t ailing_until_ms;
};

enum phase {
    PHASE_ABSENT,
    PHASE_PENDING,
    PHASE_RUNNING,
    PHASE_TERMINATING,
    PHASE_SUCCEEDED
};

struct member {
    struct task *task;
    enum phase phase;
    int uid;
    int machine;
    unsigned cards; /* a bit for each */
    int64_t created_ms, started_ms;
    int64_t due_ms;           /* when it is to be made or, if it exists, to vanish; or 0 */
    int64_t refused_until_ms; /* its Bindings and evictions are */
    int64_t unheard_until_ms; /* its Bindings are lost on the way */
    int64_t ordered_ms;       /* when its eviction was last ordered */
    int64_t overlooked_ms;    /* since when it could have evicted, or 0 */
    bool is_offered;          /* this leader has sent a Binding to `machine` that may yet land */
    bool is_in_doubt;         /* and has had no answer that it can trust */
    bool is_contested;        /* and has repeated it, knowing that the room has since been taken */
    bool is_admitted;         /* with its gang, before the limits moved */
    bool is_unfenced;         /* bound by an earlier leader, later than its timeout allowed */
    bool is_unseen;           /* bound so, or by the rival, and no leader has been shown that yet */
};

/* A job: one pod, or a gang. Its pods are remade until it has run undisturbed for its time. */
struct task {
    int team, user, priority;
    int application;            /* which lone pods may share; 0 for one of its own */
    int cpus, cards, share_mib; /* of each member; a share is of one card */
    enum gang_style style;
    int size, minimum;
    bool needs_one_rack, prefers_one_rack, is_hard, is_guarded;
    bool has_driver;     /* the others are made once the first runs */
    bool is_rivals;      /* another scheduler binds it, and it counts in no queue */
    int64_t run_ms;      /* 0 for ever */
    int64_t declared_ms; /* 0 if it declares none */

    /* Filled in as it goes. */
    int number;
    struct member members[MOST_MEMBERS];
    int64_t submitted_ms, evicted_ms;
    int64_t ordered_ms;         /* when the eviction of any member was last ordered */
    int64_t whole_ms, short_ms; /* since when it is so, or 0 */
    int64_t promised_ms;        /* the first date that a reservation of nodes gave it, or 0 */
    bool is_wounded;            /* by a mishap, so that it may be short */
    bool has_run, is_done;
};

#define FOR_EACH_MEMBER(member, task)                                                              \
    for (__typeof__(&(task)->members[0]) member = (task)->members;                                 \
         member < (task)->members + (task)->size; member++)
