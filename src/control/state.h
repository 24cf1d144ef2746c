/* What the files of this layer share. Nothing above it includes this. */
#pragma once

#include "control/control.h"
#include "control/queue.h"

struct eviction {
    const struct pod *victim;
    int64_t ordered_ms;
};

struct control {
    struct cluster *cluster;
    struct engine *engine;
    struct control_settings settings;
    struct queue queue;
    int64_t now_ms;
    struct actions actions;
    size_t binds_in_flight;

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
const struct hold *control_hold(struct control *control, const struct ticket *ticket,
                                enum hold_purpose purpose, const struct placement *placement);
void control_release(struct control *control, const struct ticket *ticket);

/* Gives up the ticket's hold after a write has failed, to start afresh in a while. */
void control_start_over(struct control *control, struct ticket *ticket);

/* binding.c */
void binding_start(struct control *control, struct ticket *ticket,
                   const struct placement *placement);
/* True if the ticket is past being decided, and was moved on instead. */
bool binding_resume(struct control *control, struct ticket *ticket);
/* The Binding has landed, as its answer or the watch has shown. `pod` must outlast the step. */
void binding_confirm(struct control *control, struct ticket *ticket, const struct pod *pod);
void binding_answer(struct control *control, struct ticket *ticket, enum outcome outcome);

/* eviction.c */
struct preemption_terms eviction_terms(struct control *control);
/* For a pod that fits nowhere: evicts for it if that is possible and allowed, and blocks it. */
void eviction_consider(struct control *control, struct ticket *ticket,
                       const struct decision *decision);
void eviction_forget_order(struct control *control, const struct pod *victim);
void eviction_free(struct control *control);

/* shadow.c */
bool shadow_follows(const struct pod *pod);
void shadow_judge_refusal(struct control *control, struct ticket *ticket);
void shadow_judge_binding(struct control *control, const struct pod *unbound,
                          const struct pod *bound);
