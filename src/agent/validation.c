/* The checks of every stage, and the node's condition that follows from them. */
#include <inttypes.h>

#include "agent/state.h"
#include "model/quantity.h"
#include "net/clock.h"

static void add(struct supply *supply, enum stage stage, enum check_status status, const char *fix,
                const char *format, ...) PRINTF_LIKE(5);

static void add(struct supply *supply, enum stage stage, enum check_status status, const char *fix,
                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(
        supply->checks,
        (struct check){stage, status, arena_vprintf(&supply->agent->pass, format, arguments), fix});
    va_end(arguments);
}

/* Beside another vendor's cards that work, a display adapter with no driver is no failure. */
static bool is_bystander(const struct supply *supply, const struct gpu_set *set)
{
    FOR_EACH_SUPPLY (other, supply->agent)
        if (offers_have_driver(other))
            return set->may_be_for_display && supply->stock.cards.count == 0;
    return false;
}

static void check_driver(struct supply *supply)
{
    const struct gpu_set *set = hardware_set(supply->hardware);
    if (hardware_is_stuck(supply->hardware)) {
        add(supply, STAGE_LIBRARY, CHECK_FAILED, "See dmesg; the node may need a reboot.",
            "a call to the driver does not return");
    } else if (supply->release && (!set || set->checks.count > 0)) {
        add(supply, STAGE_LIBRARY, CHECK_FAILED,
            "The GPUs come back by themselves once that is over.",
            "the agent %s the driver, because %s",
            hardware_is_closed(supply->hardware) ? "has let go of" : "is letting go of",
            supply->release);
    } else if (!set || (supply->is_let_go && set->checks.count > 0)) {
        add(supply, STAGE_LIBRARY, CHECK_PENDING, NULL, "the cards are being looked for");
    } else {
        /* The set may be replaced before the next pass. */
        enum check_status worst = is_bystander(supply, set) ? CHECK_WARNING : CHECK_FAILED;
        FOR_EACH (check, set->checks)
            add(supply, check->stage, LESSER(check->status, worst),
                check->fix ? arena_strdup(&supply->agent->pass, check->fix) : NULL, "%s",
                check->message);
    }
}

static void check_registration(struct supply *supply, const char *resource)
{
    const struct plugin *plugin = offers_find_plugin(supply, resource);
    if (plugin && plugin_is_registered(plugin))
        add(supply, STAGE_REGISTRATION, CHECK_PASSED, NULL, "%s is registered", resource);
    else
        add(supply, STAGE_REGISTRATION, CHECK_PENDING,
            "See that the kubelet runs, and that the agent has the host's root.",
            "%s is not registered: %s", resource,
            text_or(plugin ? plugin_failure(plugin) : NULL, "the kubelet has not answered"));
}

static int64_t count_healthy(struct supply *supply, const char *resource)
{
    int64_t count = 0;
    FOR_EACH (card, supply->stock.cards)
        FOR_EACH (device, card->devices)
            count +=
                text_equal(device->resource, resource) &&
                !health_withdrawal(card->health, &supply->agent->pass) &&
                !handover_find_unseen_holder(&supply->agent->handover, device->id, device->uuid);
    return count * handover_slots(supply, resource);
}

static void check_allocatable(struct supply *supply, const char *resource)
{
    const struct tree *said =
        tree_get(tree_at(publisher_node(supply->agent->publisher), "status.allocatable"), resource);
    wide milli = 0;
    int64_t healthy = count_healthy(supply, resource);
    int64_t allocatable =
        said && said->text && quantity_parse(said->text, &milli) ? quantity_units(milli) : 0;

    /* The kubelet takes some seconds to tell of a change, and news of a fault should not wait. */
    if (allocatable >= healthy)
        add(supply, STAGE_ALLOCATABLE, CHECK_PASSED, NULL, "%" PRId64 " %s", healthy, resource);
    else
        add(supply, STAGE_ALLOCATABLE, CHECK_PENDING, "See the kubelet's log.",
            "the node has %" PRId64 " %s allocatable, of %" PRId64 " offered", allocatable,
            resource, healthy);
}

/* With no agent's own state to go by, the kubelet's list stands for the last two stages. */
static void check_from_outside(struct supply *supply, const char *resource)
{
    struct agent *agent = supply->agent;
    int64_t listed = (int64_t)lister_count(&agent->lister, resource),
            healthy = count_healthy(supply, resource);
    if (!sysroot_has((struct sysroot){"", &agent->pass}, "%s/kubelet.sock",
                     agent->plugin_directory)) {
        add(supply, STAGE_REGISTRATION, CHECK_SKIPPED, NULL, "there is no kubelet under %s",
            agent->options->kubelet_directory);
    } else if (!supply->rival.title) {
        add(supply, STAGE_REGISTRATION, CHECK_FAILED,
            "Run berth agent on this node; if it runs, see its log.", "no plugin serves %s",
            resource);
    } else {
        add(supply, STAGE_REGISTRATION, CHECK_PASSED, NULL, "the cards are offered by %s",
            supply->rival.title);
        bool is_ours =
            text_mentions(supply->rival.title, plugin_socket_name(&agent->pass, resource));
        add(supply, STAGE_ALLOCATABLE,
            !is_ours            ? CHECK_SKIPPED
            : listed >= healthy ? CHECK_PASSED
                                : CHECK_FAILED,
            is_ours && listed < healthy ? "The node's condition " AGENT_CONDITION " says why."
                                        : NULL,
            "the kubelet has %" PRId64 " %s", listed, resource);
    }
}

static void check_cards(struct supply *supply)
{
    struct arena *arena = &supply->agent->pass;
    size_t offered = 0;
    FOR_EACH (card, supply->stock.cards)
        offered += card->devices.count > 0 && !health_withdrawal(card->health, arena);
    if (offered == 0)
        add(supply, STAGE_ALLOCATABLE, CHECK_FAILED, NULL, "no card can be offered");

    FOR_EACH (card, supply->stock.cards) {
        const char *why = health_withdrawal(card->health, arena);
        const char *fix =
            card->health->quarantine
                ? arena_printf(
                      arena,
                      "A reset needs the annotation " RELEASE_ANNOTATION "=true meanwhile. "
                      "Once it is reset or repaired: kubectl annotate node %s " CLEAR_ANNOTATION
                      "=%s",
                      supply->agent->options->node_name, card->card.uuid)
            : card->health->fault ? "It returns once it probes well."
                                  : NULL;
        if (why)
            add(supply, STAGE_ALLOCATABLE, CHECK_WARNING, fix, "%s is withdrawn: %s",
                stock_title(card, arena), why);
    }
}

static void check_surroundings(struct supply *supply)
{
    struct agent *agent = supply->agent;
    if (*agent->health_failure.message)
        add(supply, STAGE_ALLOCATABLE, CHECK_WARNING,
            "Until that is mended, a quarantine does not outlast the agent.", "%s",
            agent->health_failure.message);
    FOR_EACH (name, agent->unknown_cards)
        add(supply, STAGE_ALLOCATABLE, CHECK_WARNING, "Name a card by its UUID, index or bus ID.",
            "an annotation names the card %.80s, and there is none such", *name);
    if (agent->publisher && agent->lister.is_settled && !agent->lister.has_answered &&
        agent_has_passed(agent, agent->started_ms + agent->options->patience_ms))
        add(supply, STAGE_ALLOCATABLE, CHECK_WARNING,
            "Give the kubelet's root directory as --kubelet-dir.",
            "nothing answers under %s/pod-resources, so other plugins and DRA drivers may go "
            "unseen",
            agent->options->kubelet_directory);
    FOR_EACH (check, agent->handover.checks)
        if (supply->plugins.count > 0)
            VEC_PUSH(supply->checks, *check);
}

void validation_update(struct supply *supply)
{
    struct agent *agent = supply->agent;
    supply->checks.count = 0;
    check_driver(supply);
    if (!offers_have_driver(supply) || !agent_has_role(agent, AGENT_DEVICE_PLUGIN))
        return;
    if (supply->rival.title && agent->publisher) {
        add(supply, STAGE_REGISTRATION, CHECK_WARNING,
            "Remove that, and berth takes over by itself.", "berth stands aside for %s",
            supply->rival.title);
        return;
    }

    bool is_off_cluster = !agent->publisher && !agent->runtime.socket;
    if (is_off_cluster)
        add(supply, STAGE_RUNTIME, CHECK_SKIPPED, NULL, "%s", agent->runtime.failure.message);
    else
        VEC_PUSH(supply->checks, supply->runtime_check);
    if (!checks_allow(&supply->checks))
        return;

    AUTO_VEC struct text_list resources = {0};
    stock_list_resources(&supply->stock, &resources);
    FOR_EACH (resource, resources)
        (agent->publisher ? check_registration : check_from_outside)(supply, *resource);
    FOR_EACH (resource, resources)
        if (agent->publisher)
            check_allocatable(supply, *resource);
    check_cards(supply);
    check_surroundings(supply);
}

static void put_check(struct buffer *out, const struct supply *supply, const struct check *check)
{
    buffer_printf(out, "%s%s: %s.%s%s", out->length ? " " : "", supply->backend->title,
                  check->message, check->fix ? " " : "", text_or(check->fix, ""));
}

/* A node with no card is told so only if it was expected to have some. */
static struct node_condition conclude_without_cards(struct agent *agent)
{
    const struct tree *node = publisher_node(agent->publisher);
    if (!node_agent_condition(node) &&
        !tree_find(tree_at(node, "spec.taints"), "key", agent->options->startup_taint))
        return (struct node_condition){0};
    return (struct node_condition){
        false, STAGES[STAGE_PCI_DEVICE].reason,
        arena_printf(&agent->pass,
                     "No %s GPU is on the PCI bus. See lspci on the node, "
                     "and that the agent has the host's /sys.",
                     vendor_list_brands(&agent->pass))};
}

struct node_condition validation_conclude(struct agent *agent)
{
    const struct supply *owner = NULL;
    const struct check *worst = NULL;
    bool stands_aside = false;
    FOR_EACH_SUPPLY (supply, agent) {
        const struct check *own = checks_worst(&supply->checks);
        stands_aside |= supply->rival.title != NULL;
        if (own && (!worst || own->status > worst->status))
            owner = supply, worst = own;
    }

    /* What is only under way gets some time before it counts as failed. */
    bool is_pending = worst && worst->status == CHECK_PENDING;
    int64_t now_ms = clock_steady_ms();
    agent->pending_since_ms = !is_pending               ? 0
                              : agent->pending_since_ms ? agent->pending_since_ms
                                                        : now_ms;
    if (is_pending &&
        now_ms - agent->pending_since_ms < GREATER(agent->options->patience_ms, KUBELET_LAG_MS))
        return (struct node_condition){0};
    if (!worst)
        return conclude_without_cards(agent);

    SCOPED(buffer_free) struct buffer message = {0};
    bool holds = worst->status < CHECK_PENDING;
    if (!holds)
        put_check(&message, owner, worst);

    /* A driver that fails is tried more often than modprobe, whose warning would come and go. */
    FOR_EACH_SUPPLY (supply, agent)
        FOR_EACH (check, supply->checks)
            if (check->status == CHECK_WARNING ? holds || check->stage > STAGE_LIBRARY
                                               : holds && check->stage == STAGE_ALLOCATABLE)
                put_check(&message, supply, check);
    const char *reason = !holds                           ? STAGES[worst->stage].reason
                         : stands_aside                   ? "OfferedByAnother"
                         : worst->status == CHECK_WARNING ? "OfferedWithWarnings"
                                                          : "Offered";
    return (struct node_condition){holds, reason,
                                   arena_strdup(&agent->pass, buffer_text(&message))};
}
