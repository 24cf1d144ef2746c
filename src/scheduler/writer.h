/* Carries out the actions that change the cluster, and tells control how each went. */
#pragma once

#include "scheduler/term.h"

struct writer *writer_new(struct term *term);
void writer_free(struct writer *writer);

/* Any action that is a write. */
void writer_start(struct writer *writer, const struct action *action);
bool writer_is_idle(const struct writer *writer);
