/* Which API server to talk to and as whom, found the way kubectl finds it. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "format/tree.h"

/* A credential plugin, as EKS, GKE and AKS use. */
struct kube_exec {
    const char *api_version, *install_hint;
    const char **arguments, **environment; /* end with NULL; no arguments means no plugin */
    bool never_interactive, wants_cluster_info;
    const struct tree *cluster_config; /* the cluster's extension for the plugin, or NULL */
};

struct kube_config {
    const char *server;       /* with a scheme, and no slash at the end */
    const char *shown_server; /* for logs and errors */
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

/* The same from a kubeconfig that has been read already, and that `path` names in errors. Files
 * that it names are read through `read_file`. */
typedef int kube_file_reader(struct arena *arena, const char *path, const char **ret,
                             struct error *err);
int kube_config_decode(struct arena *arena, const struct tree *tree, const char *path,
                       kube_file_reader *read_file, struct kube_config *ret, struct error *err);

/* A whole file, less white space at its ends. */
int kube_read_file(struct arena *arena, const char *path, const char **ret, struct error *err);
