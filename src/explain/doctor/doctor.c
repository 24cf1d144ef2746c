#include "explain/doctor/rule.h"

/* clang-format off */
static const struct rule *const RULES[] = {
    /* No scheduler gets as far as the nodes. */
    &RULE_ROLLOUT_OVER_QUOTA, &RULE_QUEUE_FULL, &RULE_QUEUE_REJECTED, &RULE_QUOTA_EXCEEDED,
    &RULE_SCHEDULING_GATED,
    &RULE_SCHEDULER_RBAC, &RULE_SCHEDULER_MISSING,
    &RULE_DRA_OBJECT_MISSING, &RULE_WEBHOOK_UNAVAILABLE, &RULE_STALE_ALLOCATION,
    /* A node offers less than it has, from the bottom of its stack up. */
    &RULE_PDB_BLOCKS_DRAIN, &RULE_AGENT_VERDICT, &RULE_PLUGIN_NOT_SCHEDULED,
    &RULE_ONDELETE_NOT_ROLLED,
    &RULE_DRIVER_NOT_READY, &RULE_RUNTIME_NOT_CONFIGURED, &RULE_VALIDATOR_FAILING,
    &RULE_DEVICE_UNHEALTHY, &RULE_HAMI_NOT_APPLIED, &RULE_SHARING_NOT_APPLIED,
    &RULE_PLUGIN_FAILING,
    /* The nodes are well, and the pod fits none. */
    &RULE_ROLLOUT_DEADLOCK, &RULE_GANG_CANNOT_FIT, &RULE_RESOURCE_NAME_MISMATCH,
    &RULE_VOLUME_ZONE_CONFLICT, &RULE_UNTOLERATED_TAINT, &RULE_REQUEST_TOO_LARGE,
    &RULE_NODE_SELECTOR_MISMATCH, &RULE_CPU_MEMORY_SHORTAGE, &RULE_GPU_FRAGMENTATION,
    /* No pod is waiting for a node. */
    &RULE_ADMISSION_REJECTED,
};
/* clang-format on */

#define FOR_EACH_RULE(doctor, hook)                                                                \
    for (size_t row = 0; row < COUNT_OF(RULES); row++)                                             \
        if (((doctor)->rule = RULES[row])->hook)

struct finding *doctor_open(struct doctor *doctor, const char *key, const char *summary, ...)
{
    va_list arguments;
    va_start(arguments, summary);
    const char *text = arena_vprintf(doctor->arena, summary, arguments);
    va_end(arguments);
    return report_open(doctor->report, doctor->rule->cause, doctor->rule->severity, key, text);
}

void doctor_add_victim(struct doctor *doctor, struct finding *finding, const struct record *record)
{
    finding->victims++;
    finding_affect(finding, owner_of(doctor->arena, doctor->records, record).ref);
    finding_affect(finding, record->ref);
}

bool doctor_sees_all(const struct doctor *doctor, enum kind kind, const char *ns)
{
    enum kind_state state = doctor->seen[kind];
    return state == STATE_READY || state == STATE_ABSENT || (state == STATE_PARTIAL && ns);
}

bool doctor_is_older(const struct doctor *doctor, int64_t then_ms, int64_t age_ms)
{
    return then_ms == 0 || doctor->inquiry->now_ms - then_ms >= age_ms;
}

static void examine_node(struct doctor *doctor, struct gpu_node *node)
{
    FOR_EACH_RULE (doctor, on_node) {
        if ((node->finding = doctor->rule->on_node(doctor, node))) {
            stack_attach(doctor, node);
            return;
        }
    }
}

static void examine_shortfall(struct doctor *doctor, const struct shortfall *shortfall)
{
    FOR_EACH_RULE (doctor, on_shortfall) {
        struct finding *finding = doctor->rule->on_shortfall(doctor, shortfall);
        if (finding) {
            finding->victims++;
            finding_affect(finding, shortfall->owner.ref);
            stack_await(doctor, finding, shortfall->maker);
            return;
        }
    }
    if (shortfall->complaint)
        VEC_PUSH(doctor->report->waiting,
                 (struct waiter){shortfall->owner.ref, shortfall->complaint});
}

/* Of a controller that berth does not know, only its events show that it cannot make pods. */
static void examine_foreign_shortfall(struct doctor *doctor, const struct record *event)
{
    const char *ref = event->subject, *reason = text_or(record_text(event, "reason"), "");
    const char *version = record_text(event, "involvedObject.apiVersion");
    bool is_refusal =
        (text_mentions(reason, "fail") && text_mentions(reason, "create")) ||
        text_mentions_any(event_message(event), WORDS("failed calling webhook", "exceeded quota"));
    if (!ref || !is_refusal || kind_in_group(version, "") || kind_in_group(version, "apps") ||
        kind_in_group(version, "batch") ||
        doctor_is_older(doctor, event_time_ms(event), MINUTES(20)))
        return;
    examine_shortfall(doctor, &(struct shortfall){.owner = {.ns = event->ns, .ref = ref},
                                                  .complaint = event_message(event)});
}

static void examine_workloads(struct doctor *doctor)
{
    for (enum kind kind = KIND_DEPLOYMENT; kind <= KIND_JOB; kind++) {
        FOR_EACH (record, doctor->records->of[kind]) {
            struct shortfall shortfall;
            bool is_spoken_for =
                kind == KIND_REPLICA_SET && records_get(doctor->records, (*record)->owner);
            if (!is_spoken_for && shortfall_of(doctor->inquiry, *record, &shortfall))
                examine_shortfall(doctor, &shortfall);
        }
    }
    FOR_EACH (event, doctor->records->of[KIND_EVENT])
        examine_foreign_shortfall(doctor, *event);
}

static struct finding *find_cause(struct doctor *doctor, struct patient *patient)
{
    struct finding *finding = NULL;
    FOR_EACH_RULE (doctor, on_pod)
        if (!finding && !patient->excuse)
            finding = doctor->rule->on_pod(doctor, patient);
    return finding;
}

/* Whether no rule could tell them apart. */
static bool are_twins(const struct patient *a, const struct patient *b)
{
    return a->record && a->record->owner && text_equal(a->record->owner, b->record->owner) &&
           !record_at(a->record, "spec.resourceClaims") && text_equal(a->complaint, b->complaint) &&
           !a->excuse && !b->excuse;
}

static void examine_pods(struct doctor *doctor)
{
    SCOPED(ward_free) struct ward ward = ward_admit(doctor);
    struct patient first = {0};
    const char *first_key = NULL;
    struct finding *finding = NULL;
    for (struct patient patient; ward_next(doctor, &ward, &patient);) {
        if (report_find_affecting(doctor->report, patient.record->ref))
            continue;
        if (!finding || patient.exam->key != first_key || !are_twins(&first, &patient)) {
            finding = find_cause(doctor, &patient);
            first = patient;
            first_key = patient.exam->key;
        } else if (finding_blames(finding, first.record->ref)) {
            finding_blame(finding, patient.record->ref);
        }

        if (finding)
            doctor_add_victim(doctor, finding, patient.record);
        else
            VEC_PUSH(doctor->report->waiting,
                     (struct waiter){patient.record->ref, patient_describe_wait(doctor, &patient)});
    }
}

void doctor_run(struct inquiry *inquiry, const enum kind_state seen[KIND_API_COUNT],
                struct logs *logs, struct report *report)
{
    struct doctor doctor = {
        .inquiry = inquiry,
        .cluster = inquiry->cluster,
        .records = inquiry->records,
        .arena = &inquiry->arena,
        .seen = seen,
        .logs = logs,
        .report = report,
    };
    stack_discover(&doctor);
    FOR_EACH (node, doctor.stack.nodes)
        examine_node(&doctor, node);
    examine_workloads(&doctor);
    examine_pods(&doctor);
    FOR_EACH_RULE (&doctor, on_cluster)
        doctor.rule->on_cluster(&doctor);

    stack_free(&doctor.stack);
    map_free(&doctor.memos);
}
