/* Values as YuniKorn writes them. Like it, these leave out a field that is empty. */
#pragma once

#include "explain/queues/applications.h"
#include "format/json_writer.h"

extern const char *const YUNIKORN_STATES[APPLICATION_STATE_COUNT];

void field_text(struct json_writer *json, const char *key, const char *value);
void field_count(struct json_writer *json, const char *key, int64_t value);
void field_time(struct json_writer *json, const char *key, int64_t time_ms); /* in nanoseconds */

/* A map of scalars, each as a string. */
void field_strings(struct json_writer *json, const char *key, const struct tree *map);

enum rounding {
    ROUND_UP,  /* for what is taken */
    ROUND_DOWN /* for what is left */
};

/* CPU as vcore, in thousandths; the rest in whole units, since clients read integers. */
void field_amounts(struct json_writer *json, const char *key, const struct tally *amounts,
                   enum rounding rounding);
void field_holdings(struct json_writer *json, const char *key, const struct holdings *holdings);
void field_caps(struct json_writer *json, const char *key, struct caps caps);

/* For each resource of `whole`. */
void field_percentages(struct json_writer *json, const char *key, const struct tally *part,
                       const struct tally *whole);

/* Adds the queue's amounts of that figure. */
void figure_list(const struct queue_report *report, enum figure figure, struct tally *tally);

/* Of an application's key. Borrows it, or is in the arena. */
const char *application_id(struct arena *arena, const char *key);

/* What requests and allocations have in common; and what they add of a pod in an application. */
void fields_of_pod(struct json_writer *json, const struct pod *pod,
                   const struct holdings *holdings);
void fields_of_member(struct json_writer *json, const struct pod *pod);

/* A whole object. A pod that is in no queue is a foreign one. */
void field_allocation(struct json_writer *json, struct placed_pod placed, bool is_foreign);
