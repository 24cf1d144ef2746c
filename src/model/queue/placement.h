/* Which queue a pod goes to: YuniKorn's placement rules, and the ACLs that they must pass. */
#pragma once

#include "model/queue/file.h"

struct applicant {
    const char *ns;
    const char *parent_queue; /* from its namespace's annotation, or NULL */
    const char *queue;        /* that it names, or NULL */
    const char *user;
    struct texts groups;
    bool skips_acls;
};

/* Why the rules found no queue, from the least telling to the most. */
enum rejection {
    REJECTION_NONE,
    REJECTION_NO_RULE,
    REJECTION_BAD_NAME, /* no queue can be called that */
    REJECTION_MISSING,  /* there is no such queue, and the rule creates none */
    REJECTION_NOT_LEAF, /* it is a parent, or would lie below a leaf */
    REJECTION_ACL,
};

struct queue_choice {
    const char *path; /* of a leaf, in lower case, that is in the file or is to be created; or, with
                       * a rejection, of the queue that it is about, if any */
    enum rejection rejection;
};

/* Depends on nothing but its arguments. The path is in the arena or in the file. */
struct queue_choice queue_choose(struct arena *arena, const struct queue_file *file,
                                 const struct applicant *applicant);

/* Whether it can matter to the rules who submits a pod. */
bool queue_rules_ask_who(const struct queue_file *file);
