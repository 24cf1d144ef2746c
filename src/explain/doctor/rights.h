/* What a service account may do across the cluster, by its ClusterRoleBindings. */
#pragma once

#include "format/rbac.h"
#include "model/record/records.h"

struct service_account {
    const char *ns, *name;
    struct record_list bindings; /* those that name the account itself come first */
    bool is_known;               /* it has a binding of its own, and every role was read */
};

struct service_account service_account_load(const struct records *records, const char *ns,
                                            const char *name);
void service_account_free(struct service_account *account);

/* Whether its roles give the first of the right's verbs. */
bool service_account_may(const struct records *records, const struct service_account *account,
                         struct right right);

/* Reads the next "cannot VERB resource ..." of an API server's refusal, however it was quoted.
 * Returns where that was, or NULL if there is none. */
const char *right_find_refused(struct arena *arena, const char *text, struct right *ret);
