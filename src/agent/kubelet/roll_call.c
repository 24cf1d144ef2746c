#include "agent/kubelet/roll_call.h"

#include "agent/kubelet/runtime.h"
#include "base/log.h"
#include "runtime.pb-c.h"

enum {
    SANDBOX_READY = 0,
    CONTAINER_CREATED = 0,
    CONTAINER_EXITED = 2,
};

static void roll_free(struct roll *roll)
{
    VEC_FREE(roll->live_pods);
    VEC_FREE(roll->containers);
    arena_free(&roll->arena);
    *roll = (struct roll){0};
}

static void ask(struct roll_call *roll_call, const char *method,
                const ProtobufCMessageDescriptor *response,
                void (*on_done)(void *context, const void *response, const char *failure))
{
    roll_call->call = grpc_client_start(
        roll_call->loop, &(struct grpc_request){roll_call->socket, method,
                                                &(Cri__ListRequest)CRI__LIST_REQUEST__INIT,
                                                response, on_done, roll_call});
}

static void end(struct roll_call *roll_call, const char *failure)
{
    roll_call->call = NULL;
    roll_call->ended = roll_call->begun;
    if (failure) {
        log_debug("cannot list the runtime's containers", "error", failure);
    } else {
        struct roll last = roll_call->roll;
        roll_call->roll = roll_call->taking;
        roll_call->taking = last;
        roll_call->answered = roll_call->begun;
    }
    roll_free(&roll_call->taking);
    roll_call->on_answer(roll_call->context);
}

static const char *copy_label(struct arena *arena, const Cri__Container *container, const char *key)
{
    for (size_t i = 0; i < container->n_labels; i++)
        if (text_equal(container->labels[i]->key, key))
            return arena_strdup(arena, container->labels[i]->value);
    return "";
}

static void on_containers(void *context, const void *response, const char *failure)
{
    struct roll_call *roll_call = context;
    struct roll *roll = &roll_call->taking;
    const Cri__Containers *list = response;
    for (size_t i = 0; list && i < list->n_containers; i++) {
        const Cri__Container *each = list->containers[i];
        struct runtime_container container = {
            arena_strdup(&roll->arena, each->id),
            copy_label(&roll->arena, each, "io.kubernetes.pod.uid"),
            copy_label(&roll->arena, each, "io.kubernetes.container.name")};
        VEC_PUSH(roll->containers, container);
        if (each->state != CONTAINER_CREATED && each->state != CONTAINER_EXITED)
            VEC_PUSH(roll->live_pods, container.pod_uid);
    }
    end(roll_call, failure);
}

/* These come first: no container starts in a sandbox that was seen stopped. */
static void on_sandboxes(void *context, const void *response, const char *failure)
{
    struct roll_call *roll_call = context;
    struct roll *roll = &roll_call->taking;
    const Cri__Sandboxes *list = response;
    if (failure) {
        end(roll_call, failure);
        return;
    }
    for (size_t i = 0; i < list->n_sandboxes; i++)
        if (list->sandboxes[i]->state == SANDBOX_READY && list->sandboxes[i]->name)
            VEC_PUSH(roll->live_pods,
                     arena_strdup(&roll->arena, list->sandboxes[i]->name->pod_uid));
    ask(roll_call, RUNTIME_SERVICE "ListContainers", &cri__containers__descriptor, on_containers);
}

void roll_call_begin(struct roll_call *roll_call, const char *socket)
{
    if (roll_call->call)
        return;
    roll_call->begun++;
    roll_call->socket = arena_strdup(&roll_call->taking.arena, socket);
    ask(roll_call, RUNTIME_SERVICE "ListPodSandbox", &cri__sandboxes__descriptor, on_sandboxes);
}

void roll_call_free(struct roll_call *roll_call)
{
    grpc_client_cancel(roll_call->call);
    roll_free(&roll_call->roll);
    roll_free(&roll_call->taking);
}

bool roll_has_pod(const struct roll *roll, const char *uid)
{
    return text_list_contains(&roll->live_pods, uid);
}

const struct runtime_container *roll_find_container(const struct roll *roll, const char *id)
{
    FOR_EACH (container, roll->containers)
        if (text_equal(container->id, id))
            return container;
    return NULL;
}
