/* The nodes that have GPUs, offered or not, and what runs there to make them work. */
#pragma once

#include "explain/doctor/clue.h"
#include "explain/doctor/component.h"
#include "explain/doctor/patient.h"

#define DRIVER_UPGRADE_LABEL "nvidia.com/gpu-driver-upgrade-state"

/* A DaemonSet of the stack. */
struct component {
    const struct record *record;
    struct purpose purpose;
};

/* A pod of the stack, or a GPU pod that cannot start. */
struct part {
    const struct pod *pod;
    const struct record *record;
    struct purpose purpose;
};

struct gpu_node {
    const struct host *host;
    const struct record *record;
    const struct maker *maker;
    const char *sign;       /* what shows that it has GPUs, beside offering them; may be NULL */
    bool is_guess;          /* nothing shows it for sure */
    bool offers;            /* any, as a resource or through DRA */
    bool starting;          /* what is not ready may only need time */
    VEC(struct part) parts; /* in order of role */

    /* Its fault, and what mending that would give back: `missing` of `resource`, or if that is NULL
     * an unknown number of the maker's devices. */
    struct finding *finding;
    const char *resource;
    int64_t missing;
};

struct stack {
    VEC(struct component) components;
    VEC(struct gpu_node) nodes; /* that are Ready */
    struct pod_list terminating;
};

/* stack_discovery.c: fills in the doctor's stack. */
void stack_discover(struct doctor *doctor);

void stack_free(struct stack *stack);

/* NULL if it is none of them. */
const struct gpu_node *stack_node(const struct stack *stack, symbol name);

/* The first part in that role, preferring one that is not ready; or NULL. */
const struct part *stack_part(const struct gpu_node *node, enum role role);

/* The most telling clue among the parts that are not ready and, if it offers no GPU, its plugin. */
bool stack_find_clue(struct doctor *doctor, const struct gpu_node *node,
                     const struct symptom *symptoms, struct clue *ret);

/* Blames the pod, then the node, then what controls the pod. */
void stack_blame(struct doctor *doctor, struct finding *finding, const struct gpu_node *node,
                 const struct record *pod);

/* The ClusterPolicy or DeviceConfig that a DaemonSet or its pod comes from, or NULL. */
const struct record *stack_operator(const struct doctor *doctor, const struct record *record);

/* The running rule's finding for all nodes that show this symptom. */
struct finding *stack_report_clue(struct doctor *doctor, const struct gpu_node *node,
                                  const struct clue *clue, const char *summary);

/* Whether NVIDIA's operator has begun to change the node's driver, and not finished. */
bool stack_upgrade_is_under_way(const struct record *node);

/* The label by which Kernel Module Management says that a module is loaded, if the stack selects
 * one and the node lacks it; or NULL. */
const char *stack_missing_module_label(const struct doctor *doctor, const struct gpu_node *node);

/* Makes the finding that of each node that offers nothing for want of this DaemonSet's pod. */
void stack_await(struct doctor *doctor, struct finding *finding, const struct record *daemon_set);

/* Tells the node's finding what it affects there, and what the node should be offering. */
void stack_attach(struct doctor *doctor, const struct gpu_node *node);

/* Whether the pod would fit the node if that were mended. */
bool stack_would_take(const struct gpu_node *node, const struct patient *patient);

/* An `on_pod` for any rule with an `on_node`: its finding on a node that would take the pod. */
struct finding *stack_find_cause(struct doctor *doctor, struct patient *patient);
