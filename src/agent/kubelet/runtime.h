/* What the container runtime says of itself. One with CDI off starts a GPU pod with no GPU and no
 * error, so it has to be asked. */
#pragma once

#include <sys/stat.h>

#include "gpu/sysroot.h"
#include "net/grpc/client.h"

#define RUNTIME_SERVICE "/runtime.v1.RuntimeService/"

struct runtime_facts {
    const char *title; /* "containerd 1.7.24"; NULL if none has answered */
    bool has_cdi, could_have_cdi;
    const char *cdi_directory; /* NULL if it reads none */
    bool has_nvidia_handler, is_nvidia_default;
};

struct runtime {
    struct runtime_facts facts; /* the last that were had: a runtime that restarts is no fault */
    bool is_settled;            /* it has been asked once */
    const char *socket;         /* the one that was last tried, as this process finds it; or NULL */
    struct error failure;       /* why that gave no facts */

    /* Private. */
    struct loop *loop;
    const char *root, *given_socket;
    loop_callback *on_change;
    void *context;
    struct grpc_client *call;
    size_t next;
    struct stat identity;
    char name[64], version[64];
    struct arena arena, attempt;
};

/* `socket` is the host's path, or NULL to try the usual ones. */
struct runtime runtime_make(struct loop *loop, const char *root, const char *socket,
                            loop_callback *on_change, void *context);
void runtime_free(struct runtime *runtime);

/* Asks, unless the runtime that last answered is still there. */
void runtime_refresh(struct runtime *runtime);
