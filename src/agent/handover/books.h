/* What the agent has granted, which is the last word on who holds a card. It does no I/O. */
#pragma once

#include "model/gpu/ledger.h"

/* What one container has of one card. */
struct share {
    const char *container, *uuid;
    int32_t memory_mib, cores;
    enum vendor vendor;
    bool is_whole;
    bool is_init;      /* as in struct gpu_ask */
    const char *units; /* the compute units of its mask, as in "0-15,32-47"; or NULL */
    int readings_over; /* in a row */
};

/* One pod's grant. It never changes, and lasts until the pod's containers are gone. */
struct holding {
    const char *uid, *ns, *name;
    VEC(struct share) shares; /* in the order that the containers start */
    bool lingers;             /* the API has it deleted or finished, and the runtime does not */
    uint64_t missed_from;     /* the first roll call to begin after the API did; or 0 */
    int64_t chosen_ms;        /* when this agent chose its cards, and no scheduler; or 0 */
    char *spec_failure;       /* why a ticket of its cannot be redeemed, or NULL */
    struct arena arena;
};

/* Zeroed, they are empty and ready. */
struct books {
    VEC(struct holding *) holdings;
};

struct holding *holding_new(const char *uid, const char *ns, const char *name);
void holding_free(struct holding *holding);
DEFINE_AUTO(struct holding *, holding_free);

/* Copies the share's texts. */
void holding_add(struct holding *holding, struct share share);

/* The most that its containers hold of the card at any one time. */
struct card_load holding_peak(const struct holding *holding, const char *uuid);

/* What those hold of it that stay for as long as the pod does. */
struct card_load holding_lasting(const struct holding *holding, const char *uuid);

/* As berth.dev/allocation has it. */
const char *holding_record(const struct holding *holding, struct arena *arena);

/* Whether a record gives each container the same cards. */
bool holding_matches(const struct holding *holding, struct allocation record);

/* NULL if the pod holds nothing. */
struct holding *books_find(const struct books *books, const char *uid);
struct card_load books_load_on(const struct books *books, const char *uuid);
void books_free(struct books *books);

/* To JSON, and from it into empty books. */
const char *books_save(const struct books *books, struct arena *arena);
int books_restore(struct books *books, const char *text, struct error *err);
