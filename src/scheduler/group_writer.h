/* Keeps the status of PodGroups up to date, a few at a time. Under --dry-run it does nothing. */
#pragma once

#include "scheduler/term.h"

struct group_writer *group_writer_new(struct term *term);
void group_writer_free(struct group_writer *writer);

/* To be called with each change to an object of any kind. Either may be NULL. */
void group_writer_see(struct group_writer *writer, const struct object *old,
                      const struct object *new);

/* For when any number of objects may have changed. */
void group_writer_see_all(struct group_writer *writer);
