/* The device plugin runs, and offers fewer GPUs than the node has. */
#include <inttypes.h>

#include "explain/doctor/queues.h"
#include "explain/doctor/rule.h"

#define LOST "a card no longer answers"
#define RESEAT "Power-cycle the node; if the card stays lost, reseat or replace it."

/* clang-format off */
static const struct symptom LOSSES[] = {
    {"fallen off the bus", LOST, RESEAT}, {"GPU is lost", LOST, RESEAT},
    {"Unable to determine the device handle", LOST, RESEAT}, {0}};
static const struct symptom WITHDRAWALS[] = {
    {.words = "Xid"}, {.words = "fallen off the bus"}, {.words = "uncorrectable"},
    {.words = "unhealthy"}, {0}};
/* clang-format on */

/* Each of these sets the node's `resource` and `missing`, and returns the evidence, or NULL. */

static const char *check_capacity(struct doctor *doctor, struct gpu_node *node)
{
    const struct part *plugin = stack_part(node, ROLE_PLUGIN);
    TREE_FOR_EACH (entry, record_at(node->record, "status.capacity")) {
        if (!entry->key || !resource_is_accelerator(entry->key))
            continue;
        int64_t capacity = queues_amount(entry, entry->key);
        int64_t offered = resources_named(&node->host->node->allocatable, entry->key);

        /* The kubelet withdraws all of a name whose plugin has gone, or has renamed it. */
        bool is_orphaned =
            offered == 0 && (node->offers || node->starting || (plugin && !plugin->pod->ready));
        if (capacity <= offered || is_orphaned)
            continue;
        node->resource = entry->key;
        node->missing = capacity - offered;
        return doctor_text(doctor,
                           "%s has a capacity of %" PRId64 " %s, and %" PRId64 " allocatable",
                           node->record->ref, capacity, entry->key, offered);
    }
    return NULL;
}

static const char *check_inventory(struct doctor *doctor, struct gpu_node *node)
{
    const struct card *first = NULL;
    FOR_EACH (card, node->host->node->inventory.cards) {
        node->missing += !card->healthy;
        first = first || card->healthy ? first : card;
    }
    if (!first)
        return NULL;
    node->resource = VENDORS[first->vendor].count;
    return doctor_text(doctor, "%s lists card %d (%s) as unhealthy", node->record->ref,
                       first->index, symbol_text(first->uuid));
}

/* A plugin that starts after a card is lost never counts it. */
static const char *check_count_label(struct doctor *doctor, struct gpu_node *node)
{
    const char *resource = VENDORS[VENDOR_NVIDIA].count,
               *text = record_label(node->record, "nvidia.com/gpu.count");
    int64_t counted, offered = resources_named(&node->host->node->allocatable, resource);
    bool is_partitioned =
        !words_contain(WORDS("", "all-disabled"),
                       text_or(record_label(node->record, "nvidia.com/mig.config"), "")) ||
        node->host->node->allocatable.others.count > 0;
    if (!text || !text_to_int(text, &counted) || offered == 0 || offered >= counted ||
        is_partitioned || node->starting)
        return NULL;
    node->resource = resource;
    node->missing = counted - offered;
    return doctor_text(doctor, "%s is labelled with %" PRId64 " GPUs, and offers %" PRId64,
                       node->record->ref, counted, offered);
}

static bool is_run_by_agent(const struct gpu_node *node)
{
    const struct inventory *inventory = &node->host->node->inventory;
    FOR_EACH (card, inventory->cards)
        if (!card->healthy && inventory->modes[card->vendor] == GPUS_BY_CARD)
            return true;
    return false;
}

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    const char *evidence = check_capacity(doctor, node);
    evidence = evidence ? evidence : check_inventory(doctor, node);
    evidence = evidence ? evidence : check_count_label(doctor, node);
    struct clue clue;
    if (!evidence)
        return !node->starting && stack_find_clue(doctor, node, LOSSES, &clue)
                   ? stack_report_clue(doctor, node, &clue, "A GPU has failed")
                   : NULL;

    const struct part *plugin = stack_part(node, ROLE_PLUGIN);
    struct finding *finding = doctor_open(doctor, node->record->ref,
                                          "The device plugin on %s has withdrawn some of its %s.",
                                          node->record->name, node->resource);
    finding_blame(finding, node->record->ref);
    finding_blame(finding, plugin ? plugin->record->ref : NULL);
    finding_cite(finding, "%s", evidence);
    const char *verdict = tree_text_at(record_condition(node->record, AGENT_CONDITION), "message");
    if (text_mentions(verdict, "is withdrawn")) {
        finding_advise(finding, "berth's agent says: %s", verdict);
        return finding;
    }
    if (plugin && clue_find(doctor, plugin->record, WITHDRAWALS, &clue))
        finding_cite(finding, "%s: %s", clue.source, clue.line);
    FOR_EACH (label, node->host->node->meta.labels)
        if (symbol_is(label->value, "unhealthy"))
            finding_cite(finding, "it has the label %s=unhealthy", symbol_text(label->key));

    finding_advise(finding, "Check the card on the node (dmesg, and the vendor's smi), and reset "
                            "or replace it.");
    if (is_run_by_agent(node)) {
        finding_advise(finding, "berth's agent offers it again once it probes well, unless it is "
                                "in quarantine: then annotate the node with "
                                "berth.dev/clear-quarantine=UUID.");
        return finding;
    }
    finding_advise(finding, "Then restart the plugin, which does not look again by itself.");
    if (plugin)
        finding_command(finding, kubectl_on(doctor->inquiry, "delete", plugin->record->ref));
    return finding;
}

const struct rule RULE_DEVICE_UNHEALTHY = {"device-unhealthy", SEVERITY_NODE, .on_node = on_node,
                                           .on_pod = stack_find_cause};
