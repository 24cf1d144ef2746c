/* Decides what a pod on this node is given. It does no I/O. */
#pragma once

#include "agent/handover/books.h"
#include "agent/handover/zoning.h"

/* The name, after TICKET_KIND, that Allocate gave the container; NULL if it was given its cards at
 * once, as by another plugin. Takes NULL. */
const char *ticket_of(const struct checkpoint_entry *entry);

/* In the order in which pods are to be judged. */
enum standing {
    STANDING_SERVED,     /* it has its cards already, whatever else is true */
    STANDING_STARTED,    /* likewise, by a grant that has been forgotten */
    STANDING_RECORDED,   /* a scheduler chose its cards */
    STANDING_FOREIGN,    /* none did */
    STANDING_UNADMITTED, /* too soon to judge: it depends on slots that it has yet to get */
};

struct applicant {
    const struct pod *pod;
    const char *uid;      /* as the kubelet has it */
    bool has_started;     /* any of its GPU containers */
    bool takes_any_cards; /* that are free, whatever its record says */
};

struct grant_facts {
    const struct books *books;
    const struct shelf *shelf;
    const struct checkpoint *checkpoint;
    struct kubelet_settings kubelet;
    struct text_list promised;   /* UUIDs in the records of pods that wait */
    const char *limiter_failure; /* why no share of an NVIDIA card can be enforced, or NULL */
    const char *unknown_holder;  /* a pod that runs on cards that cannot be told, or NULL */
};

enum standing grant_standing(const struct grant_facts *facts, const struct applicant *applicant);

/* All of the pod's cards, or why it can have none. The books are not changed. */
int grant_make(const struct grant_facts *facts, const struct applicant *applicant,
               struct holding **ret, struct error *err);
