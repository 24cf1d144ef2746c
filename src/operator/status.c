/* What both kinds of fleet say of themselves. */
#include "base/log.h"
#include "base/timestamp.h"
#include "kube/event.h"
#include "model/gpu/inventory.h"
#include "net/clock.h"
#include "net/metrics.h"
#include "operator/covers.h"
#include "operator/state.h"

#define STANDS_ASIDE "OfferedByAnother"

/* Lists the nodes whose agent has that to say, with what it says. */
static const char *quote_agents(struct pass *pass, const struct fleet *fleet, const char *key,
                                const char *value)
{
    AUTO_VEC struct text_list quotes = {0};
    FOR_EACH (node, fleet->nodes) {
        const struct tree *condition = condition_of(*node, AGENT_CONDITION);
        if (tree_is_at(condition, key, value))
            VEC_PUSH(quotes, arena_printf(pass->arena, "%s: %.400s", name_of(*node),
                                          text_or(tree_text_at(condition, "message"), "")));
    }
    return quotes.count > 0 ? text_list_join(pass->arena, &quotes, MOST_NAMED) : NULL;
}

struct verdict status_of_conflicts(struct pass *pass, const struct fleet *fleet)
{
    const char *rivals = quote_agents(pass, fleet, "reason", STANDS_ASIDE);
    if (fleet->contested.count > 0)
        return (struct verdict){true, "NodeClaimedTwice",
                                text_list_join(pass->arena, &fleet->contested, MOST_NAMED)};
    return rivals ? (struct verdict){true, "OtherDevicePlugin", rivals}
                  : (struct verdict){false, "None", ""};
}

/* Pods that run are not yet GPUs that are offered. */
static struct verdict check_nodes(struct pass *pass, const struct fleet *fleet,
                                  struct verdict of_pods)
{
    const char *failures = quote_agents(pass, fleet, "status", "False");
    if (fleet->has_lost_nodes || quote_agents(pass, fleet, "reason", STANDS_ASIDE)) {
        struct verdict conflict = status_of_conflicts(pass, fleet);
        return (struct verdict){false, conflict.reason, conflict.message};
    }
    if (failures)
        return (struct verdict){false, "GPUsNotReady", failures};
    FOR_EACH (node, fleet->nodes)
        if (annotation_of(*node, CLOSED_ANNOTATION) ||
            (annotation_of(*node, INVENTORY_ANNOTATION) && !condition_of(*node, AGENT_CONDITION)))
            return (struct verdict){
                false, "Progressing",
                arena_printf(pass->arena, "%s has yet to offer its GPUs", name_of(*node))};
    return of_pods;
}

struct verdict status_of_role(struct pass *pass, const struct fleet *fleet, enum role role)
{
    const struct operand *operand = fleet_operand(fleet, role);
    if (fleet->refusal.reason)
        return fleet->refusal;
    if (!operand)
        return (struct verdict){true, "Disabled", ""};
    if (role == ROLE_EXPORTER && fleet->service_failure)
        return (struct verdict){false, "ApplyFailed",
                                arena_printf(pass->arena, "cannot write the Service %s: %s",
                                             name_of(fleet->service), fleet->service_failure)};
    return role == ROLE_DEVICE_PLUGIN && operand->verdict.is_ready
               ? check_nodes(pass, fleet, operand->verdict)
               : operand->verdict;
}

void status_add_condition(struct pass *pass, const struct fleet *fleet, struct tree *status,
                          const char *type, struct verdict verdict)
{
    struct arena *arena = pass->arena;
    const struct tree *known = condition_of(fleet->object, type);
    const char *truth = verdict.is_ready ? "True" : "False";
    struct tree *condition =
        tree_append_map(arena, tree_ensure(arena, status, "conditions", TREE_LIST));
    put_text(arena, condition, "", "type", type);
    put_text(arena, condition, "", "status", truth);
    put_text(arena, condition, "", "reason", verdict.reason);
    put_text(arena, condition, "", "message", verdict.message);
    put_number(arena, condition, "", "observedGeneration",
               tree_int_at(fleet->object, "metadata.generation", 0));
    put_text(arena, condition, "", "lastTransitionTime",
             text_or(tree_is_at(known, "status", truth) ? tree_text_at(known, "lastTransitionTime")
                                                        : NULL,
                     arena_strdup(arena, timestamp_seconds(clock_wall_ms()).text)));
}

static void announce(struct pass *pass, const struct fleet *fleet, struct verdict summary)
{
    struct operator_state *state = pass->state;
    bool is_usual = summary.is_ready || text_equal(summary.reason, "Progressing");
    log_write(is_usual ? LOG_LEVEL_INFO : LOG_LEVEL_WARN, "a fleet has changed", "fleet",
              fleet->title, "reason", summary.reason, "message", summary.message, NULL);

    SCOPED(buffer_free) struct buffer body = {0};
    const char *ns = namespace_of(fleet->object);
    kube_event_write(&body, &(struct kube_event){
                                .class = &(struct event_class){is_usual ? "Normal" : "Warning",
                                                               summary.reason, "Reconcile"},
                                .api_version = arena_printf(pass->arena, "%s/" FLEET_VERSION,
                                                            fleet->kind->group),
                                .kind = fleet->kind->name,
                                .ns = ns,
                                .name = name_of(fleet->object),
                                .uid = tree_text_at(fleet->object, "metadata.uid"),
                                .controller = "berth.dev/operator",
                                .instance = state->hostname,
                                .note = summary.message,
                                .time_ms = clock_wall_ms(),
                            });

    /* The courier has one write under way for each path, so the path names the fleet. */
    const char *path = pass_path(pass, KUBE_EVENTS_GROUP, "events", text_or(ns, "default"), NULL);
    courier_send(&state->courier, "POST",
                 arena_printf(pass->arena, "%s?fieldManager=berth-%s", path, fleet->id), NULL,
                 body.bytes);
}

static void put_samples(struct operator_state *state, const struct fleet *fleet,
                        struct verdict summary)
{
    const char *ns = text_or(namespace_of(fleet->object), ""), *name = name_of(fleet->object);
    metric_sample((struct metric){&state->ready_samples, FLEET_READY_METRIC}, summary.is_ready,
                  "kind", fleet->kind->name, "namespace", ns, "name", name, NULL);
    metric_sample((struct metric){&state->reason_samples, FLEET_REASON_METRIC}, 1, "kind",
                  fleet->kind->name, "namespace", ns, "name", name, "reason", summary.reason, NULL);
}

void status_write(struct pass *pass, const struct fleet *fleet, const struct tree *status,
                  const char *type, struct verdict summary)
{
    put_samples(pass->state, fleet, summary);
    if (covers(tree_get(fleet->object, "status"), status))
        return;

    /* With the version, so that one event is written for one change. */
    struct tree *patch = build(pass->arena, "{}");
    put_text(pass->arena, patch, "metadata", "resourceVersion",
             tree_text_at(fleet->object, "metadata.resourceVersion"));
    put_tree(pass->arena, patch, "", "status", status);
    struct write_outcome outcome =
        pass_patch(pass, arena_printf(pass->arena, "%s/status", pass_fleet_path(pass, fleet)),
                   KUBE_MERGE_PATCH, patch);
    if (outcome.is_sent && !outcome.failure && outcome.status != HTTP_CONFLICT &&
        !tree_is_at(condition_of(fleet->object, type), "reason", summary.reason))
        announce(pass, fleet, summary);
}
