/* berth's scheduler and webhook, which a GPUFleet reports on but does not run. */
#include <inttypes.h>

#include "operator/state.h"

/* Of one that cannot be read, or is not there; otherwise with no reason. */
static struct verdict judge_presence(const struct mirror *mirror, const struct tree *object)
{
    const char *failure = mirror_failure(mirror);
    if (failure)
        return (struct verdict){
            false, text_equal(failure, MIRROR_LOADING) ? "Progressing" : "Unreadable", failure};
    return (struct verdict){true, object ? NULL : "NotInstalled", ""};
}

struct verdict companions_judge_scheduler(struct pass *pass, const struct tree *deployment)
{
    struct verdict presence = judge_presence(pass->state->sources[SOURCE_SCHEDULER], deployment);
    int64_t wanted = tree_int_at(deployment, "spec.replicas", 1),
            ready = tree_int_at(deployment, "status.readyReplicas", 0);
    int64_t updated = tree_int_at(deployment, "status.updatedReplicas", 0);
    const char *counts = arena_printf(
        pass->arena, "%" PRId64 " of %" PRId64 " replicas are updated and %" PRId64 " ready",
        updated, wanted, ready);
    if (presence.reason)
        return presence;
    if (tree_is_at(condition_of(deployment, "Progressing"), "reason", "ProgressDeadlineExceeded"))
        return (struct verdict){
            false, "Stalled",
            arena_printf(pass->arena, "%s; berth why deployment/" SCHEDULER_NAME " -n %s says why",
                         counts, namespace_of(deployment))};
    if (ready == 0)
        return (struct verdict){false, "NoReplicaReady", counts};
    if (updated < tree_int_at(deployment, "status.replicas", 0) ||
        tree_int_at(deployment, "status.observedGeneration", 0) <
            tree_int_at(deployment, "metadata.generation", 0))
        return (struct verdict){false, "Progressing", counts};
    return (struct verdict){true, "Running", ""};
}

struct verdict companions_judge_webhook(struct pass *pass, const struct tree *deployment)
{
    const struct mirror *mirror = pass->state->sources[SOURCE_WEBHOOK];
    const struct tree *configuration = mirror_get(mirror, NULL, WEBHOOK_NAME);
    struct verdict presence = judge_presence(mirror, configuration);
    if (presence.reason)
        return presence;
    if (!tree_at(tree_first(tree_get(configuration, "webhooks")), "clientConfig.caBundle"))
        return (struct verdict){false, "NoCertificate",
                                "no scheduler has written the caBundle; see its /readyz"};
    if (deployment && tree_int_at(deployment, "status.readyReplicas", 0) == 0)
        return (struct verdict){false, "NoReplicaReady", "no scheduler is there to serve it"};
    return (struct verdict){true, "Running", ""};
}
