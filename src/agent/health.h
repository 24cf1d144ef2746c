/* Which cards are withdrawn, and when they come back. It does no I/O and reads no clock.
 *
 * A fault withdraws a card until it has probed well for a while. One that is uncorrectable, or the
 * third in a day, quarantines it until a person clears that. */
#pragma once

#include "format/json_writer.h"
#include "gpu/gpu.h"

enum {
    STRIKES = 3
};

struct card_health {
    char *uuid;
    char *fault;      /* or NULL */
    int64_t fault_ms; /* when it was last seen */
    int64_t uncorrectable;
    int last_code;
    bool was_probed; /* since the agent started */

    /* These outlast the agent. */
    char *quarantine;            /* why, or NULL */
    int64_t forgiven;            /* of the uncorrectable errors */
    int64_t strikes_ms[STRIKES]; /* newest first */
    bool is_cordoned;
};

/* Zeroed, it is empty and ready. */
struct health {
    VEC(struct card_health *) cards;
    int64_t recovery_ms;
};

/* Adds it if need be. */
struct card_health *health_of(struct health *health, const char *uuid);
void health_free(struct health *health);

/* Each returns whether anything but a time has changed. */
bool health_note_fault(struct card_health *card, const char *fault, bool is_uncorrectable,
                       int64_t now_ms);
bool health_note_reading(const struct health *health, struct card_health *card,
                         const struct gpu_reading *reading, int64_t now_ms);

/* A fault that is no strike: a driver that is being loaded shows only some of its cards. */
void health_note_absence(struct card_health *card, int64_t now_ms);

void health_clear(struct card_health *card);

/* Why it is not to be offered, or NULL. */
const char *health_withdrawal(const struct card_health *card, struct arena *arena);

/* What outlasts the agent, as JSON. */
const char *health_save(const struct health *health, struct arena *arena);
int health_load(struct health *health, const char *text, struct error *err);
