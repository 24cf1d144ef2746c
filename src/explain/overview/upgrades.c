#include "explain/overview/upgrades.h"

#include "explain/doctor/component.h"
#include "explain/overview/lots.h"
#include "model/manifest.h"

#define PROGRESSING "progressing"
#define STALLED "stalled"
#define PAUSED "paused"
#define AWAITING_DELETION "awaiting deletion"

static bool asks_for_cards(const struct tree *spec)
{
    for (const char *const *key = WORDS("containers", "initContainers"); *key; key++)
        TREE_FOR_EACH (container, tree_get(spec, *key))
            TREE_FOR_EACH (amounts, tree_get(container, "resources"))
                TREE_FOR_EACH (amount, amounts)
                    if (amount->key && resource_counts_cards(amount->key) &&
                        !text_equal(amount->text, "0"))
                        return true;
    return tree_count(tree_get(spec, "resourceClaims")) > 0;
}

/* A GPUFleet speaks for its own DaemonSets. */
static bool concerns_cards(const struct record *record, const struct tree *tree)
{
    const struct tree *template = tree_at(tree, "spec.template");
    if (asks_for_cards(tree_get(template, "spec")))
        return true;
    return record->kind == KIND_DAEMON_SET &&
           !text_starts_with(text_or(record->owner, ""), GPU_FLEET_KIND "/") &&
           purpose_of(template, record->name).role > ROLE_DISCOVERY;
}

static void measure_deployment(const struct tree *tree, struct upgrade *upgrade)
{
    const struct tree *progress = condition_of(tree, "Progressing");
    const struct tree *failure = condition_of(tree, "ReplicaFailure");
    upgrade->desired = tree_int_at(tree, "spec.replicas", 1);
    upgrade->updated = tree_int_at(tree, "status.updatedReplicas", 0);
    upgrade->ready = tree_int_at(tree, "status.readyReplicas", 0);

    /* One that has finished and then loses a pod is not rolling out. */
    bool is_replacing = tree_int_at(tree, "status.replicas", 0) > upgrade->updated;
    bool is_starting = !tree_is_at(progress, "reason", "NewReplicaSetAvailable") &&
                       LESSER(upgrade->updated, upgrade->ready) < upgrade->desired;
    if (!is_replacing && !is_starting)
        return;

    const struct tree *trouble = tree_true_at(failure, "status") ? failure
                                 : tree_is_at(progress, "reason", "ProgressDeadlineExceeded")
                                     ? progress
                                     : NULL;
    upgrade->state = tree_true_at(tree, "spec.paused") ? PAUSED : trouble ? STALLED : PROGRESSING;
    upgrade->message = tree_text_at(trouble, "message");
}

static bool is_on_delete(const struct tree *tree)
{
    return tree_is_at(tree, "spec.updateStrategy.type", "OnDelete");
}

static void measure_daemon_set(const struct tree *tree, struct upgrade *upgrade)
{
    upgrade->desired = tree_int_at(tree, "status.desiredNumberScheduled", 0);
    upgrade->updated = tree_int_at(tree, "status.updatedNumberScheduled", 0);
    upgrade->ready = tree_int_at(tree, "status.numberReady", 0);
    if (upgrade->updated < upgrade->desired)
        upgrade->state = is_on_delete(tree) ? AWAITING_DELETION : PROGRESSING;
}

static void measure_stateful_set(const struct tree *tree, struct upgrade *upgrade)
{
    upgrade->desired = GREATER(tree_int_at(tree, "spec.replicas", 1), 0);
    upgrade->updated = tree_int_at(tree, "status.updatedReplicas", 0);
    upgrade->ready = tree_int_at(tree, "status.readyReplicas", 0);
    int64_t kept = tree_int_at(tree, "spec.updateStrategy.rollingUpdate.partition", 0);
    if (text_equal(tree_text_at(tree, "status.currentRevision"),
                   tree_text_at(tree, "status.updateRevision")))
        return;
    if (is_on_delete(tree)) /* which never moves its current revision on */
        upgrade->state = upgrade->updated < upgrade->desired ? AWAITING_DELETION : NULL;
    else
        upgrade->state =
            kept > 0 && upgrade->updated >= upgrade->desired - kept ? PAUSED : PROGRESSING;
}

void upgrades_add_workloads(struct arena *arena, const struct records *records,
                            struct upgrades *upgrades)
{
    static const struct {
        enum kind kind;
        void (*measure)(const struct tree *tree, struct upgrade *upgrade);
    } workloads[] = {{KIND_DAEMON_SET, measure_daemon_set},
                     {KIND_DEPLOYMENT, measure_deployment},
                     {KIND_STATEFUL_SET, measure_stateful_set}};

    SCOPED(arena_free) struct arena scratch = {0};
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        FOR_EACH (each, records->of[workloads[i].kind]) {
            const struct record *record = *each;
            arena_reset(&scratch);
            const struct tree *tree = record_glance(record, &scratch);
            struct upgrade upgrade = {KINDS[record->kind].name, record->ns, .name = record->name};
            if (tree_at(tree, "status.observedGeneration"))
                workloads[i].measure(tree, &upgrade);
            if (upgrade.state && concerns_cards(record, tree)) {
                upgrade.message = arena_strdup(arena, text_or(upgrade.message, ""));
                VEC_PUSH(*upgrades, upgrade);
            }
        }
    }
}

static const char *state_of_reason(const char *reason)
{
    static const char *const states[][2] = {{"Progressing", PROGRESSING},
                                            {"Stalled", STALLED},
                                            {"RolledBack", "rolled back"},
                                            {"AwaitingDeletion", AWAITING_DELETION}};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (text_equal(reason, states[i][0]))
            return states[i][1];
    return NULL;
}

void upgrades_add_fleet(const struct tree *fleet, struct upgrades *upgrades)
{
    const char *said = NULL; /* components that share a pod say the same */
    for (const char *const *name = WORDS("devicePlugin", "labeller", "exporter"); *name; name++) {
        const struct tree *component = tree_get(tree_at(fleet, "status.components"), *name);
        struct upgrade upgrade = {
            .kind = GPU_FLEET_KIND,
            .ns = "",
            .name = name_of(fleet),
            .component = *name,
            .desired = tree_int_at(component, "desired", 0),
            .updated = tree_int_at(component, "updated", 0),
            .ready = tree_int_at(component, "ready", 0),
            .state = state_of_reason(tree_text_at(component, "reason")),
            .message = text_or(tree_text_at(component, "message"), ""),
        };
        if (upgrade.state && !text_equal(upgrade.message, said)) {
            VEC_PUSH(*upgrades, upgrade);
            said = upgrade.message;
        }
    }
}
