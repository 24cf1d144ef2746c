/* The GPUs are offered under another name than the pod asks for: as MIG devices, renamed shares,
 * another vendor's, or through DRA; or the name is misspelt. */
#include "explain/blockers.h"
#include "explain/doctor/devices.h"
#include "explain/doctor/rule.h"

/* The resource that the node lacks altogether; "" if that is a share of one that it has. */
static const char *find_lacking(const struct blocked_node *node)
{
    FOR_EACH (refusal, node->refusals)
        if (refusal->reason == REASON_INSUFFICIENT && refusal->total == 0)
            return refusal->subject;
    return "";
}

static bool offers_another(struct doctor *doctor, const struct blocked_node *node)
{
    const char *lacking = find_lacking(node),
               *offered = resources_accelerator(&node->host->node->allocatable);
    if (offered && text_nearest(lacking, &offered, 1))
        return true;
    return (!*lacking || resource_is_accelerator(lacking)) &&
           (offered || devices_published(doctor, node->host));
}

static void cite_reason(struct doctor *doctor, struct finding *finding, const struct host *host)
{
    const struct record *node = records_of(doctor->records, &host->node->meta);
    const char *offers = blockers_offers(doctor->inquiry, host);
    if (text_mentions(offers, "/mig-"))
        finding_cite(finding,
                     "its cards are partitioned, and the MIG strategy %s names each profile",
                     text_or(record_label(node, "nvidia.com/mig.strategy"), "mixed"));
    else if (text_mentions(offers, ".shared"))
        finding_cite(finding, "its plugin shares cards with renameByDefault");
    else if (!*offers)
        finding_cite(finding, "%s offers its GPUs only through DRA, to pods with a resource claim",
                     node->name);
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    /* If a node that the pod may use has the resource, the name is right. */
    const struct examination *exam = patient->exam;
    const struct blocked_node *other = NULL;
    if (patient->pod->claims.count > 0)
        return NULL;
    for (size_t i = 0; i < exam->survey.nodes.count; i++) {
        const struct blocked_node *node = &exam->survey.nodes.items[i];
        if (exam->obstacles[i] & OBSTACLE_SELECTOR)
            continue;
        if (!(exam->obstacles[i] & OBSTACLE_GPUS_NONE))
            return NULL;
        if (offers_another(doctor, node) && (!other || node->distance < other->distance))
            other = node;
    }
    if (!other)
        return NULL;

    const char *lacking = text_or(find_lacking(other), "shares of a GPU");
    struct finding *finding = patient_open(
        doctor, patient,
        doctor_text(doctor, "%s asks for %s, and the GPU nodes offer them under another name.",
                    patient->owner.ref, lacking));
    patient_cite_node(doctor, finding, patient, other);
    cite_reason(doctor, finding, other->host);
    patient_advise_fixes(doctor, finding, patient, NULL);
    if (finding->fix.count == 0)
        finding_advise(finding, "Ask for what the nodes offer.");
    const char *offers = blockers_offers(doctor->inquiry, other->host);
    if (text_mentions_any(offers, WORDS("/mig-", ".shared", "px_nps")))
        finding_advise(finding, "Or set the nodes' device plugin to offer %s.", lacking);
    return finding;
}

const struct rule RULE_RESOURCE_NAME_MISMATCH = {"resource-name-mismatch", SEVERITY_WORKLOAD,
                                                 .on_pod = on_pod};
