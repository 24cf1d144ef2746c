/* The limits that a queue sets on users and groups. */
#pragma once

#include "model/queue/parse/reader.h"

/* Whom one queue limits. Given the first two fields and otherwise zeroed, it is ready. */
struct limit_scope {
    struct queue_spec *spec;
    const struct limit_scope *outer;
    struct map users, groups; /* to their limits */
};

void limit_scope_free(struct limit_scope *scope);

/* Sets the queue's limits from `list`, and checks them against its terms and the outer limits. */
void conf_limits(struct conf_reader *reader, struct limit_scope *scope, const struct tree *list);

bool limits_are_equal(const struct queue_spec *a, const struct queue_spec *b);
