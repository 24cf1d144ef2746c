/* A DeviceClass, ResourceClaim or ResourceClaimTemplate that the pod depends on does not exist. */
#include "explain/doctor/devices.h"
#include "explain/doctor/rule.h"

/* Files may have left a kind out, so there it takes the scheduler's word too. */
static bool is_missing(const struct doctor *doctor, const struct patient *patient, enum kind kind,
                       const char *name)
{
    const char *ns = KINDS[kind].namespaced ? patient->record->ns : NULL;
    bool is_said = text_mentions_any(patient->complaint,
                                     WORDS("not exist", "not found", "not find", "not created"));
    return name && !records_find(doctor->records, kind, ns, name) &&
           (doctor_sees_all(doctor, kind, ns) ||
            (is_said &&
             (devices_kind_is_known(doctor, kind, ns) || text_mentions(patient->complaint, name))));
}

static struct finding *report(struct doctor *doctor, const struct patient *patient, enum kind kind,
                              const char *name)
{
    const char *ref = ref_make(doctor->arena, KINDS[kind].name, patient->record->ns, name);
    struct finding *finding = doctor_open(doctor, ref, "%s does not exist.", ref);
    finding_blame(finding, ref);
    patient_cite_complaint(doctor, finding, patient);

    AUTO_VEC struct text_list names = {0};
    FOR_EACH (record, doctor->records->of[kind]) {
        if (!KINDS[kind].namespaced || text_equal((*record)->ns, patient->record->ns))
            VEC_PUSH(names, (*record)->name);
        else if (text_equal((*record)->name, name))
            finding_cite(finding, "there is %s, but a pod can use only its own namespace's",
                         (*record)->ref);
    }
    finding_cite(finding, "the %s that the pod could use: %s", KINDS[kind].resource,
                 text_or(text_list_join(doctor->arena, &names, 5), "none"));
    const char *meant = text_nearest(name, names.items, names.count);
    if (meant)
        finding_advise(finding, "Did you mean %s?", meant);
    finding_advise(finding, kind == KIND_DEVICE_CLASS
                                ? "Install the DRA driver that makes this class, with its GPU "
                                  "resources turned on; or name a class that exists."
                                : "Create it in the pod's namespace, or name one that exists.");
    return finding;
}

static struct finding *check_classes(struct doctor *doctor, const struct patient *patient,
                                     const struct record *source, const char *path)
{
    TREE_FOR_EACH (request, record_at(source, path)) {
        const char *name = devices_class_name(request);
        if (!is_missing(doctor, patient, KIND_DEVICE_CLASS, name))
            continue;
        struct finding *finding = report(doctor, patient, KIND_DEVICE_CLASS, name);
        finding_blame(finding, source->ref);
        finding_cite(finding, "%s asks for it", source->ref);
        return finding;
    }
    return NULL;
}

static struct finding *check_entry(struct doctor *doctor, const struct patient *patient,
                                   const struct tree *entry)
{
    const char *ns = patient->record->ns, *claim = devices_claim_name(patient->record, entry);
    const char *template = claim ? NULL : tree_text_at(entry, "resourceClaimTemplateName");
    if (is_missing(doctor, patient, KIND_DEVICE_CLAIM, claim))
        return report(doctor, patient, KIND_DEVICE_CLAIM, claim);
    if (is_missing(doctor, patient, KIND_DEVICE_TEMPLATE, template))
        return report(doctor, patient, KIND_DEVICE_TEMPLATE, template);
    return claim ? check_classes(doctor, patient,
                                 records_find(doctor->records, KIND_DEVICE_CLAIM, ns, claim),
                                 "spec.devices.requests")
                 : check_classes(doctor, patient,
                                 records_find(doctor->records, KIND_DEVICE_TEMPLATE, ns, template),
                                 "spec.spec.devices.requests");
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    TREE_FOR_EACH (entry, record_at(patient->record, "spec.resourceClaims")) {
        struct finding *finding = check_entry(doctor, patient, entry);
        if (finding) {
            finding_blame(finding, patient->owner.ref);
            return finding;
        }
    }
    return NULL;
}

const struct rule RULE_DRA_OBJECT_MISSING = {"dra-object-missing", SEVERITY_WORKLOAD,
                                             .on_pod = on_pod};
