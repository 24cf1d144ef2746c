/* Which workload serves a schedulerName, told from its flags, its configuration and its image. */
#pragma once

#include "model/pod/pod.h"
#include "model/record/records.h"

struct doctor;

struct server {
    const struct record *workload; /* NULL if there is none */
    const struct tree *spec;       /* of its pods */
    const struct tree *container;  /* the scheduler's */
    const struct record *pod;      /* one of them, a ready one if there is any; or NULL */
    bool ready;
    bool is_own;   /* it is berth's */
    bool is_guess; /* it is a scheduler whose name could not be told */
};

const struct server *schedulers_find(struct doctor *doctor, const char *name);

/* Adds every name that is known to be served. */
void schedulers_list_names(struct doctor *doctor, struct text_list *names);

/* When the newest pod that a scheduler of that name has bound was made; 0 if there is none. */
int64_t schedulers_newest_bound_ms(struct doctor *doctor, symbol name);
