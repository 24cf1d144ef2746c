#include "agent/kubelet/lister.h"

#include "base/log.h"
#include "pod_resources.pb-c.h"

static void clear(struct listed_devices *list)
{
    list->count = 0;
    arena_reset(&list->arena);
}

static void add(struct listed_devices *list, Lister__Devices *const *groups, size_t count,
                struct listed_device common)
{
    for (size_t i = 0; i < count; i++) {
        common.resource = arena_strdup(&list->arena, groups[i]->resource);
        for (size_t j = 0; j < groups[i]->n_ids; j++) {
            common.id = arena_strdup(&list->arena, groups[i]->ids[j]);
            VEC_PUSH(*list, common);
        }
    }
}

static void ask(struct lister *lister, const char *method,
                const ProtobufCMessageDescriptor *response,
                void (*on_done)(void *context, const void *response, const char *failure))
{
    lister->call = grpc_client_start(lister->loop,
                                     &(struct grpc_request){lister->socket, method,
                                                            &(Lister__Request)LISTER__REQUEST__INIT,
                                                            response, on_done, lister});
}

/* Containers outlive a kubelet's restart, so a failure leaves them listed. */
static void on_pods(void *context, const void *response, const char *failure)
{
    struct lister *lister = context;
    const Lister__Pods *pods = response;
    struct arena *arena = &lister->held.arena;
    if (failure)
        log_debug("cannot list the pods' devices", "error", failure);
    else
        clear(&lister->held);
    for (size_t i = 0; pods && i < pods->n_pods; i++) {
        const Lister__Pod *pod = pods->pods[i];
        for (size_t j = 0; j < pod->n_containers; j++) {
            const Lister__Container *container = pod->containers[j];
            add(&lister->held, container->devices, container->n_devices,
                (struct listed_device){.ns = arena_strdup(arena, pod->ns),
                                       arena_strdup(arena, pod->name),
                                       arena_strdup(arena, container->name)});
        }
    }

    lister->call = NULL;
    lister->is_settled = true;
    lister->has_answered |= !failure;
    if (lister->is_wanted_again)
        lister_refresh(lister);
    else
        lister->on_answer(lister->context);
}

static void on_allocatable(void *context, const void *response, const char *failure)
{
    struct lister *lister = context;
    const Lister__Allocatable *allocatable = response;
    clear(&lister->healthy);
    if (!failure)
        add(&lister->healthy, allocatable->devices, allocatable->n_devices,
            (struct listed_device){0});
    ask(lister, LISTER_SERVICE "List", &lister__pods__descriptor, on_pods);
}

void lister_refresh(struct lister *lister)
{
    lister->is_wanted_again = lister->call;
    if (!lister->call)
        ask(lister, LISTER_SERVICE "GetAllocatableResources", &lister__allocatable__descriptor,
            on_allocatable);
}

void lister_free(struct lister *lister)
{
    grpc_client_cancel(lister->call);
    VEC_FREE(lister->healthy);
    VEC_FREE(lister->held);
    arena_free(&lister->healthy.arena);
    arena_free(&lister->held.arena);
}

size_t lister_count(const struct lister *lister, const char *resource)
{
    size_t count = 0;
    FOR_EACH (device, lister->healthy)
        count += text_equal(device->resource, resource);
    return count;
}
