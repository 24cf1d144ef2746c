#include "agent/delivery.h"

#include "agent/cdi.h"

#define ENABLE_CDI                                                                                 \
    "Set enable_cdi = true in the CRI section of containerd's configuration, and restart "         \
    "containerd"
#define USE_TOOLKIT                                                                                \
    "; or install NVIDIA's container toolkit, and give --device-list-strategy=envvar"
#define UPGRADE "Use containerd 1.7.2 or later with enable_cdi = true, or CRI-O"

static enum delivery conclude(struct check *check, enum delivery delivery, enum check_status status,
                              const char *message, const char *fix)
{
    *check = (struct check){STAGE_RUNTIME, status, message, fix};
    return delivery;
}

static enum delivery choose_without_cdi(const struct gpu_set *set,
                                        const struct runtime_facts *facts, enum strategy strategy,
                                        struct arena *arena, struct check *check)
{
    const char *lack = arena_printf(arena, "%s %s", facts->title,
                                    facts->could_have_cdi ? "has CDI off" : "has no CDI");
    const char *fix = facts->could_have_cdi ? ENABLE_CDI : UPGRADE;
    if (strategy == STRATEGY_AUTO && !set->backend->visibility_variable)
        return conclude(check, DELIVERY_NODES, CHECK_PASSED,
                        arena_printf(arena, "%s, so device nodes are passed directly", lack), NULL);
    if (strategy == STRATEGY_AUTO && facts->is_nvidia_default)
        return conclude(check, DELIVERY_VARIABLE, CHECK_PASSED,
                        arena_printf(arena, "%s, so NVIDIA's runtime is used", lack), NULL);
    if (strategy == STRATEGY_AUTO && facts->has_nvidia_handler)
        return conclude(
            check, DELIVERY_VARIABLE, CHECK_WARNING,
            arena_printf(arena,
                         "%s, so only pods with NVIDIA's RuntimeClass get the driver's libraries",
                         lack),
            arena_printf(arena, "%s.", fix));
    return conclude(
        check, DELIVERY_NONE, CHECK_FAILED,
        arena_printf(arena, "%s, and would start pods without their GPUs", lack),
        arena_printf(arena, "%s%s.", fix, strategy == STRATEGY_AUTO ? USE_TOOLKIT : ""));
}

enum delivery delivery_choose(const struct gpu_set *set, const struct runtime *runtime,
                              enum strategy strategy, struct arena *arena, struct check *ret_check)
{
    const struct runtime_facts *facts = &runtime->facts;
    bool needs_libraries = set->backend->visibility_variable;
    if (strategy == STRATEGY_ENVVAR)
        return conclude(ret_check, needs_libraries ? DELIVERY_VARIABLE : DELIVERY_NODES,
                        CHECK_SKIPPED, "the strategy is envvar", NULL);
    if (!runtime->is_settled)
        return conclude(ret_check, DELIVERY_NONE, CHECK_PENDING,
                        "the container runtime has not answered", "See that it is running.");
    if (!facts->title && !needs_libraries && strategy == STRATEGY_AUTO)
        return conclude(ret_check, DELIVERY_NODES, CHECK_SKIPPED,
                        "none answers, so device nodes are passed directly", NULL);
    if (!facts->title)
        return conclude(ret_check, DELIVERY_NONE, CHECK_FAILED,
                        arena_printf(arena,
                                     "cannot ask the container runtime whether it has CDI: %s",
                                     runtime->failure.message),
                        "See that it is running, or name its socket with --runtime-socket.");
    if (!facts->has_cdi || !facts->cdi_directory)
        return choose_without_cdi(set, facts, strategy, arena, ret_check);
    if (needs_libraries && set->mounts.count == 0)
        return conclude(ret_check, DELIVERY_NONE, CHECK_FAILED,
                        "the driver's libraries are not where containers could be given them",
                        "Mount the host's root, and name it with --host-root; or use "
                        "--device-list-strategy=envvar.");
    return conclude(ret_check, DELIVERY_CDI, CHECK_PASSED,
                    arena_printf(arena, "%s has CDI on", facts->title), NULL);
}

static void add_nodes(struct handout *handout, const struct gpu_set *set, struct texts nodes)
{
    FOR_EACH (node, nodes) {
        bool is_new = true;
        FOR_EACH (known, handout->nodes)
            is_new &= !text_equal(known->container_path, *node);
        if (is_new)
            VEC_PUSH(handout->nodes,
                     (struct handout_node){
                         *node, arena_printf(handout->arena, "%s%s", set->dev_root, *node)});
    }
}

void delivery_hand_out(enum delivery delivery, const struct gpu_set *set,
                       const struct gpu_device *device, struct handout *handout)
{
    struct arena *arena = handout->arena;
    if (delivery == DELIVERY_CDI) {
        VEC_PUSH(handout->cdi_devices, cdi_device_name(arena, set, device));
        return;
    }

    /* Also beside the variable: across an update the runtime keeps only nodes that it knows. */
    add_nodes(handout, set, text_list_view(&set->common_nodes));
    add_nodes(handout, set, device->nodes);
    if (delivery == DELIVERY_VARIABLE) {
        handout->variable = set->backend->visibility_variable;
        handout->value =
            handout->value ? arena_printf(arena, "%s,%s", handout->value, device->id) : device->id;
    }
}
