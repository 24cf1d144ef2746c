/* berth's own kind of fleet. The API server has filled in its defaults. */
#include "operator/state.h"

enum {
    USUAL_PORT = 9400,
    USUAL_SLOTS = 10
};

static const char *image_of(const struct pass *pass, const struct fleet *fleet)
{
    return text_or(tree_text_at(fleet->object, "spec.image"), pass->state->options->agent_image);
}

static void identify(struct pass *pass, struct fleet *fleet)
{
    fleet->id = name_of(fleet->object);
    fleet->title = arena_printf(pass->arena, "GPUFleet %s", fleet->id);
    fleet->ns = pass->state->options->ns;
    fleet->selector = tree_at(fleet->object, "spec.nodeSelector");
    fleet->tolerations = tree_at(fleet->object, "spec.tolerations");
    if (!fleet->tolerations)
        fleet->tolerations = build(pass->arena, JSON([ {"operator" : "Exists"} ]));
    if (tree_true_at(fleet->object, "spec.sharing.enabled"))
        fleet->slots = tree_int_at(fleet->object, "spec.sharing.slots", USUAL_SLOTS);
}

static struct tree *list_arguments(struct arena *arena, const struct tree *spec,
                                   struct tree *arguments)
{
    if (tree_get(spec, "kubeletDir"))
        append_text(arena, arguments,
                    arena_printf(arena, "--kubelet-dir=%s", tree_text_at(spec, "kubeletDir")));
    if (tree_get(spec, "runtimeSocket"))
        append_text(
            arena, arguments,
            arena_printf(arena, "--runtime-socket=%s", tree_text_at(spec, "runtimeSocket")));
    TREE_FOR_EACH (argument, tree_get(spec, "extraArgs"))
        append_text(arena, arguments, argument->text);
    return arguments;
}

static void design(struct pass *pass, struct fleet *fleet)
{
    struct arena *arena = pass->arena;
    const struct tree *spec = tree_get(fleet->object, "spec"),
                      *exporter = tree_get(spec, "exporter");
    const char *exporters_image = text_or(tree_text_at(exporter, "image"), NULL);
    bool exports = !tree_is_at(exporter, "enabled", "false");
    bool is_apart =
        exports && (exporters_image || tree_count(tree_get(exporter, "upgradePolicy")) > 0);
    const char *name = arena_printf(arena, "berth-%s-agent", fleet->id);

    struct tree *arguments = build(arena, "[]");
    sharing_add_arguments(pass, fleet, name, arguments);
    struct pod_design pod = {
        .image = image_of(pass, fleet),
        .pull_policy = tree_text_at(spec, "imagePullPolicy"),
        .pull_secrets = tree_get(spec, "imagePullSecrets"),
        .selector = fleet->selector,
        .tolerations = fleet->tolerations,
        .resources = tree_get(spec, "resources"),
        .publishes_topology = tree_true_at(spec, "topology.enabled"),
        .port = exports && !is_apart ? tree_int_at(exporter, "port", USUAL_PORT) : USUAL_PORT,
        .host_root = tree_text_at(spec, "hostRoot"),
        .arguments = list_arguments(arena, spec, arguments),
    };
    unsigned roles = ROLE_BIT(ROLE_DEVICE_PLUGIN) | ROLE_BIT(ROLE_LABELLER) |
                     (exports && !is_apart ? ROLE_BIT(ROLE_EXPORTER) : 0);
    pods_add_agent(pass, fleet, name, roles, &pod)->policy =
        rollout_read_policy(tree_get(spec, "upgradePolicy"));

    pod.port = tree_int_at(exporter, "port", USUAL_PORT);
    if (is_apart) {
        pod.publishes_topology = false;
        pod.image = text_or(exporters_image, pod.image);
        pod.arguments = list_arguments(arena, spec, build(arena, "[]"));
        pods_add_agent(pass, fleet, arena_printf(arena, "berth-%s-exporter", fleet->id),
                       ROLE_BIT(ROLE_EXPORTER), &pod)
            ->policy = rollout_read_policy(tree_get(exporter, "upgradePolicy"));
    }
    if (exports)
        fleet->service = pods_design_service(
            arena, arena_printf(arena, "berth-%s-metrics", fleet->id), pod.port, exporter);
}

/* The first that is not ready speaks for the fleet. */
static struct tree *add_component(struct arena *arena, struct tree *status, const char *name,
                                  struct verdict verdict, struct verdict *summary)
{
    struct tree *component =
        tree_ensure(arena, tree_ensure_at(arena, status, "components"), name, TREE_MAP);
    put_text(arena, component, "", "phase", verdict.is_ready ? "Ready" : "NotReady");
    put_text(arena, component, "", "reason", verdict.reason);
    put_text(arena, component, "", "message", verdict.message);
    if ((summary->is_ready && !verdict.is_ready) ||
        (text_equal(summary->reason, "Ready") && text_equal(verdict.reason, "AwaitingDeletion")))
        *summary = (struct verdict){verdict.is_ready, verdict.reason,
                                    arena_printf(arena, "%s: %s", name, verdict.message)};
    return component;
}

static void report(struct pass *pass, const struct fleet *fleet)
{
    static const char *const names[ROLE_COUNT] = {"devicePlugin", "labeller", "exporter"};
    struct arena *arena = pass->arena;
    struct tree *status = build(arena, "{}");
    struct verdict summary = {true, "Ready", "every component is ready"};
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct operand *operand = fleet_operand(fleet, role);
        struct tree *component =
            add_component(arena, status, names[role], status_of_role(pass, fleet, role), &summary);
        put_number(arena, component, "", "desired", operand ? operand->desired : 0);
        put_number(arena, component, "", "updated", operand ? operand->updated : 0);
        put_number(arena, component, "", "ready", operand ? operand->ready : 0);
        put_tree(arena, component, "", "awaitingDeletion",
                 operand ? operand->awaiting_deletion : build(arena, "[]"));
    }
    const struct tree *scheduler =
        mirror_get(pass->state->sources[SOURCE_SCHEDULER], fleet->ns, SCHEDULER_NAME);
    add_component(arena, status, "sharing", sharing_conclude(pass, fleet), &summary);
    add_component(arena, status, "scheduler", companions_judge_scheduler(pass, scheduler),
                  &summary);
    add_component(arena, status, "webhook", companions_judge_webhook(pass, scheduler), &summary);

    put_number(arena, status, "", "observedGeneration",
               tree_int_at(fleet->object, "metadata.generation", 0));
    put_text(arena, status, "", "phase", summary.is_ready ? "Ready" : "NotReady");
    put_text(arena, status, "", "reason", summary.reason);
    status_add_condition(pass, fleet, status, "Ready", summary);
    status_add_condition(pass, fleet, status, "Conflict", status_of_conflicts(pass, fleet));
    status_write(pass, fleet, status, "Ready", summary);
}

const struct fleet_kind GPU_FLEET = {
    .name = "GPUFleet",
    .group = "berth.dev",
    .resource = "gpufleets",
    .source = SOURCE_FLEETS,
    .finalizer = "berth.dev/clean-up",
    .adds_finalizer = true,
    .identify = identify,
    .design = design,
    .report = report,
};
