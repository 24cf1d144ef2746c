/* A small cluster that teams share, with a simulated API server and a clock that ticks in seconds,
 * around the real control layer. See docs/simulation.md. */
#pragma once

#include "faults.h"
#include "objects.h"
#include "store.h"

/* What shows that a run has exercised something. */
enum feat {
    FEAT_STEPS,
    FEAT_WHOLE_CARDS_BOUND,
    FEAT_SHARES_BOUND,
    FEAT_COUNTED_CARDS_BOUND,
    FEAT_GANG_MEMBERS_BOUND,
    FEAT_QUEUE_REFUSALS,
    FEAT_PREEMPTIONS,
    FEAT_SHORT_GANG_EVICTIONS,
    FEAT_ORPHANS_FINISHED,
    FEAT_BINDS_OVERTAKEN,
    FEAT_UNFENCED_BINDS,
    FEAT_MEMORIES_CHECKED,
    FEAT_EXCUSED_CONFLICTS,
    FEAT_COUNT
};

/* Why a pod landed on room that was in use. Any other cause fails the run. */
enum excuse {
    EXCUSE_RIVAL,
    EXCUSE_UNFENCED,
    EXCUSE_CROSSED,
    EXCUSE_REPEATED,
    EXCUSE_COUNT
};

/* What random queues and jobs may have. */
struct variety {
    bool guarantees, limits, priorities, gangs;
};

struct world {
    struct dice *dice;
    int64_t now_ms;
    struct variety variety;
    struct team teams[MOST_TEAMS];
    int team_count;
    struct machine machines[MOST_MACHINES];
    int machine_count;
    int most_unavailable;        /* of the guarded pods */
    size_t evictions_per_minute; /* 0 for any number */
    bool forgoes_reservations;
    bool keeps_promises;    /* nothing in it may delay a reserved job */
    bool audits_every_step; /* and not one in fifty */
    struct faults faults;

    VEC(struct task *) tasks, live;
    int last_uid, stored_allowance;
    int evictions;
    int64_t feats[FEAT_COUNT], excuses[EXCUSE_COUNT];
    int64_t ordered_ms, evicted_ms, stepped_ms, turned_ms; /* when each last happened */
    bool have_limits_moved; /* a new queue file or an unfenced Binding has been shown */
    int64_t troubled_until_ms;
    bool traces;

    struct store store;
    VEC(struct write) writes;

    /* The leader's. The pointers are NULL until `elects_ms`, once it has stopped. */
    int term;
    int64_t elects_ms;
    bool is_draining;
    struct cluster *cluster;
    struct control *control;
    struct engine *second_opinion;
};

/* world.c: what users, controllers and kubelets do. The teams and machines must be set first. */
void world_start(struct world *world);
struct task *world_submit(struct world *world, struct task wanted);
void world_end_task(struct world *world, struct task *task);
void world_rerun_task(struct world *world, struct task *task);
void world_bind_member(struct world *world, struct member *member, int machine, unsigned cards);
void world_recreate_member(struct world *world, struct member *member, int64_t after_ms);
void world_lose_machine(struct world *world, int machine, int64_t for_ms);
void world_ail_cards(struct world *world, int machine, unsigned unhealthy, unsigned missing);
void world_reload_queues(struct world *world);
void world_run(struct world *world, int64_t for_ms);

/* Stops the faults, and checks that every job which could ever fit then runs to its end. */
void world_run_out(struct world *world);

/* Deletes every pod, checks that nothing is left behind, and frees the world. */
void world_finish(struct world *world);

/* While it is troubled, the leader may be absent or behind. The laws of fairness and of progress
 * are then suspended; those of room never are. */
void world_trouble(struct world *world, int64_t until_ms);
bool world_is_troubled(const struct world *world);

/* Prints a line if BERTH_TRACE is set. */
void world_trace(const struct world *world, const char *format, ...) PRINTF_LIKE(2);

int task_count(const struct task *task, enum phase phase);
bool tasks_share_application(const struct task *a, const struct task *b);
bool team_is_leaf(const struct world *world, int team);
bool team_is_under(const struct world *world, int team, int ancestor);

/* leader.c */
struct engine_settings leader_engine_settings(void);
void leader_start(struct world *world);
void leader_stop(struct world *world, int64_t vacant_ms);
const struct actions *leader_step(struct world *world, struct control_event event);

/* Delivers news and takes turns until there is nothing left to do at this instant. */
void leader_settle(struct world *world);

/* writes.c: false if the leader loses its lease over it. */
bool writes_send(struct world *world, const struct action *action);

/* Lands those that are due, whether or not their sender lives. */
void writes_tend(struct world *world);

/* False if no answer is due. */
bool writes_answer(struct world *world);
bool writes_are_answered(const struct world *world);
void writes_abandon(struct world *world);

/* manifests.c: the caller frees each. */
char *member_key(const struct member *member);
char *member_manifest(const struct world *world, const struct member *member);
char *group_manifest(const struct task *task);
char *machine_manifest(const struct world *world, int machine);
char *queues_manifest(const struct world *world);
char *budget_manifest(int allowance);

/* For a stand-in's name, some member of its task. */
struct member *member_named(const struct world *world, const char *name);
int pod_uid(const struct pod *pod);

/* room.c: of each member, in thousandths of a card. */
int task_milli(const struct task *task);
int room_used_milli(const struct world *world, int team);
unsigned room_idle_cards(const struct world *world, int machine);

/* Records a Binding as it is first sent, and checks it against all that berth answers for. */
void room_offer(const struct world *world, struct member *member, int machine, unsigned cards);
void room_offer_again(const struct world *world, struct member *member);
void room_check_landing(struct world *world, const struct member *member);

/* In an empty cluster, with every card working. */
bool room_could_ever_fit(const struct world *world, const struct task *task);

/* For a task of which nothing is bound. It errs towards no where room is held for others. */
bool room_fits_now(const struct world *world, const struct task *task, unsigned held_machines,
                   bool is_quota_held);

/* laws.c */
int laws_allowance(const struct world *world);

/* Soft task groups may go pod by pod once their time is up. */
bool laws_may_be_partial(const struct world *world, const struct task *task);

void laws_check_offer(const struct world *world, const struct member *member);

/* Each once the world shows it. `asker` is NULL if a gang was evicted for being short. */
void laws_check_bind(const struct world *world, const struct member *member);
void laws_check_eviction(const struct world *world, const struct task *asker,
                         const struct member *victim);
void laws_check_gang(const struct world *world, struct task *task);

/* audit.c: asks the cluster and the engine, when control is at rest and nothing is troubled. */
void audit_promises(struct world *world);
void audit_books(struct world *world);
void audit_rest(const struct world *world);
void audit_waiting(struct world *world);

/* rebuild.c: control's state is what a fresh start on the same objects and holds would give. */
void rebuild_check(const struct world *world);

/* Control's engine answers for each waiting pod as would one that has judged nothing yet. */
void rebuild_check_memory(struct world *world);

/* chance.c: whole seconds, one at least. */
int64_t roll_ms(const struct world *world, int most_seconds);

/* Half of them outlast a gang's deadline. */
int64_t roll_outage_ms(const struct world *world);
struct variety roll_variety(struct dice *dice);

/* Machines, a tree and its terms. */
void roll_cluster(struct world *world, int most_machines);
void roll_terms(struct world *world);
struct task roll_task(const struct world *world);
struct task roll_rival_task(const struct world *world);
