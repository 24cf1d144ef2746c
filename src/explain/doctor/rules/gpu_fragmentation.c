/* Enough is free in all, and an empty node would hold the pod, but no one node or card has it. */
#include <inttypes.h>

#include "explain/doctor/devices.h"
#include "explain/doctor/rule.h"

/* In the unit that the pod runs short of: MiB or percent of cores for a share, else devices. */
struct measure {
    enum reason reason;
    int64_t asked;
    const char *unit;
};

static struct measure choose_measure(const struct patient *patient, const struct blocked_node *node)
{
    const struct examination *exam = patient->exam;
    FOR_EACH (refusal, node->refusals)
        if (refusal->reason == REASON_CARD_MEMORY || refusal->reason == REASON_CARD_CORES)
            return (struct measure){refusal->reason,
                                    wide_clamp((wide)refusal->asked * exam->device_count),
                                    refusal->reason == REASON_CARD_MEMORY ? "MiB of GPU memory"
                                                                          : "percent of GPU cores"};
    return (struct measure){REASON_CARD_COUNT, exam->device_count, exam->device};
}

static int64_t free_on(struct doctor *doctor, const struct patient *patient,
                       const struct host *host, enum reason reason)
{
    const struct inventory *inventory = &host->node->inventory;
    if (patient->pod->claims.count > 0)
        return devices_free(doctor, patient->exam->device, host);
    if (inventory->cards.count == 0)
        return reason == REASON_CARD_COUNT
                   ? LESSER(host_free_amount(host, patient->exam->device), INT32_MAX)
                   : 0;

    int64_t free = 0;
    FOR_EACH (card, inventory->cards) {
        struct card_load load = host->ledger.loads.items[card - inventory->cards.items];
        if (!card->healthy || load.holders >= card->slots)
            continue;
        free += reason == REASON_CARD_COUNT    ? 1000 - card_load_milli(load, card)
                : reason == REASON_CARD_MEMORY ? GREATER(card->memory_mib - load.memory_mib, 0)
                                               : GREATER(card->cores - load.cores, 0);
    }
    return reason == REASON_CARD_COUNT ? free / 1000 : free;
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct examination *exam = patient->exam;
    const struct blocked_node *closest =
        exam->fits || !exam->device
            ? NULL
            : patient_closest(patient, OBSTACLE_GPUS_BUSY, OBSTACLE_CPU_MEMORY);
    if (!closest)
        return NULL;

    struct measure measure = choose_measure(patient, closest);
    AUTO_VEC struct text_list scraps = {0};
    int64_t total = 0;
    for (size_t i = 0; i < exam->survey.nodes.count; i++) {
        const struct host *host = exam->survey.nodes.items[i].host;
        bool is_open = !(exam->obstacles[i] & ~(unsigned)(OBSTACLE_GPUS_BUSY | OBSTACLE_GPUS_SMALL |
                                                          OBSTACLE_CPU_MEMORY));
        int64_t free = is_open ? free_on(doctor, patient, host, measure.reason) : 0;
        if (free > 0)
            VEC_PUSH(scraps, doctor_text(doctor, "%" PRId64 " on %s", free, host->name->text));
        total += free;
    }
    if (total < measure.asked)
        return NULL; /* the cluster is simply full */

    struct finding *finding = patient_open(
        doctor, patient,
        doctor_text(doctor,
                    "%" PRId64 " %s are free, but no one %s has the %" PRId64 " that %s needs.",
                    total, measure.unit, measure.reason == REASON_CARD_COUNT ? "node" : "card",
                    measure.asked / (measure.reason == REASON_CARD_COUNT ? 1 : exam->device_count),
                    patient->owner.ref));
    finding_blame(finding, records_of(doctor->records, &closest->host->node->meta)->ref);
    finding_cite(finding, "free: %s", text_list_join(doctor->arena, &scraps, 6));
    patient_cite_node(doctor, finding, patient, closest);
    patient_advise_fixes(doctor, finding, patient, NULL);
    finding_advise(finding, "`berth plan --defragment` lists the fewest moves for all that wait.");
    finding_advise(finding, "A scheduler that packs GPU pods tightly keeps this rare.");
    return finding;
}

const struct rule RULE_GPU_FRAGMENTATION = {"gpu-fragmentation", SEVERITY_WORKLOAD,
                                            .on_pod = on_pod};
