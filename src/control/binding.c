/* From a placement to a bound pod.
 *
 * Once a Binding has been sent, its hold ends only when the watch shows the pod bound or gone, or
 * on a refusal of a Binding that was never in doubt. It never ends on a timeout: a request that
 * seems lost may still land, and the cards would then be given away twice. */
#include "control/state.h"
#include "model/change.h"

enum {
    VOLUME_TIMEOUT_MS = 10 * 60 * 1000,
    CLAIM_TIMEOUT_MS = 30 * 1000
};

static void send_binding(struct control *control, struct ticket *ticket)
{
    control->binds_in_flight++;
    ticket->bind_is_due = false;
    backlog_mark_binding(&control->backlog, ticket);
    VEC_PUSH(control->actions,
             (struct action){ACTION_BIND, ticket->pod, .hold = control_hold_of(control, ticket)});
}

void binding_confirm(struct control *control, struct ticket *ticket, const struct pod *pod)
{
    if (!ticket->confirmed)
        VEC_PUSH(control->actions,
                 (struct action){ACTION_ANNOUNCE, pod,
                                 .node_name = control_hold_of(control, ticket)->node_name});
    ticket->confirmed = true;
}

void binding_answer(struct control *control, struct ticket *ticket, enum outcome outcome)
{
    if (outcome == OUTCOME_DONE) {
        ticket->bind_in_doubt = false;
        binding_confirm(control, ticket, ticket->pod);
    } else if (outcome == OUTCOME_REFUSED && !ticket->bind_in_doubt) {
        control_start_over(control, ticket);
    } else {
        ticket->bind_in_doubt = true;
        backlog_back_off(&control->backlog, ticket, control->now_ms);
        gangs_note_member(control, ticket->pod, false);
    }
}

static bool is_recorded(const struct volume_choice *choice)
{
    return choice->volume ? volume_is_reserved_for(choice->volume, choice->claim)
                          : choice->claim->selected_node != NULL;
}

static void await_volumes(struct control *control, struct ticket *ticket)
{
    backlog_block(&control->backlog, ticket, CHANGE_STORAGE | CHANGE_NODE | CHANGE_DEVICE_CLAIM,
                  ticket->volumes_deadline_ms);
}

void binding_start(struct control *control, struct ticket *ticket, const struct hold *found,
                   bool at_once)
{
    bool prepares = (found->volumes.count > 0 || !devices_are_reserved(control, found)) &&
                    control->settings.engine.live;
    const struct hold *hold =
        control_hold(control, prepares ? HOLD_PREPARING : HOLD_BINDING, found);
    ticket->lack = (struct lack){0};
    if (!prepares && at_once) {
        send_binding(control, ticket);
        return;
    }
    if (!prepares) {
        ticket->bind_is_due = true;
        ticket->precedence = PRECEDENCE_OWED;
        (ticket->failed_to_evict ? backlog_make_ready : backlog_wake)(&control->backlog, ticket);
        return;
    }

    FOR_EACH (choice, hold->volumes)
        if (!is_recorded(choice))
            VEC_PUSH(control->actions,
                     (struct action){ACTION_CLAIM_VOLUME, ticket->pod, hold, .choice = choice});
    devices_reserve(control, hold);
    ticket->volumes_deadline_ms =
        control->now_ms + (hold->volumes.count > 0 ? VOLUME_TIMEOUT_MS : CLAIM_TIMEOUT_MS);
    await_volumes(control, ticket);
}

/* The node that the change may leave less fit for a pod than it was, or NULL. */
static const char *node_upset_by(const struct cluster *cluster, const struct object *old,
                                 const struct object *new)
{
    const struct object *either = new ? new : old;
    if (either->kind == KIND_NODE)
        return changes_between(old, new) ? either->name : NULL;
    if (either->kind != KIND_POD || !(changes_between(old, new) & CHANGE_ARRIVAL))
        return NULL;

    const struct pod *pod = (const struct pod *)either;
    const struct hold *hold = cluster_get(cluster, KIND_HOLD, either->key);
    bool is_expected = hold && hold->purpose == HOLD_BINDING && hold_has_landed(hold, pod) &&
                       SPAN_EQUAL(hold->allocation, pod->allocation);
    return is_expected ? NULL : pod->node_name->text;
}

void binding_note_news(struct control *control, const struct object *old, const struct object *new)
{
    const struct cluster *cluster = control->cluster;
    const char *node = cluster->objects[KIND_HOLD].count ? node_upset_by(cluster, old, new) : NULL;
    const struct host *host = node ? map_get(&cluster->hosts, node) : NULL;
    if (!host)
        return;

    AUTO_VEC struct tickets due = {0};
    FOR_EACH (resident, host->residents) {
        struct ticket *ticket =
            resident->hold ? map_get(&control->backlog.tickets, resident->hold->meta.key) : NULL;
        if (ticket && ticket->bind_is_due)
            VEC_PUSH(due, ticket);
    }
    FOR_EACH (ticket, due) {
        (*ticket)->bind_is_due = false;
        control_hold(control, HOLD_GANG, control_hold_of(control, *ticket));
        gangs_note_member(control, (*ticket)->pod, true);
    }
}

/* Our write is conditional on the version that was chosen. So a later version that lacks it means
 * that it failed, or was undone: a provisioner takes its node off a claim to ask for another. */
static enum progress progress_of(const struct cluster *cluster, const struct hold *hold,
                                 const struct volume_choice *choice)
{
    const struct claim *claim = cluster_get(cluster, KIND_CLAIM, choice->claim->meta.key);
    if (!claim || !text_equal(claim->meta.uid, choice->claim->meta.uid))
        return PROGRESS_FAILED;
    if (claim->bound)
        return cluster_get(cluster, KIND_VOLUME, claim->volume_name->text) ? PROGRESS_DONE
                                                                           : PROGRESS_UNDER_WAY;
    if (!choice->volume) {
        bool stands = text_equal(claim->meta.version, choice->claim->meta.version) ||
                      claim->selected_node == hold->node_name;
        return stands ? PROGRESS_UNDER_WAY : PROGRESS_FAILED;
    }

    const struct volume *volume = cluster_get(cluster, KIND_VOLUME, choice->volume->meta.key);
    bool stands = volume && (text_equal(volume->meta.version, choice->volume->meta.version) ||
                             volume_is_reserved_for(volume, claim));
    return stands ? PROGRESS_UNDER_WAY : PROGRESS_FAILED;
}

static enum progress volumes_progress(const struct control *control, const struct ticket *ticket)
{
    const struct hold *hold = control_hold_of(control, ticket);
    enum progress worst = devices_progress(control, hold);
    FOR_EACH (choice, hold->volumes) {
        enum progress progress = progress_of(control->cluster, hold, choice);
        worst = GREATER(worst, progress);
    }

    bool hopeless = control->now_ms >= ticket->volumes_deadline_ms ||
                    !cluster_node(control->cluster, hold->node_name->text);
    return worst == PROGRESS_UNDER_WAY && hopeless ? PROGRESS_FAILED : worst;
}

bool binding_resume(struct control *control, struct ticket *ticket)
{
    if (ticket->bind_in_doubt || ticket->bind_is_due) {
        send_binding(control, ticket);
        return true;
    }
    if (!ticket->volumes_deadline_ms)
        return false;

    enum progress progress = volumes_progress(control, ticket);
    if (progress == PROGRESS_UNDER_WAY)
        await_volumes(control, ticket);
    else if (progress == PROGRESS_FAILED)
        control_start_over(control, ticket);
    else /* Minutes may have passed, so it is judged again. Its hold draws it to the same node. */
        ticket->volumes_deadline_ms = 0;
    return progress != PROGRESS_DONE;
}
