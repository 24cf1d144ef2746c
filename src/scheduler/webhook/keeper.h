/* Keeps the webhook's certificate: makes and renews it, has the API server trust it, and gives it
 * to the acceptor. Replicas need no leader for this: each write names the version that it was
 * worked out from, and all present only what the Secret holds.
 *
 * A renewal has no gap. The Secret keeps the previous certificate beside the newest, the caBundle
 * trusts both, and the previous is presented until the newest has been trusted for a while. */
#pragma once

#include "kube/client.h"
#include "net/tls/acceptor.h"

struct keeper;

/* Borrows `secret_ns` and the acceptor. */
struct keeper *keeper_start(struct kube_client *client, const char *secret_ns, int64_t lifetime_ms,
                            struct tls_acceptor *acceptor);
void keeper_free(struct keeper *keeper);

/* Why no valid certificate is presented; NULL if one is. */
const char *keeper_lack(const struct keeper *keeper);

/* Of the one that is presented, or 0. */
int64_t keeper_expiry_ms(const struct keeper *keeper);
