/* Which of a namespace's pods a ResourceQuota is about. The rules are the API server's. */
#pragma once

#include "model/labels.h"

/* What a scope can tell of a pod. */
struct scope_traits {
    symbol priority_class;
    bool has_deadline, is_best_effort, looks_across_namespaces;
};

/* A pod must pass every test. */
struct scopes {
    struct scope_test *items;
    size_t count;
};

struct scope_traits scope_traits_decode(struct decoder *decoder, const struct tree *pod_spec);
bool scope_traits_equal(struct scope_traits a, struct scope_traits b);

/* Reads both `scopes` and `scopeSelector`. A scope that is not known is a flaw, and passes all. */
struct scopes scopes_decode(struct decoder *decoder, const struct tree *quota_spec);
bool scopes_match(struct scopes scopes, struct scope_traits traits);

/* Appends a text that differs whenever what is matched may. */
void scopes_put_identity(struct buffer *out, struct scopes scopes);
