/* One spell as the scheduler in charge: the watches, and all that is known from them. */
#pragma once

#include "kube/reflector.h"
#include "scheduler/daemon.h"
#include "scheduler/queue_news.h"

struct feed {
    struct term *term;
    enum kind kind;
    struct reflector *reflector; /* NULL for a kind that is not watched */
    bool reported_lost;
};

struct term {
    struct daemon *daemon;
    struct cluster *cluster;
    struct control *control;
    struct feed feeds[KIND_TYPED_COUNT];
    struct writer *writer;
    struct reporter *reporter;
    struct group_writer *groups;
    struct timer *turn_timer;
    struct queue_news queue_news;
    int64_t paused_until_ms;
    bool draining, was_synced;
};

struct term *term_start(struct daemon *daemon);

/* Abandons whatever is under way. */
void term_free(struct term *term);

/* Gives control an event, and carries out what it answers. */
void term_step(struct term *term, struct control_event event);

/* Decides nothing for that long: the API server has asked for quiet. */
void term_pause(struct term *term, int64_t duration_ms);

/* Decides nothing more, and lets what is under way finish. */
void term_drain(struct term *term);
bool term_is_drained(const struct term *term, bool with_reports);

/* The state of a kind whose list or watch failed with that HTTP status. */
enum kind_state kind_state_after(int status);
