/* Leader election on a Lease, by client-go's rules. Clocks need not agree: a rival waits the
 * lease's duration from when it saw the Lease change, and the holder stops sooner than that after
 * it sent its last renewal. */
#pragma once

#include "kube/client.h"

/* The texts are borrowed. */
struct lease_options {
    const char *ns, *name;
    const char *holder; /* made unique here */
    int64_t duration_ms;
    void (*on_won)(void *context);
    void (*on_lost)(void *context); /* it then stands for election again */
    void *context;
};

struct lease;

struct lease *lease_start(struct kube_client *client, struct lease_options options);
void lease_free(struct lease *lease);

/* Reads the clock, so it is right even if the process has been paused. */
bool lease_is_held(const struct lease *lease);

/* NULL if the last attempt to read or write the Lease worked; otherwise why it did not. */
const char *lease_failure(const struct lease *lease);

/* The least time between a holder's last act and a rival's first. */
int64_t lease_margin_ms(int64_t duration_ms);

/* Stops standing, and frees the Lease for a rival if it is held. Calls back from the loop. */
void lease_release(struct lease *lease, loop_callback *on_released);
