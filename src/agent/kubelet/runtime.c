#include "agent/kubelet/runtime.h"

#include <stdio.h>
#include <unistd.h>

#include "format/json.h"
#include "runtime.pb-c.h"

#define USUAL_CDI_DIRECTORY "/var/run/cdi"

/* A host with one of the first few may have Docker's containerd too. */
static const char *const SOCKETS[] = {
    "/run/k3s/containerd/containerd.sock",
    "/run/k0s/containerd.sock",
    "/var/snap/microk8s/common/run/containerd.sock",
    "/run/crio/crio.sock",
    "/run/cri-dockerd.sock",
    "/run/containerd/containerd.sock",
};

static void try_next(struct runtime *runtime);

static bool mentions_nvidia(const struct tree *handler)
{
    return handler && (text_mentions(handler->key, "nvidia") ||
                       text_mentions(tree_text_at(handler, "options.BinaryName"), "nvidia"));
}

/* A directory that a reboot empties is best: the next driver may be another. */
static const char *choose_directory(struct arena *arena, const struct tree *directories)
{
    const char *chosen = directories ? NULL : USUAL_CDI_DIRECTORY;
    TREE_FOR_EACH (directory, directories)
        if (directory->text && (!chosen || strstr(directory->text, "/run/")))
            chosen = arena_strdup(arena, directory->text);
    return chosen;
}

static void read_containerd(struct runtime *runtime, const struct tree *config)
{
    struct runtime_facts *facts = &runtime->facts;
    const char *version = runtime->version + (*runtime->version == 'v');

    /* 1.7.2 is the first to take CDI devices as the kubelet passes them. */
    facts->could_have_cdi = strverscmp(version, "1.7.2") >= 0;
    facts->has_cdi =
        facts->could_have_cdi && (tree_get(config, "enableCDI") ? tree_true_at(config, "enableCDI")
                                                                : strverscmp(version, "2") >= 0);
    facts->cdi_directory = choose_directory(&runtime->arena, tree_get(config, "cdiSpecDirs"));

    const struct tree *handlers = tree_at(config, "containerd.runtimes");
    TREE_FOR_EACH (handler, handlers)
        facts->has_nvidia_handler |= mentions_nvidia(handler);
    facts->is_nvidia_default = mentions_nvidia(
        tree_get(handlers, text_or(tree_text_at(config, "containerd.defaultRuntimeName"), "")));
}

static void settle(struct runtime *runtime)
{
    runtime->is_settled = true;
    runtime->on_change(runtime->context);
}

/* False if the call has failed, in which case the next socket is tried. */
static bool has_answered(struct runtime *runtime, const char *failure)
{
    runtime->call = NULL;
    if (failure) {
        error_format(&runtime->failure, "%s", failure);
        try_next(runtime);
    }
    return !failure;
}

static void on_status(void *context, const void *response, const char *failure)
{
    struct runtime *runtime = context;
    const Cri__Status *status = response;
    if (!has_answered(runtime, failure))
        return;

    SCOPED(arena_free) struct arena scratch = {0};
    struct tree *config = NULL;
    for (size_t i = 0; i < status->n_info; i++)
        if (text_equal(status->info[i]->key, "config") &&
            json_parse(&scratch, status->info[i]->value, &config, &(struct error){0}) < 0)
            config = NULL;

    arena_reset(&runtime->arena);
    runtime->facts = (struct runtime_facts){
        .title = arena_printf(&runtime->arena, "%s %s", runtime->name, runtime->version)};
    if (text_equal(runtime->name, "containerd"))
        read_containerd(runtime, config);
    else if (text_equal(runtime->name, "cri-o")) /* which has no switch for it */
        runtime->facts = (struct runtime_facts){runtime->facts.title, true, true,
                                                .cdi_directory = USUAL_CDI_DIRECTORY};
    *runtime->failure.message = '\0';

    /* While it restarts, another runtime on the host must not be taken for it. */
    runtime->given_socket = text_or(runtime->given_socket, SOCKETS[runtime->next - 1]);
    settle(runtime);
}

static void on_version(void *context, const void *response, const char *failure)
{
    struct runtime *runtime = context;
    const Cri__Version *version = response;
    if (!has_answered(runtime, failure))
        return;
    snprintf(runtime->name, sizeof(runtime->name), "%s", version->name);
    snprintf(runtime->version, sizeof(runtime->version), "%s", version->version);

    Cri__StatusRequest request = CRI__STATUS_REQUEST__INIT;
    request.verbose = true;
    runtime->call = grpc_client_start(
        runtime->loop, &(struct grpc_request){runtime->socket, RUNTIME_SERVICE "Status", &request,
                                              &cri__status__descriptor, on_status, runtime});
}

static void try_next(struct runtime *runtime)
{
    struct sysroot root = {runtime->root, &runtime->attempt};
    while (runtime->next < (runtime->given_socket ? 1 : COUNT_OF(SOCKETS))) {
        const char *socket =
            sysroot_locate(root, "%s", text_or(runtime->given_socket, SOCKETS[runtime->next]));
        runtime->next++;
        if (stat(socket, &runtime->identity) < 0 && !runtime->given_socket)
            continue;
        runtime->socket = socket;
        runtime->call = grpc_client_start(
            runtime->loop, &(struct grpc_request){socket, RUNTIME_SERVICE "Version",
                                                  &(Cri__VersionRequest)CRI__VERSION_REQUEST__INIT,
                                                  &cri__version__descriptor, on_version, runtime});
        return;
    }
    settle(runtime);
}

static bool is_unchanged(const struct runtime *runtime)
{
    struct stat now;
    return !*runtime->failure.message && runtime->socket && stat(runtime->socket, &now) == 0 &&
           now.st_ino == runtime->identity.st_ino &&
           memcmp(&now.st_mtim, &runtime->identity.st_mtim, sizeof(now.st_mtim)) == 0;
}

void runtime_refresh(struct runtime *runtime)
{
    if (runtime->call || is_unchanged(runtime))
        return;
    arena_reset(&runtime->attempt);
    runtime->socket = NULL;
    runtime->next = 0;
    error_format(&runtime->failure, "no runtime's socket is in any of the usual places");
    try_next(runtime);
}

struct runtime runtime_make(struct loop *loop, const char *root, const char *socket,
                            loop_callback *on_change, void *context)
{
    return (struct runtime){.loop = loop, root, socket, on_change, context};
}

void runtime_free(struct runtime *runtime)
{
    grpc_client_cancel(runtime->call);
    arena_free(&runtime->arena);
    arena_free(&runtime->attempt);
}
