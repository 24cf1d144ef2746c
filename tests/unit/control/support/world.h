/* A small cluster that teams share, with a fake API server and a clock that ticks in seconds. It
 * keeps its own record of what runs where, by which the laws judge control. */
#pragma once

#include "control/control.h"
#include "objects.h"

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
    int64_t lost_until_ms; /* 0 while it is there */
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
    int64_t ordered_ms;       /* when its eviction was last ordered */
    int64_t overlooked_ms;    /* since when it could have evicted, or 0 */
    bool is_in_doubt;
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
    int64_t run_ms;      /* 0 for ever */
    int64_t declared_ms; /* 0 if it declares none */

    /* Filled in as it goes. */
    int number;
    struct member members[MOST_MEMBERS];
    int64_t submitted_ms, evicted_ms;
    int64_t whole_ms, short_ms; /* since when it is so, or 0 */
    int64_t promised_ms;        /* the first date that a reservation of nodes gave it, or 0 */
    bool is_wounded;            /* by a mishap, so that it may be short */
    bool has_run, is_done;
};

/* Something on its way to control. */
struct message {
    struct control_event event;
    struct action action;
    char *key;
};

struct world {
    struct dice *dice;
    int64_t now_ms;
    struct team teams[MOST_TEAMS];
    int team_count;
    struct machine machines[MOST_MACHINES];
    int machine_count;
    int most_unavailable;        /* of the guarded pods */
    size_t evictions_per_minute; /* 0 for any number */
    bool forgoes_reservations;
    bool has_mishaps;    /* writes fail, and the scheduler stops, by chance */
    bool keeps_promises; /* nothing in it may delay a reserved job */

    VEC(struct task *) tasks, live;
    int last_uid, shown_allowance;
    int evictions;
    int64_t evicted_ms, restarted_ms, turned_ms; /* when each last happened */

    struct cluster *cluster;
    struct control *control;
    struct engine *second_opinion;
    VEC(struct message) messages;
};

#define FOR_EACH_MEMBER(member, task)                                                              \
    for (__typeof__(&(task)->members[0]) member = (task)->members;                                 \
         member < (task)->members + (task)->size; member++)

/* world.c: what users, controllers and kubelets do. The teams and machines must be set first. */
void world_start(struct world *world);
struct task *world_submit(struct world *world, struct task wanted);
void world_end_task(struct world *world, struct task *task);
void world_lose_machine(struct world *world, int machine, int64_t for_ms);
void world_reload_queues(struct world *world);
void world_run(struct world *world, int64_t for_ms);

/* Deletes every pod, checks that nothing is left behind, and frees the world. */
void world_finish(struct world *world);

int task_count(const struct task *task, enum phase phase);
bool team_is_leaf(const struct world *world, int team);
bool team_is_under(const struct world *world, int team, int ancestor);

/* server.c: the API server, and the scheduler's shell around control. */
void server_restart_scheduler(struct world *world);
void server_stop_scheduler(struct world *world);
void server_put(struct world *world, char *text);
void server_remove(struct world *world, enum kind kind, char *key);
void server_show_member(struct world *world, const struct member *member);
void server_show_budget(struct world *world);

/* Delivers messages and takes turns until there are none left at this instant. */
void server_settle(struct world *world);

/* manifests.c: the caller frees each. */
char *member_key(const struct member *member);
char *member_manifest(const struct world *world, const struct member *member);
char *group_manifest(const struct task *task);
char *machine_manifest(const struct world *world, int machine);
char *queues_manifest(const struct world *world);
char *budget_manifest(int allowance);

/* The inverse of member_key; of a stand-in, some member of its task. */
struct member *member_of(const struct world *world, const struct pod *pod);

/* laws.c */
int laws_allowance(const struct world *world);
bool laws_could_run(const struct world *world, const struct task *task);

/* Soft task groups may go pod by pod once their time is up. */
bool laws_may_be_partial(const struct world *world, const struct task *task);

/* Each once the world shows it. `asker` is NULL if a gang was evicted for being short. */
void laws_check_bind(const struct world *world, const struct member *member);
void laws_check_eviction(const struct world *world, const struct task *asker,
                         const struct member *victim);
void laws_check_gang(const struct world *world, struct task *task);

/* audit.c: asks the cluster and the engine, when control is at rest. */
void audit_promises(struct world *world);
void audit_books(struct world *world);
void audit_waiting(struct world *world);

/* chance.c */
struct variety {
    bool guarantees, limits, priorities, gangs;
};
void roll_machines(struct world *world);
void roll_tree(struct world *world);
void roll_terms(struct world *world, struct variety variety);
struct task roll_task(struct world *world, struct variety variety);
