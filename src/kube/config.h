/* Which API server to talk to and as whom, found the way kubectl finds it. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* A credential plugin, as EKS, GKE and AKS use. */
struct kube_exec {
    const char *api_version, *install_hint;
    const char **arguments, **environment; /* end with NULL; no arguments means no plugin */
    bool never_interactive, wants_cluster_info;
    const struct tree *cluster_config; /* the cluster's extension for the plugin, or NULL */
};

struct kube_config {
    const char *server; /* with a scheme, and no slash at the end */
    const char *ca_pem, *server_name, *proxy;
    bool insecure;

    const char *token, *token_file;
    const char *certificate_pem, *key_pem;
    struct kube_exec exec;

    const char *ns; /* the context's, or NULL */
    bool in_pod;
};

/* From `path`, else the files of KUBECONFIG merged, else ~/.kube/config, else the pod's service
 * account. `path` and `context` may be NULL. What it returns lives in the arena. */
int kube_config_load(struct arena *arena, const char *path, const char *context,
                     struct kube_config *ret, struct error *err);

/* A whole file, less white space at its ends. */
int kube_read_file(struct arena *arena, const char *path, const char **ret, struct error *err);
