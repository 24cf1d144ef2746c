#include "agent/kubelet/plugin.h"

#include "base/log.h"
#include "device_plugin.pb-c.h"
#include "net/grpc/client.h"
#include "net/grpc/server.h"

#define SERVICE "/v1beta1.DevicePlugin/"

enum {
    FIRST_PAUSE_MS = 20,
    LONGEST_PAUSE_MS = 5 * 1000
};

struct plugin {
    struct loop *loop;
    struct plugin_hooks hooks;
    const char *resource, *socket, *kubelet_socket;
    struct arena arena;

    struct grpc_server *server; /* or NULL */
    struct grpc_client *registering;
    struct timer *pause;
    int64_t pause_ms;
    bool is_pausing, must_register;
    struct error failure;

    Plugin__Devices devices;
    char *digest; /* of those */
    struct arena devices_arena;
};

#define MESSAGE(arena, type, initial) ((type *)arena_copy(arena, &(type)initial, 1, sizeof(type)))

/* Gives a repeated field that many places. */
#define REPEAT(arena, message, field, count)                                                       \
    ((message)->n_##field = (count),                                                               \
     (message)->field = arena_alloc(arena, count, sizeof(*(message)->field)))

static Plugin__Options options(const struct plugin *plugin)
{
    Plugin__Options result = PLUGIN__OPTIONS__INIT;
    result.prefers = true;
    result.pre_start_required = plugin->hooks.check_start != NULL;
    return result;
}

static void serve_options(void *context, struct grpc_call *call, const void *request)
{
    (void)request;
    Plugin__Options reply = options(context);
    grpc_reply(call, &reply);
}

static void serve_list(void *context, struct grpc_call *call, const void *request)
{
    (void)request;
    struct plugin *plugin = context;
    grpc_send(call, &plugin->devices);
    log_info("registered", "resource", plugin->resource, "devices",
             LOG_INT(plugin->devices.n_devices));
    plugin->hooks.on_change(plugin->hooks.context);
}

static void serve_preference(void *context, struct grpc_call *call, const void *request)
{
    const struct plugin *plugin = context;
    const Plugin__Wishes *wishes = request;
    SCOPED(arena_free) struct arena arena = {0};
    Plugin__Choices reply = PLUGIN__CHOICES__INIT;
    REPEAT(&arena, &reply, containers, wishes->n_containers);
    for (size_t i = 0; i < wishes->n_containers; i++) {
        const Plugin__Wish *wish = wishes->containers[i];
        AUTO_VEC struct text_list chosen = {0};
        for (size_t j = 0; j < wish->n_required; j++)
            VEC_PUSH(chosen, wish->required[j]);
        plugin->hooks.prefer(plugin->hooks.context, plugin->resource,
                             (struct texts){(const char **)wish->available, wish->n_available},
                             (size_t)GREATER(wish->count, 0), &chosen);

        Plugin__Ids *ids = reply.containers[i] = MESSAGE(&arena, Plugin__Ids, PLUGIN__IDS__INIT);
        ids->ids = arena_copy(&arena, chosen.items, chosen.count, sizeof(*chosen.items));
        ids->n_ids = chosen.count;
    }
    grpc_reply(call, &reply);
}

static Plugin__Edits *encode_handout(struct arena *arena, const struct handout *handout)
{
    Plugin__Edits *edits = MESSAGE(arena, Plugin__Edits, PLUGIN__EDITS__INIT);
    REPEAT(arena, edits, cdi_devices, handout->cdi_devices.count);
    for (size_t i = 0; i < edits->n_cdi_devices; i++) {
        edits->cdi_devices[i] = MESSAGE(arena, Plugin__CdiDevice, PLUGIN__CDI_DEVICE__INIT);
        edits->cdi_devices[i]->name = (char *)handout->cdi_devices.items[i];
    }
    REPEAT(arena, edits, nodes, handout->nodes.count);
    for (size_t i = 0; i < edits->n_nodes; i++) {
        Plugin__DeviceNode *node = edits->nodes[i] =
            MESSAGE(arena, Plugin__DeviceNode, PLUGIN__DEVICE_NODE__INIT);
        node->container_path = (char *)handout->nodes.items[i].container_path;
        node->host_path = (char *)handout->nodes.items[i].host_path;
        node->permissions = "rw";
    }
    if (handout->variable) {
        REPEAT(arena, edits, variables, 1);
        edits->variables[0] = MESSAGE(arena, Plugin__Variable, PLUGIN__VARIABLE__INIT);
        edits->variables[0]->name = (char *)handout->variable;
        edits->variables[0]->value = (char *)handout->value;
    }
    return edits;
}

static void serve_allocation(void *context, struct grpc_call *call, const void *request)
{
    const struct plugin *plugin = context;
    const Plugin__Choices *choices = request;
    SCOPED(arena_free) struct arena arena = {0};
    Plugin__Allocation reply = PLUGIN__ALLOCATION__INIT;
    REPEAT(&arena, &reply, containers, choices->n_containers);
    for (size_t i = 0; i < choices->n_containers; i++) {
        struct texts ids = {(const char **)choices->containers[i]->ids,
                            choices->containers[i]->n_ids};
        struct handout handout = {.arena = &arena};
        struct error err;
        int result =
            plugin->hooks.allocate(plugin->hooks.context, plugin->resource, ids, &handout, &err);
        reply.containers[i] = encode_handout(&arena, &handout);
        VEC_FREE(handout.cdi_devices);
        VEC_FREE(handout.nodes);
        if (result < 0) {
            log_warn("refused an allocation", "resource", plugin->resource, "error", err.message);
            grpc_fail(call, err.message);
            return;
        }
    }
    grpc_reply(call, &reply);
}

static void serve_start(void *context, struct grpc_call *call, const void *request)
{
    const struct plugin *plugin = context;
    const Plugin__Ids *ids = request;
    struct error err;
    if (plugin->hooks.check_start &&
        plugin->hooks.check_start(plugin->hooks.context,
                                  (struct texts){(const char **)ids->ids, ids->n_ids}, &err) < 0)
        grpc_fail(call, err.message);
    else
        grpc_reply(call, &(Plugin__Empty)PLUGIN__EMPTY__INIT);
}

static const struct grpc_method METHODS[] = {
    {SERVICE "GetDevicePluginOptions", &plugin__empty__descriptor, serve_options},
    {SERVICE "ListAndWatch", &plugin__empty__descriptor, serve_list},
    {SERVICE "GetPreferredAllocation", &plugin__wishes__descriptor, serve_preference},
    {SERVICE "Allocate", &plugin__choices__descriptor, serve_allocation},
    {SERVICE "PreStartContainer", &plugin__ids__descriptor, serve_start},
    {0},
};

static Plugin__Device *encode_device(struct arena *arena, const struct plugin_device *device)
{
    Plugin__Device *encoded = MESSAGE(arena, Plugin__Device, PLUGIN__DEVICE__INIT);
    encoded->id = arena_strdup(arena, device->id);
    encoded->health = device->is_healthy ? "Healthy" : "Unhealthy";
    if (device->numa >= 0) {
        encoded->topology = MESSAGE(arena, Plugin__Topology, PLUGIN__TOPOLOGY__INIT);
        REPEAT(arena, encoded->topology, nodes, 1);
        encoded->topology->nodes[0] = MESSAGE(arena, Plugin__NumaNode, PLUGIN__NUMA_NODE__INIT);
        encoded->topology->nodes[0]->id = device->numa;
    }
    return encoded;
}

void plugin_offer(struct plugin *plugin, const struct plugin_devices *devices)
{
    SCOPED(buffer_free) struct buffer digest = {0};
    FOR_EACH (device, *devices)
        buffer_printf(&digest, "%s %d %d\n", device->id, device->numa, device->is_healthy);
    if (text_equal(buffer_text(&digest), plugin->digest))
        return;
    free(plugin->digest);
    plugin->digest = xstrdup(buffer_text(&digest));

    arena_reset(&plugin->devices_arena);
    REPEAT(&plugin->devices_arena, &plugin->devices, devices, devices->count);
    for (size_t i = 0; i < devices->count; i++)
        plugin->devices.devices[i] = encode_device(&plugin->devices_arena, &devices->items[i]);
    if (plugin->server)
        grpc_server_broadcast(plugin->server, &plugin->devices);
}

static void end_pause(void *context)
{
    struct plugin *plugin = context;
    plugin->is_pausing = false;
    plugin->hooks.on_change(plugin->hooks.context);
}

static void start_pause(struct plugin *plugin, int64_t pause_ms)
{
    plugin->is_pausing = true;
    timer_start(plugin->pause, pause_ms);
}

static void back_off(struct plugin *plugin)
{
    plugin->pause_ms = LESSER(GREATER(plugin->pause_ms * 2, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    start_pause(plugin, plugin->pause_ms);
}

static void on_stream_end(void *context)
{
    struct plugin *plugin = context;
    log_info("the kubelet has let go", "resource", plugin->resource);
    plugin->must_register = true; /* even if an older stream is still open */
    back_off(plugin);
}

static void on_registered(void *context, const void *response, const char *failure)
{
    struct plugin *plugin = context;
    plugin->registering = NULL;
    plugin->must_register = !response;
    error_format(&plugin->failure, "%s", text_or(failure, ""));
    if (failure)
        back_off(plugin);
    else
        start_pause(plugin, LONGEST_PAUSE_MS); /* its stream is yet to come */
}

static int start_listening(struct plugin *plugin)
{
    if (plugin_is_listening(plugin))
        return 0;
    if (plugin->server)
        grpc_server_free(MOVE(plugin->server));
    if (!grpc_socket_is_live(plugin->kubelet_socket))
        return error_set(&plugin->failure, "no kubelet listens on %s", plugin->kubelet_socket);
    return grpc_server_start(plugin->loop, plugin->socket,
                             (struct grpc_service){METHODS, on_stream_end, plugin}, &plugin->server,
                             &plugin->failure);
}

void plugin_register(struct plugin *plugin, bool anew)
{
    plugin->must_register |= anew;
    bool is_unheard = plugin->server && !plugin_is_listening(plugin);
    if (plugin->registering || (plugin->is_pausing && !is_unheard && !anew) ||
        plugin_is_registered(plugin))
        return;
    if (start_listening(plugin) < 0) {
        back_off(plugin);
        return;
    }

    Plugin__Options wanted = options(plugin);
    Plugin__Registration request = PLUGIN__REGISTRATION__INIT;
    request.version = "v1beta1";
    request.endpoint = basename(plugin->socket);
    request.resource = (char *)plugin->resource;
    request.options = &wanted;
    plugin->registering = grpc_client_start(
        plugin->loop,
        &(struct grpc_request){plugin->kubelet_socket, "/v1beta1.Registration/Register", &request,
                               &plugin__empty__descriptor, on_registered, plugin});
}

void plugin_hurry(struct plugin *plugin)
{
    plugin->pause_ms = 0;
    if (plugin_failure(plugin))
        plugin->is_pausing = false;
}

bool plugin_is_listening(const struct plugin *plugin)
{
    return plugin->server && grpc_server_is_reachable(plugin->server);
}

bool plugin_is_registered(const struct plugin *plugin)
{
    return !plugin->must_register && plugin_is_listening(plugin) &&
           grpc_server_count_streams(plugin->server) > 0;
}

const char *plugin_failure(const struct plugin *plugin)
{
    return text_or(plugin->failure.message, NULL);
}

const char *plugin_resource(const struct plugin *plugin)
{
    return plugin->resource;
}

const char *plugin_socket_name(struct arena *arena, const char *resource)
{
    return arena_printf(arena, "berth-%.*s-%s.sock", (int)strcspn(resource, "."), resource,
                        basename(resource));
}

struct plugin *plugin_new(struct loop *loop, const char *directory, const char *resource,
                          struct plugin_hooks hooks)
{
    struct plugin *plugin = NEW(struct plugin);
    *plugin = (struct plugin){loop, hooks, .pause = timer_new(loop, end_pause, plugin),
                              .devices = PLUGIN__DEVICES__INIT};
    struct arena *arena = &plugin->arena;
    plugin->resource = arena_strdup(arena, resource);
    plugin->socket = arena_printf(arena, "%s/%s", directory, plugin_socket_name(arena, resource));
    plugin->kubelet_socket = arena_printf(arena, "%s/kubelet.sock", directory);
    return plugin;
}

void plugin_free(struct plugin *plugin)
{
    grpc_client_cancel(plugin->registering);
    if (plugin->server)
        grpc_server_free(plugin->server);
    timer_free(plugin->pause);
    free(plugin->digest);
    arena_free(&plugin->devices_arena);
    arena_free(&plugin->arena);
    free(plugin);
}
