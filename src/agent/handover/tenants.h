/* Follows the pods on this node that ask for GPUs and have not finished, and writes to them. */
#pragma once

#include "agent/handover/grant.h"
#include "kube/client.h"

struct tenant {
    struct applicant applicant;
    struct texts containers;  /* all their names, init containers first */
    const char *hamis_record; /* as it stands, or NULL */

    /* For the user of this module. */
    char *refusal; /* the last, or NULL; freed with the tenant */
    int64_t refused_ms;

    /* Private. */
    struct tenants *tenants;
    struct arena arena;
    struct kube_call *call;
    struct timer *pause;
    int64_t pause_ms;
    bool is_pausing, was_listed;
};

/* Zero it, and set its first three fields. */
struct tenants {
    struct catalog *catalog;
    loop_callback *on_change; /* of the list, or of whether a write could be made */
    void *context;

    VEC(struct tenant *) list;
    bool is_whole;        /* the list has been read to its end */
    struct error failure; /* why it is going stale */

    /* Private. */
    struct kube_client *client;
    struct reflector *reflector;
    char *selector;
};

/* Does nothing if it has started. */
void tenants_start(struct tenants *tenants, struct kube_client *client, const char *node_name);
void tenants_free(struct tenants *tenants);

/* The UID that the kubelet has for a pod. */
const char *kubelets_uid(const struct tree *pod);

/* By the kubelet's UID; NULL if there is none. */
struct tenant *tenants_find(const struct tenants *tenants, const char *uid);

/* Each does nothing, and returns false, if it is too soon after the pod's last write. */
bool tenant_annotate(struct tenant *tenant, const char *key, const char *value);
bool tenant_evict(struct tenant *tenant);
