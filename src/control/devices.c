/* Reserving a pod's ResourceClaims before its Binding, and withdrawing from them if none follows.
 *
 * Both follow from the claims as the watch shows them, so a new scheduler carries on where the last
 * one stopped. All that is remembered is which versions of claims a withdrawal was sent for: it may
 * yet land, so no pod is bound on the word of such a version. */
#include "control/state.h"

static bool is_withdrawn(const struct control *control, const struct device_claim *claim)
{
    const struct object *sent = map_get(&control->withdrawn, claim->meta.key);
    return sent && text_equal(sent->version, claim->meta.version);
}

void devices_forget_withdrawal(struct control *control, const char *key)
{
    const struct object *sent = map_remove(&control->withdrawn, key);
    if (sent)
        object_release(sent);
}

void devices_note_claim(struct control *control, const char *key, const struct object *claim)
{
    if (!claim || !is_withdrawn(control, (const struct device_claim *)claim))
        devices_forget_withdrawal(control, key);
}

void devices_forget_withdrawals(struct control *control)
{
    MAP_FOR_EACH (const struct object, sent, &control->withdrawn)
        object_release(sent);
    map_free(&control->withdrawn);
}

bool devices_are_reserved(const struct control *control, const struct hold *hold)
{
    FOR_EACH (choice, hold->devices)
        if (!device_claim_is_reserved_for(choice->claim, &hold->meta) ||
            is_withdrawn(control, choice->claim))
            return false;
    return true;
}

void devices_reserve(struct control *control, const struct hold *hold)
{
    FOR_EACH (choice, hold->devices)
        if (!device_claim_is_reserved_for(choice->claim, &hold->meta))
            VEC_PUSH(control->actions, (struct action){ACTION_RESERVE_CLAIM, hold->pod, hold,
                                                       .claim = choice->claim});
}

enum progress devices_progress(const struct control *control, const struct hold *hold)
{
    enum progress progress = PROGRESS_DONE;
    FOR_EACH (choice, hold->devices) {
        const struct object *chosen = &choice->claim->meta;
        const struct device_claim *claim =
            cluster_get(control->cluster, KIND_DEVICE_CLAIM, chosen->key);
        if (!claim || !text_equal(claim->meta.uid, chosen->uid))
            return PROGRESS_FAILED;
        bool is_reserved = device_claim_is_reserved_for(claim, &hold->meta);
        if (!is_reserved && device_claim_is_reserved_for(choice->claim, &hold->meta))
            return PROGRESS_FAILED;
        if (!is_reserved || is_withdrawn(control, claim))
            progress = PROGRESS_UNDER_WAY;
    }
    return progress;
}

/* As kube-scheduler does, it frees an unused allocation that keeps a pod off a node. */
static bool is_idle_obstacle(const struct control *control, const struct device_claim *claim,
                             const struct diagnosis *diagnosis)
{
    return diagnosis && diagnosis->by_reason[0][REASON_DEVICES_ELSEWHERE] > 0 &&
           claim->nodes.present && claim->has_finalizer && claim->consumers.count == 0 &&
           !index_get(&control->cluster->stock.users, claim->meta.key);
}

bool devices_withdraw(struct control *control, const struct pod *pod,
                      const struct diagnosis *diagnosis)
{
    if (!control->settings.engine.live ||
        control->cluster->states[KIND_DEVICE_CLAIM] != STATE_READY)
        return false;

    size_t before = control->actions.count;
    FOR_EACH (use, pod->claims) {
        const struct device_claim *claim =
            cluster_get(control->cluster, KIND_DEVICE_CLAIM, symbol_text(use->key));
        if (!claim || !(device_claim_is_reserved_for(claim, &pod->meta) ||
                        is_idle_obstacle(control, claim, diagnosis)))
            continue;
        devices_forget_withdrawal(control, claim->meta.key);
        map_put(&control->withdrawn, claim->meta.key, (void *)object_retain(&claim->meta));
        VEC_PUSH(control->actions, (struct action){ACTION_RELEASE_CLAIM, pod, .claim = claim});
    }
    return control->actions.count > before;
}
