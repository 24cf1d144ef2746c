#include "explain/message.h"

#include <inttypes.h>

#include "explain/waiting.h"
#include "explain/zones.h"
#include "model/feature.h"

/* clang-format off */
static const char *const NODE_REASONS[REASON_NODE_COUNT] = {
    [REASON_NOT_NAMED] = "node(s) didn't satisfy plugin(s) [NodeAffinity]",
    [REASON_NODE_UNREADABLE] = "node(s) could not be decoded",
    [REASON_RESIDENT_UNREADABLE] = "node(s) had a pod whose requests could not be decoded",
    [REASON_CORDONED] = "node(s) were unschedulable",
    [REASON_TAINT] = "node(s) had untolerated taint(s)",
    [REASON_NODE_AFFINITY] = "node(s) didn't match Pod's node affinity/selector",
    [REASON_PORTS] = "node(s) didn't have free ports for the requested pod ports",
    [REASON_AGENT_STOPPED] = "node(s) were waiting for their GPU agent to return (annotation " CLOSED_ANNOTATION ")",
    [REASON_NO_SHARES] = "node(s) offered only whole GPUs and no shares",
    [REASON_CARDS_UNKNOWN] = "node(s) had no GPU inventory to match the pod's choice of card",
    [REASON_INVENTORY_UNREADABLE] = "node(s) had a GPU inventory that could not be decoded",
    [REASON_UNDER_HAMI] = "node(s) had GPUs that only HAMi's scheduler can hand over",
    [REASON_HOLDERS_UNKNOWN] = "node(s) took no GPU shares while a pod there holds unrecorded cards",
    [REASON_CARD_UNHEALTHY] = "node(s) had unhealthy GPUs",
    [REASON_CARD_CORDONED] = "node(s) had cordoned GPUs",
    [REASON_CARD_MODEL] = "node(s) had GPUs that didn't match the requested type",
    [REASON_CARD_UUID] = "node(s) had GPUs that didn't match the requested UUIDs",
    [REASON_CARD_MIG] = "node(s) had GPUs in HAMi's MIG mode that berth cannot judge",
    [REASON_CARD_SLOTS] = "node(s) had GPUs with no free slot",
    [REASON_CARD_NUMA] = "node(s) had too few free GPUs on one NUMA node",
    [REASON_DISK_CONFLICT] = "node(s) had no available disk",
    [REASON_CLAIM_IN_USE] = "node(s) unavailable due to PersistentVolumeClaim with "
                            "ReadWriteOncePod access mode already in-use by another pod",
    [REASON_ATTACH_LIMIT] = "node(s) exceed max volume count",
    [REASON_NO_VOLUME] = "node(s) didn't find available persistent volumes to bind",
    [REASON_VOLUME_AFFINITY] = "node(s) didn't match PersistentVolume's node affinity",
    [REASON_NO_STORAGE] = "node(s) did not have enough free storage",
    [REASON_VOLUME_GONE] = "node(s) unavailable due to one or more pvc(s) bound to "
                           "non-existent pv(s)",
    [REASON_VOLUME_ZONE] = "node(s) had no available volume zone",
    [REASON_SPREAD] = "node(s) didn't match pod topology spread constraints",
    [REASON_SPREAD_LABEL] = "node(s) didn't match pod topology spread constraints "
                            "(missing required label)",
    [REASON_POD_AFFINITY] = "node(s) didn't match pod affinity rules",
    [REASON_POD_ANTI_AFFINITY] = "node(s) didn't match pod anti-affinity rules",
    [REASON_EXISTING_ANTI_AFFINITY] = "node(s) didn't satisfy existing pods anti-affinity rules",
    [REASON_ALIGN_CONTAINER] = "cannot align container",
    [REASON_ALIGN_POD] = "cannot align pod",
    [REASON_ZONES_LAG] = "cannot align pod until the NUMA topology data catches up",
    [REASON_ZONES_UNREADABLE] = "node(s) had invalid node topology data",
    [REASON_NO_DEVICES] = "cannot allocate all claims",
    [REASON_DEVICES_ELSEWHERE] = "resourceclaim not available on the node",
    [REASON_DEVICES_TOO_HARD] = "timed out trying to allocate devices",
    [REASON_DEVICES_UNSURE] = "node(s) had devices that could not be judged",
    [REASON_GANG_DOMAIN] = "node(s) were outside the gang's topology domain",
    [REASON_QUEUE_FULL] = "node(s) had cards on which the share would pass its queue's limit",
    [REASON_QUOTA] = "node(s) had room only beyond the namespace's quota",
    [REASON_QUOTA_UNKNOWN] = "node(s) had GPUs under quotas that could not be read",
};

/* These are worded as a lack of the vendor's resource of that name. */
static const char *const CARD_RESOURCES[REASON_NODE_COUNT] = {
    [REASON_CARD_COUNT] = "gpu", [REASON_CARD_MEMORY] = "gpumem", [REASON_CARD_CORES] = "gpucores"};
/* clang-format on */

void message_put_kind_state(struct buffer *out, enum kind kind, enum kind_state state)
{
    const struct kind_info *info = &KINDS[kind];
    if (state == STATE_FORBIDDEN)
        buffer_printf(out, "berth may not read %s; %s", kind_label(kind),
                      rbac_advise(info->group, info->resource, "list,watch").text);
    else if (state == STATE_OMITTED)
        buffer_printf(out, "the input has no %s; add those from `kubectl get %s -o yaml`",
                      info->resource, info->resource);
    else if (state == STATE_PARTIAL)
        buffer_printf(out, "berth may read the %s of only one namespace", info->resource);
    else if (state == STATE_ABSENT && kind_is_of_devices(kind))
        buffer_printf(
            out, "the cluster does not serve %s at %s/v1, the only version that berth allocates",
            info->resource, info->group);
    else if (state == STATE_ABSENT)
        buffer_printf(out, "the API server does not serve %s", kind_label(kind));
    else
        buffer_printf(out, "berth has not been able to read %s", info->resource);
}

void message_put_unread(struct buffer *out, const struct cluster *cluster, enum kind kind)
{
    enum feature feature = feature_of(KINDS[kind].group, KINDS[kind].resource);
    if (features_include(cluster->disabled_features, feature))
        buffer_printf(out, "berth does not read %s under --disable=%s", kind_label(kind),
                      feature_name(feature));
    else
        message_put_kind_state(out, kind, cluster->states[kind]);
}

static void put_fault(struct buffer *out, const struct object *object)
{
    buffer_printf(out, "berth cannot read %s%s%s: %s", KINDS[object->kind].name,
                  *object->name ? " " : "", *object->name ? object->key : "", object->fault.text);
}

static void put_gates(struct buffer *out, const struct pod *pod)
{
    buffer_puts(out, "waiting for scheduling gates: [");
    FOR_EACH (gate, pod->waiting->gates)
        buffer_printf(out, "%s%s", gate == pod->waiting->gates.items ? "" : " ",
                      symbol_text(*gate));
    buffer_putc(out, ']');
}

static void put_objection(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                          const struct refusal *objection)
{
    const char *subject = objection->subject;
    switch (objection->reason) {
    case REASON_TERMS_CONFLICT:
        buffer_puts(out, "pod affinity terms conflict");
        break;
    case REASON_CLAIM_MISSING:
        buffer_printf(out, "persistentvolumeclaim \"%s\" not found", subject);
        break;
    case REASON_CLAIM_NOT_MADE:
        buffer_printf(out,
                      "waiting for ephemeral volume controller to create the "
                      "persistentvolumeclaim \"%s\"",
                      subject);
        break;
    case REASON_CLAIM_NOT_OWNED:
        buffer_printf(out, "PVC %s was not created for pod %s (pod is not owner)",
                      objection->blocker->key, pod->meta.key);
        break;
    case REASON_CLAIM_LOST:
        buffer_printf(
            out, "persistentvolumeclaim \"%s\" bound to non-existent persistentvolume \"%s\"",
            subject, symbol_text(((const struct claim *)objection->blocker)->volume_name));
        break;
    case REASON_CLAIM_DELETING:
        buffer_printf(out, "persistentvolumeclaim \"%s\" is being deleted", subject);
        break;
    case REASON_CLAIM_UNBOUND:
        buffer_puts(out, "pod has unbound immediate PersistentVolumeClaims");
        break;
    case REASON_VOLUME_MISSING:
        buffer_printf(out, "persistentvolume \"%s\" not found", subject);
        break;
    case REASON_DEVICE_CLAIM:
        buffer_puts(out, subject);
        break;
    case REASON_SELECTOR:
        buffer_printf(out, "berth cannot evaluate a selector of %s", subject);
        break;
    case REASON_NO_NODES:
        buffer_puts(out, "no nodes available to schedule pods");
        break;
    case REASON_GATED:
        put_gates(out, pod);
        break;
    case REASON_QUEUE_REJECTED:
        buffer_puts(out, "no queue takes the pod");
        break;
    case REASON_QUEUE_LIMIT:
        buffer_puts(out, "its queue is at a limit");
        break;
    case REASON_GROUP_MISSING:
        buffer_printf(out, "waiting for the PodGroup %s to be created", subject);
        break;
    case REASON_FLAWED:
        put_fault(out, objection->blocker);
        break;
    case REASON_UNSUPPORTED:
    case REASON_DEVICES_UNSUPPORTED:
        buffer_printf(out,
                      "the pod uses %s, which is not supported yet; it waits, so that the "
                      "constraint is not ignored",
                      subject);
        break;
    case REASON_COUNT_IMPLIED:
        buffer_printf(out,
                      "a container asks for a GPU share but not for %s, so the kubelet would "
                      "give it no GPU; add \"%s: 1\" to its limits",
                      subject, subject);
        break;
    case REASON_KIND_UNREAD:
        message_put_unread(out, cluster, objection->kind);
        break;
    default:
        abort(); /* a node's reason */
    }
}

static void put_quota(struct buffer *out, const struct cluster *cluster,
                      const struct refusal *refusal)
{
    if (refusal->reason == REASON_QUOTA) {
        buffer_printf(out,
                      "ResourceQuota %s has too little %s (asked %" PRId64 ", used %" PRId64
                      ", hard %" PRId64 ")",
                      refusal->blocker->key, refusal->subject, refusal->asked,
                      refusal->total - refusal->free, refusal->total);
    } else if (refusal->blocker) {
        put_fault(out, refusal->blocker);
    } else {
        message_put_unread(out, cluster, KIND_QUOTA);
    }
}

static const char *lack_of(struct arena *arena, const char *prefix, const char *resource)
{
    return text_equal(resource, "pods")
               ? "Too many pods"
               : arena_printf(arena, "Insufficient %s%s", prefix, resource);
}

/* The words that some nodes are counted under. */
struct heading {
    const char *text;
    uint32_t nodes;
};

struct headings {
    struct heading *items;
    size_t count, capacity;
};

static void count_nodes(struct headings *headings, const char *text, uint32_t nodes)
{
    FOR_EACH (heading, *headings) {
        if (text_equal(heading->text, text)) {
            heading->nodes += nodes;
            return;
        }
    }
    VEC_PUSH(*headings, (struct heading){text, nodes});
}

/* Sorted as text, as kube-scheduler does: "10 ..." comes before "2 ...". */
static void put_counts(struct buffer *out, const struct pod *pod, const struct diagnosis *diagnosis)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_VEC struct headings headings = {0};
    for (size_t i = 0; i < RESOURCE_MAX_PER_POD; i++)
        if (diagnosis->lacking[i] > 0)
            count_nodes(&headings, lack_of(&arena, "", resources_name(&pod->shape->resources, i)),
                        diagnosis->lacking[i]);

    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        for (enum reason reason = 0; reason < REASON_NODE_COUNT; reason++) {
            uint32_t nodes = diagnosis->by_reason[vendor][reason];
            if (nodes > 0 && CARD_RESOURCES[reason])
                count_nodes(&headings,
                            lack_of(&arena, VENDORS[vendor].prefix, CARD_RESOURCES[reason]), nodes);
            else if (nodes > 0 && NODE_REASONS[reason])
                count_nodes(&headings, NODE_REASONS[reason], nodes);
        }
    }

    AUTO_VEC VEC(const char *) lines = {0};
    FOR_EACH (heading, headings)
        VEC_PUSH(lines, arena_printf(&arena, "%u %s", heading->nodes, heading->text));
    SORT(lines, text_compare_indirect);
    FOR_EACH (line, lines)
        buffer_printf(out, "%s%s", line == lines.items ? "" : ", ", *line);
}

static void put_victims(struct buffer *out, const struct preemption *preemption)
{
    enum {
        MOST_NAMED = 5
    };
    size_t named = LESSER(preemption->victims.count, MOST_NAMED);
    buffer_printf(out, "fits on %s without ", preemption->placement.host->name->text);
    for (size_t i = 0; i < named; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", preemption->victims.items[i].pod->meta.key);
    if (named < preemption->victims.count)
        buffer_printf(out, " and %zu more", preemption->victims.count - named);
    if (preemption->evictions == 0)
        buffer_puts(out, " (terminating)");
    if (preemption->budgets_broken > 0)
        buffer_puts(out, ", against a PodDisruptionBudget");
}

static void put_preemption(struct buffer *out, const struct cluster *cluster,
                           const struct preemption *preemption)
{
    if (preemption->outcome == PREEMPTION_NOT_TRIED)
        return;

    buffer_puts(out, " preemption: ");
    if (preemption->outcome == PREEMPTION_FORBIDDEN)
        buffer_puts(out, "not eligible due to preemptionPolicy=Never");
    else if (preemption->outcome == PREEMPTION_BLIND)
        message_put_unread(out, cluster, KIND_BUDGET);
    else if (preemption->was_given_up)
        buffer_puts(out, "the search for victims took too long, and was given up");
    else if (preemption->outcome == PREEMPTION_USELESS)
        buffer_puts(out, "no eviction that berth may make would help");
    else
        put_victims(out, preemption);
    buffer_putc(out, '.');
}

static void put_nodes(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                      const struct diagnosis *diagnosis)
{
    buffer_printf(out, "0/%u nodes are available: ", diagnosis->nodes);
    if (diagnosis->objection.reason)
        put_objection(out, cluster, pod, &diagnosis->objection);
    else
        put_counts(out, pod, diagnosis);
    buffer_putc(out, '.');

    if (diagnosis->device_doubt)
        buffer_printf(out, " devices: %s.", diagnosis->device_doubt);
    if (diagnosis->quota.reason) {
        buffer_puts(out, " quota: ");
        put_quota(out, cluster, &diagnosis->quota);
        buffer_puts(out, text_ends_with(out->bytes, "?") ? "" : ".");
    }
    if (diagnosis->reservation) {
        buffer_puts(out, " reservation: ");
        waiting_put_reservation(out, diagnosis->reservation);
        buffer_putc(out, '.');
    }
}

void message_put_decision(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                          const struct decision *decision)
{
    const struct diagnosis *diagnosis = &decision->diagnosis;
    enum reason objection = diagnosis->objection.reason;
    pod = diagnosis->pod ? diagnosis->pod : pod;

    if (diagnosis->gang.name) {
        waiting_put_gang(out, diagnosis);
        buffer_puts(out, objection == REASON_GANG_INCOMPLETE ? "." : ": ");
    }
    if (objection == REASON_QUEUE_LIMIT || objection == REASON_QUEUE_REJECTED) {
        waiting_put_queue(out, &diagnosis->queue);
        buffer_putc(out, '.');
    } else if (objection < REASON_NO_NODES) {
        put_nodes(out, cluster, pod, diagnosis);
    } else if (objection != REASON_GANG_INCOMPLETE) {
        put_objection(out, cluster, pod, &diagnosis->objection);
        return;
    }

    if (!objection && diagnosis->queue.path) {
        buffer_puts(out, " quota: ");
        waiting_put_queue(out, &diagnosis->queue);
        buffer_putc(out, '.');
    }
    if (diagnosis->place && diagnosis->queue_path) {
        buffer_putc(out, ' ');
        waiting_put_place(out, diagnosis);
        buffer_putc(out, '.');
    }
    put_preemption(out, cluster, &decision->preemption);
}

void message_put_amount(struct buffer *out, const char *resource, int64_t amount)
{
    static const char *const suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    bool is_cpu = text_equal(resource, "cpu");
    bool is_bytes = text_equal(resource, "memory") || text_equal(resource, "ephemeral-storage") ||
                    text_starts_with(resource, "hugepages-");
    if (is_cpu) {
        buffer_printf(out, "%" PRId64 "%s", amount % 1000 ? amount : amount / 1000,
                      amount % 1000 ? "m" : "");
        return;
    }

    size_t power = 0;
    for (; is_bytes && amount > 0 && (amount % 1024 == 0 || amount >= 1 << 20); power++)
        amount /= 1024;
    buffer_printf(out, "%" PRId64 "%s", amount, suffixes[power]);
}

static void put_shortfall(struct buffer *out, const struct refusal *refusal)
{
    buffer_printf(out, "Insufficient %s (asked ", refusal->subject);
    message_put_amount(out, refusal->subject, refusal->asked);
    buffer_puts(out, ", free ");
    message_put_amount(out, refusal->subject, refusal->free);
    buffer_puts(out, " of ");
    message_put_amount(out, refusal->subject, refusal->total);
    buffer_putc(out, ')');
}

static void put_card_shortfall(struct buffer *out, const struct refusal *refusal)
{
    const char *unit = refusal->reason == REASON_CARD_MEMORY ? " MiB" : "%";
    buffer_printf(out, "Insufficient %s (container %s asks for %" PRId64,
                  CARD_RESOURCES[refusal->reason], refusal->subject, refusal->asked);
    if (refusal->reason == REASON_CARD_COUNT)
        buffer_printf(out, " card%s; %" PRId64 " of %" PRId64 " free)", plural(refusal->asked),
                      refusal->free, refusal->total);
    else
        buffer_printf(out, "%s; the closest card has %" PRId64 "%s of %" PRId64 "%s free)", unit,
                      refusal->free, unit, refusal->total, unit);
}

void message_put_refusal(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                         const struct refusal *refusal)
{
    enum reason reason = refusal->reason;
    if (reason >= REASON_NODE_COUNT) {
        put_objection(out, cluster, pod, refusal);
    } else if (reason == REASON_INSUFFICIENT) {
        put_shortfall(out, refusal);
    } else if (reason == REASON_QUOTA || reason == REASON_QUOTA_UNKNOWN) {
        put_quota(out, cluster, refusal);
    } else if (reason == REASON_ALIGN_CONTAINER || reason == REASON_ALIGN_POD) {
        zones_put_misfit(out, refusal);
    } else if (reason == REASON_ZONES_UNREADABLE) {
        put_fault(out, refusal->blocker);
    } else if (CARD_RESOURCES[reason]) {
        put_card_shortfall(out, refusal);
    } else {
        buffer_puts(out, NODE_REASONS[reason]);
        if (refusal->subject || refusal->blocker)
            buffer_printf(out, " (%s)",
                          refusal->blocker ? refusal->blocker->key : refusal->subject);
    }
}

void message_put_refusals(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                          const struct refusals *refusals)
{
    FOR_EACH (refusal, *refusals) {
        buffer_puts(out, refusal == refusals->items ? "" : "; ");
        message_put_refusal(out, cluster, pod, refusal);
    }
}
