/* The API server's objects, and the leader's watches of them. */
#pragma once

#include "control/control.h"
#include "things.h"

/* One version of an object, with the facts that its text was written from. */
struct revision {
    struct entry *entry;
    int64_t version;
    const char *text; /* NULL if it is a deletion */
    union {
        struct member member;
        struct machine machine;
        struct team teams[MOST_TEAMS];
    };
};

/* One key. */
struct entry {
    const char *key;
    const struct revision *stored;

    /* The newest that this leader has been shown. Both NULL if that is a deletion. */
    const struct revision *shown;
    const struct object *object;
    bool is_listed; /* by the list under way */
};

/* Something on its way to control. */
struct message {
    enum event_type type;
    int64_t due_ms;
    const struct revision *revision;
    enum kind_state state;
};

/* One kind, and its watch, which delivers in order. */
struct shelf {
    enum kind kind;
    VEC(struct entry *) entries;
    VEC(struct message) messages;
    int64_t stalled_until_ms;
    bool will_list; /* then, in place of all that it has missed */
};

enum {
    SHELF_COUNT = 6
};

struct store {
    struct arena arena;
    int64_t version;
    struct shelf shelves[SHELF_COUNT];
};

struct world;

/* store.c: each stores what the world's record now says. */
void store_open(struct world *world);
void store_free(struct store *store);
void store_member(struct world *world, const struct member *member);
void store_group(struct world *world, const struct task *task);
void store_machine(struct world *world, int machine);
void store_queues(struct world *world);
void store_budget(struct world *world);

/* What the leader was last shown. NULL for a node that it does not know. */
const struct machine *store_shown_machine(const struct store *store, int machine);
const struct team *store_shown_teams(const struct store *store);

/* watches.c */
void watches_open(struct world *world);
void watches_close(struct world *world);
void watches_disturb(struct world *world);

/* Starts the lists that are due. */
void watches_tend(struct world *world);

/* False if no message is due. */
bool watches_deliver(struct world *world);
