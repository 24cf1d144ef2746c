#include "explain/doctor/patient.h"

#include <inttypes.h>

#include "explain/blockers.h"
#include "explain/doctor/rule.h"
#include "explain/fix/fix.h"
#include "explain/message.h"

static unsigned classify_shortfall(const struct refusal *refusal)
{
    if (!resource_is_extended(refusal->subject))
        return OBSTACLE_CPU_MEMORY;
    if (refusal->total == 0)
        return OBSTACLE_GPUS_NONE;
    if (!resource_is_accelerator(refusal->subject))
        return OBSTACLE_OTHER;
    return refusal_is_of_room(refusal) ? OBSTACLE_GPUS_BUSY : OBSTACLE_GPUS_SMALL;
}

static unsigned classify(const struct refusal *refusal)
{
    switch (refusal->reason) {
    case REASON_CORDONED:
        return OBSTACLE_CORDON;
    case REASON_TAINT:
        if (symbol_is(refusal->taint->key, CORDON_TAINT))
            return OBSTACLE_CORDON;
        return taint_is_transient(refusal->taint) ? OBSTACLE_OTHER : OBSTACLE_TAINT;
    case REASON_NODE_AFFINITY:
    case REASON_CARD_MODEL:
    case REASON_CARD_UUID:
        return OBSTACLE_SELECTOR;
    case REASON_NO_VOLUME:
    case REASON_VOLUME_AFFINITY:
    case REASON_VOLUME_ZONE:
        return OBSTACLE_VOLUME;
    case REASON_INSUFFICIENT:
        return classify_shortfall(refusal);
    case REASON_CARD_COUNT:
    case REASON_CARD_MEMORY:
    case REASON_CARD_CORES:
    case REASON_CARD_SLOTS:
    case REASON_CARD_NUMA:
        return refusal_is_of_room(refusal) ? OBSTACLE_GPUS_BUSY : OBSTACLE_GPUS_SMALL;
    case REASON_CARD_UNHEALTHY:
        return OBSTACLE_GPUS_SICK;
    case REASON_QUOTA:
        return OBSTACLE_QUOTA;
    case REASON_AGENT_STOPPED:
    case REASON_NO_SHARES:
        return OBSTACLE_GPUS_NONE;
    default:
        return OBSTACLE_OTHER;
    }
}

static void classify_nodes(struct doctor *doctor, struct examination *exam)
{
    unsigned *obstacles =
        arena_alloc(&exam->survey.arena, exam->survey.nodes.count, sizeof(*obstacles));
    exam->obstacles = obstacles;
    FOR_EACH (node, exam->survey.nodes) {
        FOR_EACH (refusal, node->refusals)
            *obstacles |= classify(refusal);
        if (exam->claimed.count > 0)
            *obstacles |= devices_obstacle(doctor, exam->claimed, node->host);
        if (exam->share.resource)
            *obstacles |= shares_obstacle(doctor, exam->share, node->host);
        exam->fits |= *obstacles++ == 0;
    }
}

static void examine(struct doctor *doctor, struct examination *exam, const struct pod *pod)
{
    struct inquiry *inquiry = doctor->inquiry;
    const struct record *record = records_of(doctor->records, &pod->meta);
    exam->claimed = devices_needed(doctor, record);
    exam->share = shares_asked(pod, record);
    struct trial trial = trial_begin(inquiry->cluster);
    struct gang gang;
    if (gang_try(inquiry, pod, &gang) && gang_is_short(&gang))
        exam->gang = gang;
    if (exam->gang.left_out) {
        pod = exam->gang.left_out;
        exam->survey = survey_make(inquiry, pod);
    }
    trial_undo(&trial);
    if (!exam->gang.left_out)
        exam->survey = survey_make(inquiry, pod);

    const struct resources *asked = &pod->shape->resources;
    exam->device = text_or(exam->share.resource, resources_accelerator(asked));
    exam->device_count = exam->device ? GREATER(resources_named(asked, exam->device), 1) : 0;
    if (exam->claimed.count > 0) {
        exam->device = exam->claimed.class_name;
        exam->device_count = exam->claimed.count;
    }
    classify_nodes(doctor, exam);
}

/* Differs between two pods whenever what the engine says of them may. The default scheduler's pods
 * sort first, since another scheduler's own pod may be among them. */
static const char *key_of(struct doctor *doctor, const struct pod *pod)
{
    const struct record *record = records_of(doctor->records, &pod->meta);
    const struct affinity *affinity = &pod->shape->affinity;
    enum gap gap = pod->claims.count > 0 ? GAP_CLAIMS : pod->waiting->unsupported.gap;
    struct device_need claimed = devices_needed(doctor, record);
    bool is_single = pod->volumes || (gap > GAP_GANG && claimed.count == 0) ||
                     pod->waiting->gates.count > 0 || pod->meta.fault.text;
    bool has_neighbours =
        doctor->cluster->terms.buckets.count + affinity->terms.count + affinity->spreads.count > 0;
    bool has_quotas = index_get(&doctor->cluster->quotas, pod->meta.ns->text);
    const char *scope = is_single                      ? record->ref
                        : has_neighbours || has_quotas ? text_or(record->owner, record->ref)
                                                       : "";
    int rank = !symbol_is(pod->scheduler_name, DEFAULT_SCHEDULER);
    if (record->gang && !is_single)
        return doctor_text(doctor, "%d gang %s/%s", rank, record->ns, record->gang);
    const struct membership *whose = pod->membership;
    if (engine_owns(engine_settings(doctor->inquiry->engine), pod))
        scope = doctor_text(doctor, "%s %s %s %s", scope, symbol_text(whose->queue),
                            symbol_text(whose->user), symbol_text(whose->application));
    return doctor_text(doctor, "%d %s %" PRIu64 " %s %" PRId64 " %s", rank,
                       pod->scheduler_name->text, pod->shape->serial, scope, claimed.count,
                       text_or(claimed.class_name, ""));
}

/* Shapes are numbered in the order of the input, so the rows go by their first pod's name. */
static int compare_admissions(const void *left, const void *right)
{
    const struct admission *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->pod->meta.key, b->pod->meta.key);
}

struct ward ward_admit(struct doctor *doctor)
{
    struct ward ward = {0};
    SCOPED(map_free) struct map first_names = {0};
    FOR_EACH (record, doctor->records->of[KIND_POD]) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        if (!pod || !pod_is_pending(pod))
            continue;
        const char *key = key_of(doctor, pod);
        if (!map_get(&first_names, key))
            map_put(&first_names, key, (void *)doctor_text(doctor, "%c%s", *key, pod->meta.key));
        VEC_PUSH(ward.admissions, (struct admission){map_get(&first_names, key), pod});
    }
    SORT(ward.admissions, compare_admissions);
    return ward;
}

static const char *find_complaint(const struct doctor *doctor, const struct patient *patient)
{
    const char *complaint = NULL;
    const struct record_list *events = records_events(doctor->records, patient->record->ref);
    FOR_EACH (event, *events)
        if (words_contain(WORDS("FailedScheduling", "FilteringFailed", "BindingFailed",
                                "PodUnschedulable", "Unschedulable"),
                          record_text(*event, "reason")))
            complaint = event_message(*event);
    const struct pod_waiting *waiting = patient->pod->waiting;
    return text_or(waiting->message, text_or(complaint, text_or(waiting->reason, NULL)));
}

static bool fits_once_others_have_gone(struct doctor *doctor, const struct patient *patient)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(doctor->inquiry->cluster);
    bool any = false;
    FOR_EACH (pod, doctor->stack.terminating) {
        if (!doctor_is_older(doctor, (*pod)->meta.deleted_ms, MINUTES(5))) {
            inquiry_remove(doctor->inquiry, *pod);
            any = true;
        }
    }
    return any && inquiry_fits(doctor->inquiry, patient->pod);
}

static const char *find_excuse(struct doctor *doctor, const struct patient *patient)
{
    const struct pod *pod = patient->pod;
    const struct examination *exam = patient->exam;
    if (!patient->complaint && !doctor_is_older(doctor, pod->meta.created_ms, MINUTES(1) / 2))
        return "it has only just been made";

    const struct record_list *events = records_events(doctor->records, patient->record->ref);
    const char *excuse = NULL;
    FOR_EACH (event, *events) {
        const char *reason = record_text(*event, "reason");
        if (words_contain(WORDS("TriggeredScaleUp", "Nominated"), reason) &&
            !doctor_is_older(doctor, pod->meta.created_ms, MINUTES(15)))
            excuse = "an autoscaler is adding a node for it";
        if (words_contain(WORDS("NotTriggerScaleUp", "FailedScaleUp"), reason))
            excuse = NULL;
    }
    if (excuse || exam->survey.objection.reason || exam->fits)
        return excuse;

    FOR_EACH (node, doctor->stack.nodes)
        if (node->starting && !node->offers && !node->finding && stack_would_take(node, patient))
            return doctor_text(doctor, "the GPUs of %s are still starting", node->host->name->text);
    if (!exam->gang.name && !pod->waiting->unsupported.gap && pod->claims.count == 0 &&
        fits_once_others_have_gone(doctor, patient))
        return "it fits once terminating pods have gone";
    return NULL;
}

bool ward_next(struct doctor *doctor, struct ward *ward, struct patient *ret)
{
    if (ward->next == ward->admissions.count)
        return false;
    struct admission admission = ward->admissions.items[ward->next++];
    if (ward->exam.key != admission.key) {
        survey_free(&ward->exam.survey);
        ward->exam = (struct examination){.key = admission.key};
        examine(doctor, &ward->exam, admission.pod);
    }

    *ret = (struct patient){admission.pod, records_of(doctor->records, &admission.pod->meta),
                            inquiry_owner(doctor->inquiry, admission.pod), .exam = &ward->exam};
    ret->complaint = find_complaint(doctor, ret);
    ret->excuse = find_excuse(doctor, ret);
    return true;
}

void ward_free(struct ward *ward)
{
    survey_free(&ward->exam.survey);
    VEC_FREE(ward->admissions);
}

const struct blocked_node *patient_closest(const struct patient *patient, unsigned required,
                                           unsigned allowed)
{
    const struct examination *exam = patient->exam;
    const struct blocked_node *closest = NULL;
    const unsigned *obstacles = exam->obstacles;
    FOR_EACH (node, exam->survey.nodes) {
        if ((*obstacles++ & ~(allowed & ~required)) == required &&
            (!closest || node->distance < closest->distance))
            closest = node;
    }
    return closest;
}

void patient_cite_complaint(struct doctor *doctor, struct finding *finding,
                            const struct patient *patient)
{
    if (finding->is_new && patient->complaint)
        finding_cite(finding, "%s says: %s", patient->pod->scheduler_name->text,
                     clue_clip(doctor->arena, patient->complaint, patient->complaint));
}

struct finding *patient_open(struct doctor *doctor, const struct patient *patient,
                             const char *summary)
{
    /* Replicas that the engine tells apart, by their volumes say, still share their fault. */
    const struct finding *known = report_find_affecting(doctor->report, patient->owner.ref);
    const char *alias = doctor_text(doctor, "finding of %s", patient->owner.ref);
    const char *key = known && text_equal(known->cause, doctor->rule->cause)
                          ? text_or(map_get(&doctor->memos, alias), patient->exam->key)
                          : patient->exam->key;
    map_put(&doctor->memos, alias, (void *)key);

    struct finding *finding = doctor_open(doctor, key, "%s", summary);
    finding_blame(finding, patient->owner.ref);
    finding_blame(finding, patient->record->ref);
    patient_cite_complaint(doctor, finding, patient);
    return finding;
}

void patient_cite_node(struct doctor *doctor, struct finding *finding,
                       const struct patient *patient, const struct blocked_node *node)
{
    const struct examination *exam = patient->exam;
    if (!finding->is_new)
        return;

    AUTO_VEC struct text_list lines = {0};
    blockers_describe(doctor->inquiry, exam->survey.pod, node, &lines);
    if (exam->claimed.count > 0 && devices_obstacle(doctor, exam->claimed, node->host))
        VEC_PUSH(lines,
                 doctor_text(doctor, "%s: its claims ask %" PRId64 ", free %" PRId64 " of %" PRId64,
                             exam->device, exam->device_count,
                             devices_free(doctor, exam->device, node->host),
                             devices_total(doctor, exam->device, node->host)));
    if (exam->share.resource &&
        shares_obstacle(doctor, exam->share, node->host) == OBSTACLE_GPUS_SMALL)
        VEC_PUSH(lines,
                 doctor_text(doctor,
                             "it asks %" PRId64 " MiB of a card, and the largest has %" PRId64,
                             exam->share.memory_mib, shares_card_mib(doctor, node->host)));
    FOR_EACH (line, lines)
        finding_cite(finding, "on %s: %s", node->host->name->text, *line);
}

void patient_advise_fixes(struct doctor *doctor, struct finding *finding,
                          const struct patient *patient, const struct host *host)
{
    /* The engine can prove nothing of devices that it does not judge. */
    bool is_unjudged = patient->pod->claims.count > 0 || patient->exam->share.resource;
    if (!finding->is_new || (is_unjudged && !host))
        return;
    struct fixes fixes = fixes_find(doctor->inquiry, patient->pod, host);
    FOR_EACH (fix, fixes) {
        finding_advise(finding, "%s%s It then fits on %s.",
                       fix == fixes.items ? "" : "Or: ", fix->summary, fix->node);
        FOR_EACH (command, fix->commands)
            finding_command(finding, *command);
        if (fix->caveat)
            finding_advise(finding, "%s", fix->caveat);
    }
}

const char *patient_describe_wait(struct doctor *doctor, const struct patient *patient)
{
    if (patient->excuse)
        return patient->excuse;
    if (patient->exam->fits && !patient->complaint)
        return doctor_text(doctor, "it fits, but %s has not looked at it",
                           patient->pod->scheduler_name->text);
    if (patient->complaint)
        return clue_clip(doctor->arena, patient->complaint, patient->complaint);

    SCOPED(buffer_free) struct buffer text = {0};
    const struct decision *decision = engine_decide(doctor->inquiry->engine, patient->pod, NULL);
    if (decision->placement.host)
        return "its claims cannot be met";
    message_put_decision(&text, doctor->cluster, patient->pod, decision);
    return arena_strdup(doctor->arena, text.bytes);
}
