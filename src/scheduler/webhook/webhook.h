/* The admission webhook, which every replica serves whether it leads or not. */
#pragma once

#include "kube/client.h"
#include "scheduler/webhook/ruling.h"

struct webhook_options {
    const char *listen; /* NULL for none */
    const char *secret_ns;
    int64_t lifetime_ms; /* of a certificate */
    struct admission_rules rules;
};

struct webhook;

/* Borrows the options. Fails only if it cannot listen. */
int webhook_start(struct kube_client *client, const struct webhook_options *options,
                  struct webhook **ret, struct error *err);
void webhook_free(struct webhook *webhook);

/* Why it has no certificate to present; NULL if it has one. */
const char *webhook_lack(const struct webhook *webhook);
void webhook_put_metrics(const struct webhook *webhook, struct buffer *out);
