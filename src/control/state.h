/* What the files of this layer share. Nothing above it includes this. */
#pragma once

#include "control/backlog.h"
#include "control/control.h"

enum {
    /* For a write that control does not follow up otherwise. */
    RETRY_WRITE_MS = 20 * 1000
};

struct gangs {
    struct map watches;
    struct heap timers;
};

struct eviction {
    const struct pod *victim;
    int64_t ordered_ms;
};

struct control {
    struct cluster *cluster;
    struct engine *engine;
    struct control_settings settings;
    struct backlog backlog;
    int64_t now_ms;
    struct actions actions;
    struct arena arena;              /* for this step */
    VEC(const struct object *) kept; /* likewise */
    bool was_synced;
    bool has_begun; /* to take turns */
    struct gangs gangs;
    struct map bookings; /* by scope */
    uint64_t bookings_made;
    const struct object *refused_configs[KIND_TYPED_COUNT];
    size_t binds_in_flight;
    struct map withdrawn; /* the versions of ResourceClaims that a release was sent for, by key */

    /* The objects of each kind that a list under way has shown so far. */
    struct map listed[KIND_TYPED_COUNT];
    bool listing[KIND_TYPED_COUNT];

    VEC(struct eviction) evictions; /* of the last minute, oldest first */
    struct map ordered;             /* the victims of the latest of those */
    struct refusals refusals;       /* of the last comparison */
};

/* control.c: every change to the cluster goes through this, so that it wakes whom it may help. */
void control_change(struct control *control, enum kind kind, const char *key,
                    const struct object *object);
const struct hold *control_hold_of(const struct control *control, const struct ticket *ticket);

/* Holds the room that the engine has found. */
const struct hold *control_hold(struct control *control, enum hold_purpose purpose,
                                const struct hold *found);
void control_release(struct control *control, const struct ticket *ticket);

/* After a write has failed, to start afresh in a while. Only a gang's member keeps its room. */
void control_start_over(struct control *control, struct ticket *ticket);

/* Keeps it alive until the next step. */
const struct object *control_keep(struct control *control, const struct object *object);
bool control_takes(const struct control *control, const struct pod *pod);

static inline bool control_has_long_line(const struct control *control)
{
    size_t long_line = control->settings.long_line;
    return long_line > 0 && control->backlog.tickets.count >= long_line;
}

/* Brings a timer forward. 0 is no timer. */
static inline void due_by(int64_t *due_ms, int64_t time_ms)
{
    *due_ms = *due_ms ? LESSER(*due_ms, time_ms) : time_ms;
}

/* turn.c: the tickets that a decision is about. */
struct party {
    struct ticket *lead; /* whose turn it is */
    bool is_gang;
    SPAN(struct ticket *) tickets; /* oldest first */
    struct pods stand_ins;
};
struct party party_of(struct control *control, struct ticket *ticket,
                      const struct decision *decision);

/* Gives up those of its holds that have that purpose, `but` for the members in the list. */
void party_release(struct control *control, const struct party *party, enum hold_purpose purpose,
                   struct holds but);
void turn_take(struct control *control, struct ticket *ticket);

/* triage.c: blocks again those that were woken, and whose turn could come to nothing. */
void triage(struct control *control);

/* Whether a refusal is down to what the pod asks, and to nothing that is its own. */
bool triage_speaks_for_peers(const struct control *control, const struct ticket *ticket,
                             const struct action *refusal);
struct lack triage_lack_of(const struct control *control, const struct party *party,
                           const struct diagnosis *diagnosis);

/* gangs.c */
void gangs_init(struct gangs *gangs);
void gangs_free(struct gangs *gangs);

/* Before the change is made. Either may be NULL. */
void gangs_note_change(struct control *control, const struct object *old, const struct object *new);

/* Has the pod's gang looked at and, with `has_news`, decided again. The pod may be NULL. */
void gangs_note_member(struct control *control, const struct pod *pod, bool has_news);
void gangs_note_start(struct control *control, const struct pod *pod);
bool gangs_has_lapsed(struct control *control, const struct pod *pod);

/* Whether the pod's gang still counts on a member whose eviction has been ordered. */
bool gangs_is_being_evicted(struct control *control, const struct pod *pod,
                            const struct preemption_terms *terms);

/* Those that wait. The gang is not reviewed, which would repeat a refused eviction at once. */
void gangs_wake_members(struct control *control, const struct pod *pod);

/* The pod is not decided again: with its declarer gone, it would pass for one with no gang. */
void gangs_fail(struct control *control, struct ticket *ticket);

/* For a job that was refused. True if its pods are to go alone from now on. */
bool gangs_time_out(struct control *control, const struct party *party,
                    const struct diagnosis *diagnosis, int64_t *due_ms);

/* False if no gang is due. */
bool gangs_review_next(struct control *control);
int64_t gangs_next_due_ms(const struct gangs *gangs);

/* reservation.c: for a job that was refused, makes, renews or ends its reservation. */
void reservation_consider(struct control *control, const struct party *party,
                          const struct diagnosis *diagnosis, bool alone, int64_t *due_ms);

/* Whether the next job to be refused could have the reservation of nodes, whatever its priority. */
bool reservation_is_on_offer(const struct control *control);

/* Before the first turn: gives the oldest job the reservation that it would have had by now. */
void reservation_open(struct control *control);
void reservation_end(struct control *control, struct booking *booking);
void reservation_end_for(struct control *control, const struct party *party);

/* binding.c: unless it is `at_once`, the Binding is sent on a turn of its own. */
void binding_start(struct control *control, struct ticket *ticket, const struct hold *found,
                   bool at_once);
/* Before a change from the API server is made; one of the two may be NULL. A member whose Binding
 * has yet to be sent is judged again if its node has changed, or has gained a stranger. */
void binding_note_news(struct control *control, const struct object *old, const struct object *new);
/* True if the ticket is past being decided, and was moved on instead. */
bool binding_resume(struct control *control, struct ticket *ticket);
/* The Binding has landed, as its answer or the watch has shown. `pod` must outlast the step. */
void binding_confirm(struct control *control, struct ticket *ticket, const struct pod *pod);
void binding_answer(struct control *control, struct ticket *ticket, enum outcome outcome);

enum progress {
    PROGRESS_DONE,
    PROGRESS_UNDER_WAY,
    PROGRESS_FAILED
};

/* devices.c */
bool devices_are_reserved(const struct control *control, const struct hold *hold);
void devices_reserve(struct control *control, const struct hold *hold);
enum progress devices_progress(const struct control *control, const struct hold *hold);

/* For a pod whose bind has failed or, with a diagnosis, that fits nowhere. True if it writes. */
bool devices_withdraw(struct control *control, const struct pod *pod,
                      const struct diagnosis *diagnosis);
void devices_forget_withdrawal(struct control *control, const char *key);

/* `claim` is what now has the key, or NULL. */
void devices_note_claim(struct control *control, const char *key, const struct object *claim);
void devices_forget_withdrawals(struct control *control);

/* eviction.c */
struct preemption_terms eviction_terms(struct control *control);
enum eviction_result {
    EVICTION_NONE,
    EVICTION_DISPLACED, /* pods that were not bound yet have given up their room */
    EVICTION_NOMINATED
};

/* For a job that fits nowhere: evicts for it if that is possible and allowed. */
enum eviction_result eviction_consider(struct control *control, const struct party *party,
                                       const struct decision *decision, enum restraint *restraint,
                                       int64_t *due_ms);

/* `hold` is that of the pod which is to have the room, or NULL. */
void eviction_order(struct control *control, const struct pod *victim, const struct hold *hold);
void eviction_forget_order(struct control *control, const struct pod *victim);
void eviction_free(struct control *control);

/* shadow.c */
bool shadow_follows(const struct pod *pod);
void shadow_judge_refusal(struct control *control, struct ticket *ticket);
void shadow_judge_binding(struct control *control, const struct pod *unbound,
                          const struct pod *bound);
