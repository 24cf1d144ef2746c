/* What AMD's images need. They have no entry point, so the arguments name the program. */
#include <inttypes.h>

#include "operator/state.h"

#define PLUGIN_DIRECTORY "/var/lib/kubelet/device-plugins"
#define POD_RESOURCES "/var/lib/kubelet/pod-resources"
#define HEALTH_DIRECTORY "/var/lib/amd-metrics-exporter" /* where the plugin asks the exporter */

static struct tree *set_arguments(struct arena *arena, struct operand *operand,
                                  const char *const *words)
{
    struct tree *arguments = tree_ensure(arena, pods_container(operand), "args", TREE_LIST);
    while (*words)
        append_text(arena, arguments, *words++);
    return arguments;
}

static void mount_made(struct arena *arena, struct operand *operand, const char *name,
                       const char *path)
{
    pods_mount(arena, operand, name, path, path);
    put_text(arena, tree_at(operand->template, "spec.volumes")->last, "hostPath", "type",
             "DirectoryOrCreate");
}

static void equip_plugin(struct arena *arena, struct operand *operand, const struct tree *section)
{
    struct tree *arguments = set_arguments(
        arena, operand, WORDS("./k8s-device-plugin", "-logtostderr=true", "-pulse=30"));
    TREE_FOR_EACH (argument, tree_get(section, "devicePluginArguments"))
        append_text(arena, arguments,
                    arena_printf(arena, "-%s=%s", argument->key, text_or(argument->text, "")));
    pods_mount(arena, operand, "device-plugins",
               text_or(tree_text_at(section, "kubeletSocketPath"), PLUGIN_DIRECTORY),
               PLUGIN_DIRECTORY);
    mount_made(arena, operand, "health", HEALTH_DIRECTORY);
}

static void equip_labeller(struct arena *arena, struct operand *operand, const struct tree *section)
{
    struct tree *arguments =
        set_arguments(arena, operand,
                      WORDS("./k8s-node-labeller", "-vram", "-cu-count", "-simd-count",
                            "-device-id", "-family", "-product-name", "-driver-version"));
    TREE_FOR_EACH (argument, tree_get(section, "nodeLabellerArguments"))
        append_text(arena, arguments, arena_printf(arena, "-%s", text_or(argument->text, "")));
}

static void equip_exporter(struct arena *arena, struct operand *operand, const struct tree *section,
                           int64_t port)
{
    struct tree *variable =
        tree_append_map(arena, tree_ensure(arena, pods_container(operand), "env", TREE_LIST));
    put_text(arena, variable, "", "name", "METRICS_EXPORTER_PORT");
    put_text(arena, variable, "", "value", arena_printf(arena, "%" PRId64, port));
    pods_mount(arena, operand, "pod-resources",
               text_or(tree_text_at(section, "podResourceAPISocketPath"), POD_RESOURCES),
               POD_RESOURCES);
    mount_made(arena, operand, "health", HEALTH_DIRECTORY);

    const char *config = text_or(tree_text_at(section, "config.name"), NULL);
    if (!config)
        return;
    pods_mount(arena, operand, "config", NULL, "/etc/metrics");
    put_text(arena, tree_at(operand->template, "spec.volumes")->last, "configMap", "name", config);
}

struct operand *amd_pods_add(struct pass *pass, struct fleet *fleet, const char *name,
                             enum role role, struct pod_design design, const struct tree *section)
{
    struct arena *arena = pass->arena;
    design.port = role == ROLE_EXPORTER ? design.port : 0;
    struct operand *operand = pods_add_operand(pass, fleet, name, ROLE_BIT(role), &design);
    struct tree *container = pods_container(operand);
    put_text(arena, container, "", "name", ROLE_NAMES[role]);
    put_text(arena, container, "", "workingDir", "/root");
    put_tree(arena, container, "", "env",
             build(arena, JSON([ {
                       "name" : "DS_NODE_NAME",
                       "valueFrom" : {"fieldRef" : {"fieldPath" : "spec.nodeName"}}
                   } ])));
    pods_mount(arena, operand, "sys", "/sys", "/sys");
    if (role != ROLE_DEVICE_PLUGIN) {
        pods_mount(arena, operand, "dev", "/dev", "/dev");
        put_text(arena, container, "", "terminationMessagePath", "/tmp/termination-log");
    }

    if (role == ROLE_DEVICE_PLUGIN)
        equip_plugin(arena, operand, section);
    else if (role == ROLE_LABELLER)
        equip_labeller(arena, operand, section);
    else
        equip_exporter(arena, operand, section, design.port);
    return operand;
}
