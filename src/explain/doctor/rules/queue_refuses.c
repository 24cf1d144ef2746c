/* One of berth's own queues is at a limit, or none takes the pod, or the queue file is bad. */
#include "explain/doctor/rule.h"
#include "explain/waiting.h"

/* The queue file, or else the namespace whose annotations shape the pod's queue. */
static const struct object *find_source(struct doctor *doctor, const char *path)
{
    const struct queue_books *books = queue_books_read(doctor->inquiry->cluster);
    const struct queue *queue = map_get(&books->queues, text_or(path, ""));
    if (queue && queue->tenant)
        return &queue->tenant->meta;
    return books->config ? &books->config->meta : NULL;
}

static struct finding *report(struct doctor *doctor, const struct patient *patient,
                              const struct queue_refusal *refusal, const char *summary)
{
    const char *path = text_or(refusal->path, "");
    struct finding *finding =
        doctor_open(doctor, doctor_text(doctor, "queue %s %s", path, text_or(refusal->user, "")),
                    "%s", summary);
    const struct object *source = find_source(doctor, path);
    if (source)
        finding_blame(finding, records_of(doctor->records, source)->ref);
    if (refusal->rejection || refusal->asked > refusal->max)
        finding_blame(finding, patient->owner.ref);

    SCOPED(buffer_free) struct buffer text = {0};
    waiting_put_queue(&text, refusal);
    if (finding->is_new)
        finding_cite(finding, "%s: %s", patient->record->ref, text.bytes);
    return finding;
}

/* Zeroed unless a queue refuses the pod. */
static struct queue_refusal find_refusal(struct doctor *doctor, const struct patient *patient)
{
    struct engine *engine = doctor->inquiry->engine;
    enum reason objection = patient->exam->survey.objection.reason;
    bool is_suspect = objection == REASON_QUEUE_LIMIT || objection == REASON_QUEUE_REJECTED ||
                      (patient->exam->fits && patient->pod->membership->gang);
    if (!is_suspect || !engine_owns(engine_settings(engine), patient->pod))
        return (struct queue_refusal){0};
    return decision_copy(doctor->arena, engine_decide_job(engine, patient->pod, NULL, false))
        .diagnosis.queue;
}

static struct finding *on_full_queue(struct doctor *doctor, struct patient *patient)
{
    struct queue_refusal refusal = find_refusal(doctor, patient);
    if (!refusal.path || refusal.rejection)
        return NULL;

    struct finding *finding =
        report(doctor, patient, &refusal,
               doctor_text(doctor, "The queue %s is at a limit.", refusal.path));
    finding_advise(finding, "Raise the limit, ask for less, or wait for the work that holds it; "
                            "`berth queues` shows that.");
    return finding;
}

static struct finding *report_bad_file(struct doctor *doctor, const struct object *source)
{
    const char *ref = records_of(doctor->records, source)->ref;
    struct finding *finding = doctor_open(doctor, ref, "%s does not describe valid queues.", ref);
    finding_blame(finding, ref);
    finding_cite(finding, "%s", source->fault.text);
    finding_advise(finding, "Mend that. A scheduler keeps its last good queue file only until it "
                            "restarts, and then binds nothing.");
    return finding;
}

static struct finding *on_rejection(struct doctor *doctor, struct patient *patient)
{
    const struct object *blocker = patient->exam->survey.objection.blocker;
    if (blocker && (blocker->kind == KIND_NAMESPACE || KINDS[blocker->kind].only_name))
        return report_bad_file(doctor, blocker);

    struct queue_refusal refusal = find_refusal(doctor, patient);
    if (!refusal.rejection)
        return NULL;
    struct finding *finding = report(doctor, patient, &refusal, "No queue takes these pods.");
    finding_advise(finding,
                   "Name a leaf queue that the user may submit to, in the label " YUNIKORN_PREFIX
                   "queue; or add the queue, a rule or the user to the queue file.");
    return finding;
}

static void on_cluster(struct doctor *doctor)
{
    const struct queue_config *config = queue_books_read(doctor->inquiry->cluster)->config;
    if (config && config->meta.kind == KIND_OWN_QUEUES && config->meta.fault.text)
        report_bad_file(doctor, &config->meta);
}

const struct rule RULE_QUEUE_FULL = {"quota-exceeded", SEVERITY_WORKLOAD, .on_pod = on_full_queue};
const struct rule RULE_QUEUE_REJECTED = {"queue-rejected", SEVERITY_WORKLOAD,
                                         .on_pod = on_rejection, .on_cluster = on_cluster};
