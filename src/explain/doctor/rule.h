/* One cause. Each is a row of the table in doctor.c, in a file of its own under rules/.
 *
 * GPU nodes are examined first, then workloads that lack pods, then pods that lack a node. Each
 * goes to the first rule that returns a finding for it, so the table is in order of depth. */
#pragma once

#include "explain/doctor/doctor.h"
#include "explain/doctor/patient.h"
#include "explain/doctor/stack.h"
#include "explain/kubectl.h"
#include "explain/shortfall.h"

#define MINUTES(count) ((int64_t)(count)*60 * 1000)

struct doctor {
    struct inquiry *inquiry;
    const struct cluster *cluster;
    const struct records *records;
    struct arena *arena;
    const enum kind_state *seen;
    struct logs *logs;
    struct report *report;
    struct stack stack;
    const struct rule *rule; /* the one that is running */
    struct map memos;        /* what helpers have worked out, by a key of their own */
};

struct rule {
    const char *cause;
    enum severity severity;

    /* All optional. The finding is told of the node, workload or pod that it was returned for. */
    struct finding *(*on_node)(struct doctor *doctor, struct gpu_node *node);
    struct finding *(*on_shortfall)(struct doctor *doctor, const struct shortfall *shortfall);
    struct finding *(*on_pod)(struct doctor *doctor, struct patient *patient);
    void (*on_cluster)(struct doctor *doctor); /* after all that */
};

extern const struct rule RULE_QUEUE_FULL, RULE_QUEUE_REJECTED, RULE_QUOTA_EXCEEDED,
    RULE_SCHEDULING_GATED, RULE_SCHEDULER_RBAC, RULE_SCHEDULER_MISSING, RULE_DRA_OBJECT_MISSING,
    RULE_WEBHOOK_UNAVAILABLE, RULE_STALE_ALLOCATION, RULE_PDB_BLOCKS_DRAIN,
    RULE_PLUGIN_NOT_SCHEDULED, RULE_DRIVER_NOT_READY, RULE_RUNTIME_NOT_CONFIGURED,
    RULE_VALIDATOR_FAILING, RULE_DEVICE_UNHEALTHY, RULE_AGENT_VERDICT, RULE_HAMI_NOT_APPLIED,
    RULE_SHARING_NOT_APPLIED, RULE_PLUGIN_FAILING, RULE_ROLLOUT_DEADLOCK, RULE_ROLLOUT_OVER_QUOTA,
    RULE_GANG_CANNOT_FIT, RULE_RESOURCE_NAME_MISMATCH, RULE_VOLUME_ZONE_CONFLICT,
    RULE_UNTOLERATED_TAINT, RULE_REQUEST_TOO_LARGE, RULE_NODE_SELECTOR_MISMATCH,
    RULE_CPU_MEMORY_SHORTAGE, RULE_GPU_FRAGMENTATION, RULE_ADMISSION_REJECTED,
    RULE_ONDELETE_NOT_ROLLED;

/* The running rule's finding under that key, which names the root cause. */
struct finding *doctor_open(struct doctor *doctor, const char *key, const char *summary, ...)
    PRINTF_LIKE(3);

/* Counts one more thing that is stuck because of the finding. */
void doctor_add_victim(struct doctor *doctor, struct finding *finding, const struct record *record);

/* Whether an object of that kind that was not seen does not exist. In `ns`, unless that is NULL. */
bool doctor_sees_all(const struct doctor *doctor, enum kind kind, const char *ns);

/* Whether that much time has passed since then. An unknown time is long ago. */
bool doctor_is_older(const struct doctor *doctor, int64_t then_ms, int64_t age_ms);

#define doctor_text(doctor, ...) inquiry_text((doctor)->inquiry, __VA_ARGS__)
