/* The device plugin for one resource.
 *
 * When any stream for a resource ends, the kubelet withdraws it, whoever serves it by then. So a
 * plugin that has registered stays until the agent ends, if need be with no devices. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "net/loop.h"

struct plugin_device {
    const char *id;
    int numa; /* negative for none */
    bool is_healthy;
};

struct plugin_devices {
    struct plugin_device *items;
    size_t count, capacity;
};

struct handout_node {
    const char *container_path, *host_path;
};

/* What one container is given. */
struct handout {
    struct text_list cdi_devices;
    VEC(struct handout_node) nodes;
    const char *variable, *value; /* or NULL */
    struct arena *arena;
};

struct plugin_hooks {
    int (*allocate)(void *context, const char *resource, struct texts ids, struct handout *handout,
                    struct error *err);

    /* As gpu_choose. */
    void (*prefer)(void *context, const char *resource, struct texts available, size_t count,
                   struct text_list *chosen);

    /* Optional. Before each start of a container; the kubelet tries again after a failure. */
    int (*check_start)(void *context, struct texts ids, struct error *err);
    loop_callback *on_change;
    void *context;
};

struct plugin;

/* `directory` holds the kubelet's socket. */
struct plugin *plugin_new(struct loop *loop, const char *directory, const char *resource,
                          struct plugin_hooks hooks);
void plugin_free(struct plugin *plugin);

const char *plugin_resource(const struct plugin *plugin);
const char *plugin_socket_name(struct arena *arena, const char *resource);

/* Tells the kubelet, if they differ from the last. */
void plugin_offer(struct plugin *plugin, const struct plugin_devices *devices);

/* Listens and registers, unless that is done or it is too soon to try again; on_change says when it
 * no longer is. With `anew`, registers even so, to take the resource back from another plugin. */
void plugin_register(struct plugin *plugin, bool anew);

/* Lets the next try come at once. */
void plugin_hurry(struct plugin *plugin);

bool plugin_is_listening(const struct plugin *plugin);
bool plugin_is_registered(const struct plugin *plugin);

/* Why the last try failed, or NULL. */
const char *plugin_failure(const struct plugin *plugin);
