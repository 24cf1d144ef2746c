/* Tells the operator which queue file is in force, and what became of a bad one. */
#pragma once

#include "model/object.h"

struct term;

/* Zeroed, nothing has been told. */
struct queue_news {
    bool is_current;
    char *told; /* identifies the file that was last logged */
};

/* After any event of that kind: logs a file that has taken effect, once. */
void queue_news_update(struct term *term, enum kind kind);
void queue_news_free(struct queue_news *news);

/* For the log of an object with a fault, once control has had it. NULL unless it is a queue file
 * that matters. */
const char *queue_news_effect(const struct term *term, const struct object *object);

struct bad_file {
    const struct object *object; /* NULL if none is bad */
    bool is_refused;             /* the last good one is in force in its place */
};

struct bad_file queue_news_bad_file(const struct term *term);

/* "ns/name: queues.yaml: line N: what is wrong; its effect", as one line without its end. */
void bad_file_put(struct buffer *out, struct bad_file bad);
