/* The cluster as the search sees it: who runs where, who may move, and who waits. */
#pragma once

#include "engine/preempt/budgets.h"
#include "explain/defragment/bulk.h"
#include "explain/defragment/defragment.h"

/* Evictions that may yet be spent. */
struct ration {
    const char *name; /* "PodDisruptionBudget ns/name" */
    int64_t left;
};

enum {
    RATION_OF_BUDGET,
    RATION_OF_JOB, /* which fails when too many of its pods have */
    RATION_COUNT,
};

/* The running pods of one shape. */
struct breed {
    const struct pod *sample;
    struct bulk held;
    const struct host *home; /* one that has room for another, by arithmetic; or NULL */
};

struct card_share {
    size_t card; /* its position in the inventory */
    struct card_load load;
};

struct occupant {
    const struct pod *pod;
    struct site *site;
    const char *anchor;                   /* why it stays, or NULL */
    struct ration *rations[RATION_COUNT]; /* each may be NULL */
    struct breed *breed;
    SPAN(struct card_share) cards;
    bool is_leaving; /* in an earlier step, or in the set being tried */

    /* Private. */
    const struct pod *replacement;
};

struct occupants {
    struct occupant **items;
    size_t count, capacity;
};

struct site {
    const struct host *host;
    SPAN(struct occupant) occupants; /* those that it is least harm to move come first */
    struct bulk free;                /* after the steps so far */
    const struct node *node;         /* as it was found */

    /* Private. */
    const struct node *cordoned;
};

struct sites {
    struct site **items;
    size_t count, capacity;
};

/* Waiting pods that the engine cannot tell apart. */
struct cohort {
    const char *key;
    uint64_t refused_in; /* the number of a rehearsal */
};

struct waiter {
    const struct pod *pod;
    struct cohort *cohort;
    bool has_started; /* in an earlier step */
};

struct layout {
    struct inquiry *inquiry;
    struct defragment_options options;
    SPAN(struct site) sites; /* by the position of their hosts */
    SPAN(struct waiter) line;
    size_t cohort_count;
    int64_t card_mib;
    struct bulk free;

    int64_t spent; /* effort, in units of about a microsecond */
    uint64_t rehearsals;

    /* Private. */
    struct arena arena;
    struct map breeds, rations;
};

/* It must not move afterwards, and is to be freed inside the trial that it was made in. */
void layout_init(struct layout *layout, struct inquiry *inquiry, const struct pod_list *waiting,
                 struct defragment_options options);
void layout_free(struct layout *layout);

/* After a step has been kept, which made room only on the sites that it `opened`. */
void layout_refresh(struct layout *layout, const struct sites *opened);

/* Counts the effort of one decision of the engine's. */
void layout_charge_decision(struct layout *layout);

/* The unbound pod that its controller would make. */
const struct pod *occupant_replacement(struct layout *layout, struct occupant *occupant);

/* One of its rations that has nothing left, or NULL. */
const struct ration *occupant_find_spent_ration(const struct occupant *occupant);
bool occupant_may_leave(const struct occupant *occupant);

/* Spends its rations, or returns them. The cluster does not change. */
void occupant_set_leaving(struct occupant *occupant, bool is_leaving);

/* Adds those that may leave. */
void site_list_movers(const struct site *site, struct occupants *movers);

/* Inside a trial. A node that was found cordoned stays so. */
void site_set_cordon(struct layout *layout, struct site *site, bool cordoned);

void sites_add_once(struct sites *sites, struct site *site);
