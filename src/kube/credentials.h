/* What proves who we are, kept fresh: a token file is read again, and a plugin is run again when
 * what it gave has expired or been rejected. */
#pragma once

#include "kube/config.h"
#include "net/loop.h"

struct credential {
    const char *token, *certificate_pem, *key_pem;
};

struct credentials;

/* `on_settled` follows each credentials_refresh, from the loop, with NULL or what went wrong. */
struct credentials *credentials_new(struct loop *loop, const struct kube_config *config,
                                    void (*on_settled)(void *context, const char *failure),
                                    void *context);
void credentials_free(struct credentials *credentials);

/* Whether they need a refresh before they can be used. */
bool credentials_are_stale(struct credentials *credentials);

/* Does nothing if one is under way. */
void credentials_refresh(struct credentials *credentials);

/* Borrowed until the next call to any of these. */
struct credential credentials_get(const struct credentials *credentials);

/* The server has refused them. */
void credentials_reject(struct credentials *credentials);
