/* How certificates are kept in the Secret, and named and trusted in the webhook's configuration.
 * Whatever is returned lives in the arena. */
#pragma once

#include "format/tree.h"
#include "net/tls/certificate.h"

#define SECRET_NAME "berth-webhook"
#define CONFIGURATION_NAME "berth"
#define STAMP_CONFIGURATION_NAME "zz-berth-identity" /* calls the same host; may be absent */

struct paper {
    struct certificate certificate;
    int64_t expiry_ms; /* 0 if it is missing, damaged or for other names */
};

struct papers {
    struct paper newest, previous;
};

/* The hosts by which the API server calls the configuration's webhooks. */
struct texts papers_names(struct arena *arena, const struct tree *configuration);

/* `secret` may be NULL. */
struct papers papers_read(struct arena *arena, const struct tree *secret, struct texts names);

/* A new Secret if `secret` is NULL; otherwise a merge patch that fails if that has changed. */
const char *papers_secret_body(struct arena *arena, const struct tree *secret,
                               const struct papers *papers);

/* Whether every webhook's caBundle has the paper's authority. */
bool papers_are_trusted(struct arena *arena, const struct tree *configuration,
                        const struct paper *paper);

/* A strategic patch that has every webhook trust just these, and fails if the configuration has
 * changed; NULL if they do already. */
const char *papers_bundle_patch(struct arena *arena, const struct tree *configuration,
                                const struct papers *papers);
