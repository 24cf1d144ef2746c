/* The pods of a fleet's DaemonSets, and its Service. */
#include <inttypes.h>

#include "operator/state.h"

/* clang-format off */
static const char TEMPLATE[] = JSON({"spec": {
    "serviceAccountName": "berth-agent",
    "priorityClassName": "system-node-critical",
    "nodeSelector": {},
    "tolerations": [],
    "containers": [{"name": "agent", "securityContext": {"privileged": true}, "env": [], "volumeMounts": []}],
    "volumes": []
}});

/* It is ready once it runs: on a node whose driver is broken, /readyz would hold up a rollout. */
static const char AGENT[] = JSON({
    "env": [{"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
    "startupProbe": {"httpGet": {"path": "/healthz", "port": "metrics"}, "periodSeconds": 1, "failureThreshold": 60},
    "livenessProbe": {"httpGet": {"path": "/healthz", "port": "metrics"}, "timeoutSeconds": 5},
    "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}},
    "terminationMessagePolicy": "FallbackToLogsOnError"
});

/* A node that bears a fleet's label takes no other fleet's pods. */
static const char AFFINITY[] = JSON({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
    {"matchExpressions": [{"key": "berth.dev/fleet", "operator": "In", "values": ["%s"]}]},
    {"matchExpressions": [{"key": "berth.dev/fleet", "operator": "DoesNotExist"},
                          {"key": "kubernetes.io/os", "operator": "NotIn", "values": ["windows"]}]}
]}}});
/* clang-format on */

struct tree *pods_container(const struct operand *operand)
{
    return (struct tree *)tree_first(tree_at(operand->template, "spec.containers"));
}

void pods_mount(struct arena *arena, struct operand *operand, const char *name,
                const char *host_path, const char *path)
{
    struct tree *volume =
        tree_append_map(arena, tree_ensure(arena, tree_ensure_at(arena, operand->template, "spec"),
                                           "volumes", TREE_LIST));
    struct tree *mount = tree_append_map(
        arena, tree_ensure(arena, pods_container(operand), "volumeMounts", TREE_LIST));
    put_text(arena, volume, "", "name", name);
    put_text(arena, volume, "hostPath", "path", host_path);
    put_text(arena, mount, "", "name", name);
    put_text(arena, mount, "", "mountPath", path);
}

static struct tree *truth(struct arena *arena)
{
    return (struct tree *)tree_first(build(arena, "[true]"));
}

struct operand *pods_add_operand(struct pass *pass, struct fleet *fleet, const char *name,
                                 unsigned roles, const struct pod_design *design)
{
    struct arena *arena = pass->arena;
    struct operand *operand = &fleet->operands.items[fleet->operands.count++];
    struct tree *template = build(arena, TEMPLATE);
    *operand = (struct operand){name, roles, .template = template};
    put_entries(arena, template, "metadata.annotations", design->annotations);
    put_text(arena, template, "metadata.labels", FLEET_LABEL, fleet->id);
    put_tree(arena, template, "spec", "nodeSelector", design->selector);
    put_tree(arena, template, "spec", "affinity",
             build(arena, arena_printf(arena, AFFINITY, fleet->id)));
    put_tree(arena, template, "spec", "tolerations", design->tolerations);
    put_tree(arena, template, "spec", "imagePullSecrets", design->pull_secrets);
    put_tree(arena, template, "spec", "hostNetwork",
             design->uses_host_network ? truth(arena) : NULL);
    if (roles & ROLE_BIT(ROLE_DEVICE_PLUGIN))
        put_tree(arena, template, "spec", "readinessGates",
                 build(arena, "[{\"conditionType\": \"" GPUS_GATE "\"}]"));

    struct tree *container = pods_container(operand);
    put_text(arena, container, "", "image", design->image);
    put_text(arena, container, "", "imagePullPolicy", design->pull_policy);
    put_tree(arena, container, "", "resources", design->resources);
    if (design->port) {
        struct tree *port =
            tree_append_map(arena, tree_ensure(arena, container, "ports", TREE_LIST));
        put_text(arena, port, "", "name", "metrics");
        put_number(arena, port, "", "containerPort", design->port);
    }
    return operand;
}

static const char *list_roles(struct arena *arena, unsigned roles)
{
    const char *list = NULL;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (roles & ROLE_BIT(role))
            list = list ? arena_printf(arena, "%s,%s", list, ROLE_NAMES[role]) : ROLE_NAMES[role];
    return list;
}

struct operand *pods_add_agent(struct pass *pass, struct fleet *fleet, const char *name,
                               unsigned roles, const struct pod_design *design)
{
    struct arena *arena = pass->arena;
    struct operand *operand = pods_add_operand(pass, fleet, name, roles, design);
    struct tree *container = pods_container(operand);
    operand->is_berths = true;
    put_text(arena, operand->template, "metadata.labels", "app.kubernetes.io/name", "berth-agent");
    put_text(arena, operand->template, "metadata.annotations", ROLES_ANNOTATION,
             list_roles(arena, roles));
    put_entries(arena, container, "", build(arena, AGENT));
    put_tree(arena, container, "", "resources", design->resources);

    struct tree *arguments = tree_ensure(arena, container, "args", TREE_LIST);
    append_text(arena, arguments, "agent");
    append_text(arena, arguments,
                arena_printf(arena, "--roles=%s%s", list_roles(arena, roles),
                             design->publishes_topology ? ",topology" : ""));
    append_text(arena, arguments, "--host-root=/host");
    append_text(arena, arguments, arena_printf(arena, "--listen=:%" PRId64, design->port));
    TREE_FOR_EACH (argument, design->arguments)
        append_text(arena, arguments, argument->text);

    /* The driver shows only the processes that the agent can see. */
    put_tree(arena, operand->template, "spec", "hostPID", truth(arena));
    pods_mount(arena, operand, "host", text_or(design->host_root, "/"), "/host");
    put_text(arena, tree_get(container, "volumeMounts")->last, "", "mountPropagation",
             "HostToContainer");

    /* NVML opens /dev/nvidia*, which may appear after the pod has started. */
    pods_mount(arena, operand, "dev", "/dev", "/dev");
    put_text(arena, container, "", "terminationMessagePath", "/tmp/termination-log");
    return operand;
}

struct tree *pods_design_service(struct arena *arena, const char *name, int64_t port,
                                 const struct tree *settings)
{
    const char *type = text_or(tree_text_at(settings, "serviceType"), "ClusterIP");
    struct tree *service =
        build(arena, JSON({
                  "apiVersion" : "v1",
                  "kind" : "Service",
                  "spec" : {"ports" : [ {"name" : "metrics", "protocol" : "TCP"} ]}
              }));
    struct tree *entry = tree_at(service, "spec.ports")->first;
    put_text(arena, service, "metadata", "name", name);
    put_entries(arena, service, "metadata.annotations", tree_get(settings, "serviceAnnotations"));
    put_text(arena, service, "spec", "type", type);
    put_number(arena, entry, "", "port", port);
    put_number(arena, entry, "", "targetPort", port);
    if (text_equal(type, "NodePort") && tree_int_at(settings, "nodePort", 0) > 0)
        put_number(arena, entry, "", "nodePort", tree_int_at(settings, "nodePort", 0));
    return service;
}
