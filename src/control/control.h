/* Decisions over time: who is next, what is retried and when, and the steps of a bind.
 *
 * Events go in and actions come out. There is no I/O and no clock here, so the live scheduler,
 * `plan` and the simulations all drive the same code. */
#pragma once

#include "engine/engine.h"

enum preemption_mode {
    PREEMPT_OFF,
    PREEMPT_REPORT,
    PREEMPT_ON
};

enum {
    USUAL_RESERVE_AFTER_MS = 30 * 1000,
    USUAL_GANG_DEADLINE_MS = 5 * 60 * 1000,
    USUAL_LONG_LINE = 100
};

struct control_settings {
    struct engine_settings engine; /* its scheduler_names are those whose pods are taken */
    bool takes_any_scheduler;
    bool shadows; /* only compares itself with the scheduler that does place those pods */
    enum preemption_mode preemption;
    size_t max_evictions_per_minute; /* 0 for no limit */
    size_t max_binds_in_flight;

    /* With this many pods waiting, one that a change could not help is spared its turn, and hears
     * its new reasons later. 0 for never. */
    size_t long_line;

    bool reserves;
    int64_t reserve_after_ms; /* how long a job waits before it gathers room */
    int64_t gang_deadline_ms; /* how long a gang may stay short, if it does not say */
    bool enqueues_groups;     /* a PodGroup that has no pods yet counts as berth's */
    bool is_snapshot;         /* what came before the first event is unknown */
};

enum action_type {
    ACTION_BIND,          /* hold; needs an answer */
    ACTION_CLAIM_VOLUME,  /* hold, choice; needs an answer */
    ACTION_RESERVE_CLAIM, /* hold, claim; needs an answer */
    ACTION_RELEASE_CLAIM, /* claim; needs an answer */
    ACTION_EVICT,         /* victim; hold, unless its gang is short; needs an answer */
    ACTION_FAIL,          /* its Hard gang has timed out */
    ACTION_ANNOUNCE,      /* node_name: the pod is bound */
    ACTION_REFUSE,        /* decision, restraint; hold if the pod is nominated */
    ACTION_COMPARE,       /* when shadowing: comparison, and decision or refusals */
};

/* Why the pods that the decision would evict are left alone. */
enum restraint {
    RESTRAINT_NONE,
    RESTRAINT_REPORT_ONLY,
    RESTRAINT_RATE_LIMIT
};

enum comparison {
    BOTH_PLACE,
    BOTH_REFUSE,
    ONLY_BERTH_PLACES,
    ONLY_BERTH_REFUSES,
    COMPARISON_COUNT
};

/* Everything in it is borrowed until the next step. To answer later, keep a copy of the action and
 * references to its pod, hold, claim and victim. */
struct action {
    enum action_type type;
    const struct pod *pod;
    const struct hold *hold;
    const struct volume_choice *choice;
    const struct device_claim *claim;
    const struct pod *victim;
    symbol node_name;
    const struct decision *decision;
    const struct refusals *refusals;
    enum restraint restraint;
    enum comparison comparison;
};

struct actions {
    struct action *items;
    size_t count, capacity;
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_REFUSED, /* it did not happen, and cannot still */
    OUTCOME_UNKNOWN,
};

enum event_type {
    EVENT_PUT,        /* object */
    EVENT_REMOVE,     /* kind, key */
    EVENT_LIST_BEGIN, /* kind; every object of it is about to be put */
    EVENT_LIST_END,   /* kind; those that were not are gone */
    EVENT_KIND_STATE, /* kind, state */
    EVENT_ANSWER,     /* action, outcome */
    EVENT_TURN,       /* time to take up one pod */
};

struct control_event {
    enum event_type type;
    const struct object *object;
    enum kind kind;
    const char *key;
    enum kind_state state;
    const struct action *action;
    enum outcome outcome;
};

struct control_counts {
    size_t ready, blocked, backing_off, binding;
    size_t binds_in_flight;
};

struct control;

/* Borrows the cluster, which from now on changes only through events. Pods that are already in it
 * are not taken up until they are put again. */
struct control *control_new(struct cluster *cluster, struct control_settings settings);
void control_free(struct control *control);
DEFINE_AUTO(struct control *, control_free);

/* Returns what is to be done, in order. */
const struct actions *control_step(struct control *control, struct control_event event,
                                   int64_t now_ms);

/* What the first turn starts with: gangs that have begun take their room back, and the oldest job
 * gets the reservation that it would have had by now. */
void control_begin(struct control *control, int64_t now_ms);

/* When a turn will next have work: 0 for at once, or INT64_MAX if that takes another event. */
int64_t control_next_turn_ms(const struct control *control);

/* Whether the cluster is known well enough to decide. */
bool control_is_synced(const struct control *control);

struct control_counts control_count(const struct control *control);

/* A flawed queue file that is being passed over for the last good one, or NULL. */
const struct object *control_refused_config(const struct control *control);

/* Whether a Binding that was sent may still land. */
bool control_has_bind_in_doubt(const struct control *control);
