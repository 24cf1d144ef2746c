/* The operator keeps nothing but copies of the cluster. Any change starts a pass, which works out
 * what each fleet should be, and asks for the writes that are still missing. */
#pragma once

#include "kube/lease.h"
#include "kube/mirror.h"
#include "model/manifest.h"
#include "operator/builder.h"
#include "operator/courier.h"
#include "operator/operator.h"
#include "operator/stopwatch.h"

#define FLEET_LABEL "berth.dev/fleet"          /* on a fleet's objects, pods and nodes */
#define ROLES_ANNOTATION "berth.dev/roles"     /* on the pods that run berth's agent */
#define VERSION_ANNOTATION "berth.dev/version" /* a hash of what the operator wrote */
#define GPUS_GATE "berth.dev/gpus-offered"     /* a readiness gate; also the node's last count */
#define AMD_ID_PREFIX "amd."                   /* which no GPUFleet's name can have */
#define LAST_GOOD_ANNOTATION "berth.dev/last-good" /* on a DaemonSet: a pod template */
#define FLEET_VERSION "v1alpha1"                   /* of both kinds */
#define SCHEDULER_NAME "berth-scheduler"
#define WEBHOOK_NAME "berth"
#define FLEET_READY_METRIC "berth_fleet_ready"
#define FLEET_REASON_METRIC "berth_fleet_reason"

enum {
    MOST_NAMED = 5 /* in one message */
};

enum source {
    SOURCE_FLEETS,
    SOURCE_NODES,
    SOURCE_PODS,
    SOURCE_DAEMON_SETS,
    SOURCE_SERVICES,
    SOURCE_SCHEDULER, /* nothing is done without those before this */
    SOURCE_WEBHOOK,
    SOURCE_DEVICE_CONFIGS,
    SOURCE_AMD_LEASE,
    SOURCE_COUNT
};

enum role {
    ROLE_DEVICE_PLUGIN,
    ROLE_LABELLER,
    ROLE_EXPORTER,
    ROLE_COUNT
};

#define ROLE_BIT(role) (1U << (role))

extern const char *const ROLE_NAMES[ROLE_COUNT];

struct verdict {
    bool is_ready;
    const char *reason, *message;
};

struct upgrade_policy {
    bool is_on_delete, rolls_back;
    int64_t max_unavailable, deadline_ms;
};

/* One DaemonSet. */
struct operand {
    const char *name;
    unsigned roles;
    bool is_berths; /* it runs berth's agent, and not a vendor's program */
    struct tree *template;
    struct upgrade_policy policy;

    /* What became of it. */
    const struct tree *live; /* or NULL */
    struct verdict verdict;
    int64_t desired, updated, ready;
    struct tree *awaiting_deletion; /* a list of pods' names */
};

/* A GPUFleet or a DeviceConfig. */
struct fleet {
    const struct fleet_kind *kind;
    const struct tree *object;
    const char *id, *title, *ns;
    const struct tree *selector, *tolerations;
    struct verdict refusal; /* with a reason, it keeps its nodes and is otherwise left alone */

    struct {
        struct operand items[ROLE_COUNT];
        size_t count;
    } operands;
    struct tree *service; /* for its exporter; or NULL */
    const char *service_failure;
    int64_t slots;       /* that it asks for */
    const char *awaited; /* the pods that keep it from having so few; or NULL */

    /* Of its nodes. */
    VEC(const struct tree *) nodes;
    struct text_list contested; /* "node1 belongs to GPUFleet b" */
    bool has_lost_nodes, has_traces;
};

struct operator_state {
    const struct operator_options *options;
    struct loop *loop;
    struct kube_client *client;
    struct lease *lease;                  /* NULL with no election */
    struct mirror *sources[SOURCE_COUNT]; /* NULL on a standby, or if it is not wanted */
    struct courier courier;
    struct stopwatches stopwatches;
    struct timer *waker, *stopper;
    bool is_waking;
    int64_t last_pass_ms; /* how long it took */
    uint64_t passes;
    struct buffer ready_samples, reason_samples; /* of each fleet, from the last pass */
    char hostname[256];
};

struct pass {
    struct operator_state *state;
    struct arena *arena;
    struct trees nodes, pods;
    struct map pods_by_node;    /* of struct trees */
    struct map inventories;     /* parsed, by their text */
    VEC(struct fleet *) fleets; /* oldest first */
};

struct fleet_kind {
    const char *name, *group, *resource;
    enum source source;
    const char *finalizer; /* that is removed once it is cleaned up */
    bool adds_finalizer;

    void (*identify)(struct pass *pass, struct fleet *fleet); /* up to `refusal`, and `slots` */
    void (*design)(struct pass *pass, struct fleet *fleet);   /* its operands and its service */
    void (*report)(struct pass *pass, const struct fleet *fleet);
};

extern const struct fleet_kind GPU_FLEET, DEVICE_CONFIG;

/* pass.c */
void pass_run(struct operator_state *state);
const char *pass_path(struct pass *pass, const char *group, const char *resource, const char *ns,
                      const char *name);
const char *pass_fleet_path(struct pass *pass, const struct fleet *fleet);
struct write_outcome pass_patch(struct pass *pass, const char *path, const char *type,
                                const struct tree *patch);
bool pass_has_lasted(struct pass *pass, int64_t duration_ms, const char *format, ...)
    PRINTF_LIKE(3);
struct trees pass_pods_on(const struct pass *pass, const struct tree *node);
const struct tree *pass_node_of(const struct pass *pass, const struct tree *pod);

/* Whether nothing is known of fleets of that ID's kind, so that what bears it must be left. */
bool pass_is_blind_to(const struct pass *pass, const char *id);
struct fleet *pass_find_fleet(const struct pass *pass, const char *id);

/* NULL if it has none with that role. */
const struct operand *fleet_operand(const struct fleet *fleet, enum role role);

/* device_config.c */
bool is_amds_controller(const struct tree *pod);

/* sources.c */
void sources_start(struct operator_state *state, loop_callback *on_change);

/* pods.c: templates. */
struct pod_design {
    const char *image, *pull_policy;
    const struct tree *pull_secrets, *selector, *tolerations, *resources, *annotations;
    bool uses_host_network, publishes_topology;
    int64_t port;
    const char *host_root;        /* for berth's agent */
    const struct tree *arguments; /* a list, after the usual ones */
};

struct operand *pods_add_agent(struct pass *pass, struct fleet *fleet, const char *name,
                               unsigned roles, const struct pod_design *design);

/* With one container, which has no arguments or volumes yet. */
struct operand *pods_add_operand(struct pass *pass, struct fleet *fleet, const char *name,
                                 unsigned roles, const struct pod_design *design);
struct tree *pods_container(const struct operand *operand);
void pods_mount(struct arena *arena, struct operand *operand, const char *name,
                const char *host_path, const char *path);

/* `settings` has a serviceType and a nodePort, or not. */
struct tree *pods_design_service(struct arena *arena, const char *name, int64_t port,
                                 const struct tree *settings);

/* amd_pods.c: one of AMD's own programs, from its section of a DeviceConfig. */
struct operand *amd_pods_add(struct pass *pass, struct fleet *fleet, const char *name,
                             enum role role, struct pod_design design, const struct tree *section);

/* amd_fields.c: a DeviceConfig's condition FieldsIgnored. */
struct verdict amd_fields_judge(struct pass *pass, const struct fleet *fleet);

/* apply.c */

/* Adds the labels, owner and version to `wanted`, and brings `live` to that. Returns why the last
 * try failed, or NULL. */
const char *apply_object(struct pass *pass, const struct fleet *fleet, struct tree *wanted,
                         const struct tree *live);
const char *apply_hash(struct arena *arena, const struct tree *tree);

/* Deletes the DaemonSets and Services that no fleet wants any more. */
void apply_pruning(struct pass *pass);

/* rollout.c */
struct upgrade_policy rollout_read_policy(const struct tree *policy);
void rollout_update(struct pass *pass, struct fleet *fleet);

/* progress.c */
struct progress {
    struct text_list troubles;   /* "node1: why its pod is not ready" */
    const char *overdue;         /* the same, of a new pod that has missed its deadline; or NULL */
    int64_t down_nodes, proofs;  /* the latter are ready pods of the live version */
    struct text_list late_nodes; /* whose pods have missed the deadline */
    int64_t old_pods;            /* on nodes that are up */
    bool is_proven;  /* the live version is ready on every node that is up and not excused */
    bool is_settled; /* it is on all that are up, and ready on most */
};

/* Fills in the operand's counts too. `excused` are nodes where the last good version failed. */
struct progress progress_measure(struct pass *pass, struct operand *operand, struct texts excused);
void progress_free(struct progress *progress);
struct verdict progress_conclude(struct pass *pass, const struct operand *operand,
                                 const struct progress *progress);

/* gates.c */
void gates_update(struct pass *pass, const struct fleet *fleet);

/* Why the pod's node is not as it was, or NULL. */
const char *gates_find_shortfall(struct pass *pass, const struct tree *node);

/* What the node's annotation GPUS_GATE is to say, or NULL. */
const char *gates_make_record(struct pass *pass, const struct fleet *fleet,
                              const struct tree *node);

/* nodes.c: which fleet has each node; and leaving none of berth's marks on one that none has. */
void nodes_assign(struct pass *pass);
void nodes_update(struct pass *pass);

/* sharing.c */

/* The `sharing` flags that the agents are to have now. Sets `awaited`. */
void sharing_add_arguments(struct pass *pass, struct fleet *fleet, const char *daemon_set,
                           struct tree *arguments);

/* The pods that would lose their slots if the live template became that one; or NULL. */
const char *sharing_find_losers(struct pass *pass, const struct fleet *fleet,
                                const struct tree *template);
struct verdict sharing_conclude(struct pass *pass, const struct fleet *fleet);

/* The most of any card in the node's inventory; 0 if it has none. */
int64_t sharing_slots_on(struct pass *pass, const struct tree *node);
const struct tree *inventory_of(struct pass *pass, const struct tree *node);

/* companions.c: `deployment` is the scheduler's, or NULL. */
struct verdict companions_judge_scheduler(struct pass *pass, const struct tree *deployment);
struct verdict companions_judge_webhook(struct pass *pass, const struct tree *deployment);

/* status.c */
struct verdict status_of_role(struct pass *pass, const struct fleet *fleet, enum role role);
struct verdict status_of_conflicts(struct pass *pass, const struct fleet *fleet);
void status_add_condition(struct pass *pass, const struct fleet *fleet, struct tree *status,
                          const char *type, struct verdict verdict);

/* Writes it if it differs, with an event if `summary` has a new reason. */
void status_write(struct pass *pass, const struct fleet *fleet, const struct tree *status,
                  const char *type, struct verdict summary);
