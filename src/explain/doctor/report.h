/* What the doctor finds. Objects are named by their refs, "Kind/namespace/name". */
#pragma once

#include "base/map.h"
#include "base/text.h"

enum severity {
    SEVERITY_CLUSTER, /* it can stop any workload */
    SEVERITY_NODE,    /* it takes GPUs out of service */
    SEVERITY_WORKLOAD,
    SEVERITY_NOTICE,
};

struct advice {
    const char *text;
    bool is_command;
};

struct finding {
    const char *cause, *summary;
    enum severity severity;
    struct text_list culprits, affected, evidence;
    VEC(struct advice) fix;

    /* It is met for the first time. Later meetings add objects and evidence, but no advice. */
    bool is_new;
    /* It may be meant so, and is reported only if some pod waits because of it. */
    bool needs_victim;
    size_t victims;

    /* Private. */
    struct report *report;
};

/* A pod that waits although nothing is at fault, or nothing that a rule knows. */
struct waiter {
    const char *ref, *message;
};

/* Zeroed, it is empty and ready. It must not move once it has findings. */
struct report {
    VEC(struct finding *) findings;
    VEC(struct waiter) waiting;
    struct text_list unread; /* evidence that a rule wanted and could not have */

    /* Private. */
    struct arena arena;
    struct map by_key, listed;
};

/* The finding of that cause and key, made if there is none. */
struct finding *report_open(struct report *report, const char *cause, enum severity severity,
                            const char *key, const char *summary);

/* The first finding to have named the object as affected, or NULL. */
struct finding *report_find_affecting(const struct report *report, const char *ref);

/* Drops what needs a victim and has none or, given `ns`, touches nothing there. Puts the worst
 * first. */
void report_finish(struct report *report, const char *ns);
void report_free(struct report *report);

bool finding_blames(const struct finding *finding, const char *ref);

/* These pass over NULL, and what the finding has already. A ref is borrowed. */
void finding_blame(struct finding *finding, const char *ref);
void finding_affect(struct finding *finding, const char *ref);
void finding_cite(struct finding *finding, const char *format, ...) PRINTF_LIKE(2);

void finding_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2);
void finding_command(struct finding *finding, const char *command);
