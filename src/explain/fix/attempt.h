/* A fix in the making: changes pile up until the pod fits one node. Each remedy answers one kind of
 * refusal, and returns false if it has nothing to offer. */
#pragma once

#include "explain/fix/moves.h"
#include "explain/survey.h"

enum {
    MOST_CHANGES = 6
};

/* A new amount for one entry of a quota's spec.hard. */
struct raise {
    const struct record *quota;
    const char *key, *amount;
};

struct attempt {
    struct inquiry *inquiry;
    const struct host *host;
    const struct tree *original; /* the pod */
    const struct tree *template; /* what the patch will be applied to: its owner's, or the same */

    struct tree *patch;
    const struct tree *tree; /* the pod with the patch so far */
    const struct pod *pod;   /* and that decoded */
    bool uncordons, ungates;
    struct moves moves;
    bool may_raise_quotas;
    struct raise raises[MOST_CHANGES];
    size_t raise_count;

    const char *changes[MOST_CHANGES]; /* in words */
    size_t change_count;
    int cost; /* how reluctant a person would be */
};

/* False if there are too many already. */
bool attempt_note(struct attempt *attempt, int cost, const char *format, ...) PRINTF_LIKE(3);

/* placing.c */
bool remedy_gates(struct attempt *attempt);
bool remedy_cordon(struct attempt *attempt);
bool remedy_taint(struct attempt *attempt, const struct taint *taint);
bool remedy_labels(struct attempt *attempt);
bool remedy_pod_terms(struct attempt *attempt, bool repelling);
bool remedy_spread(struct attempt *attempt, const char *topology_key);

/* sizing.c */
bool remedy_units(struct attempt *attempt);
bool remedy_amount(struct attempt *attempt, const struct refusal *refusal);
bool remedy_share(struct attempt *attempt, const struct refusal *refusal);
bool remedy_fit_quota(struct attempt *attempt, const struct refusal *refusal);
bool remedy_whole_cards(struct attempt *attempt);
bool remedy_card_choice(struct attempt *attempt);

/* quota.c */
bool remedy_raise_quota(struct attempt *attempt, const struct refusal *refusal);
/* Puts the quotas, as raised so far, into the cluster, which must be in a trial. */
void attempt_raise_quotas(const struct attempt *attempt);
