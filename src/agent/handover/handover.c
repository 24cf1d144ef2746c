#include <stdio.h>

#include "agent/handover/limiter.h"
#include "agent/state.h"
#include "base/log.h"
#include "net/clock.h"

enum {
    ROLL_CALL_EVERY_MS = 1000, /* while a deleted pod is still running */
    MOST_UNANSWERED = 10,
};

void handover_start(struct agent *agent)
{
    struct handover *handover = &agent->handover;
    handover->tenants = (struct tenants){&handover->catalog, agent_wake, .context = agent};
    handover->roll_call = (struct roll_call){agent->loop, agent_wake, .context = agent};
}

void handover_free(struct handover *handover)
{
    tenants_free(&handover->tenants);
    roll_call_free(&handover->roll_call);
    checkpoint_free(&handover->checkpoint);
    books_free(&handover->books);
    free(handover->saved_books);
    FOR_EACH (stray, handover->strays)
        free(stray->uuid);
    VEC_FREE(handover->strays);
    VEC_FREE(handover->checks);
    catalog_free(&handover->catalog);
}

bool handover_covers(const struct supply *supply, const char *resource)
{
    return supply->agent->handover.state == HANDOVER_ON &&
           text_equal(resource, VENDORS[supply->backend->vendor].count);
}

int64_t handover_slots(const struct supply *supply, const char *resource)
{
    return handover_covers(supply, resource) ? supply->agent->options->slots : 1;
}

static void warn(struct agent *agent, const char *message, const char *fix)
{
    if (*message)
        VEC_PUSH(agent->handover.checks, (struct check){STAGE_ALLOCATABLE, CHECK_WARNING,
                                                        arena_strdup(&agent->pass, message), fix});
}

/* An inventory speaks for all of a node's cards, so it is for every vendor or for none. */
static enum handover_state decide(struct agent *agent)
{
    bool has_cards = false, is_in_doubt = false;
    FOR_EACH_SUPPLY (supply, agent) {
        const struct gpu_set *set = hardware_set(supply->hardware);
        if (supply->stock.cards.count == 0) {
            if (!set && !agent_has_waited(agent))
                return HANDOVER_UNDECIDED;
            is_in_doubt |= !set || set->checks.count > 0;
            continue;
        }
        if (supply->rival.is_twin || !agent->runtime.is_settled ||
            (agent->handover.state == HANDOVER_UNDECIDED && !offers_are_informed(supply)))
            return HANDOVER_UNDECIDED;
        if (supply->rival.title || supply->last_delivery != DELIVERY_CDI ||
            agent->options->follows_kubelet)
            return HANDOVER_OFF;
        has_cards = true;
    }
    return has_cards ? HANDOVER_ON : is_in_doubt ? HANDOVER_UNDECIDED : HANDOVER_OFF;
}

static const char *books_path(struct agent *agent)
{
    return sysroot_resolve(agent_root(agent), arena_printf(&agent->pass, "%s/grants.json",
                                                           agent->options->state_directory));
}

/* What a damaged file had is rebuilt from the pods' records; it is kept beside the new one. */
static void load_books(struct agent *agent, bool owns_file)
{
    struct handover *handover = &agent->handover;
    const char *path = books_path(agent), *text = sysroot_read(agent_root(agent), "%s", path);
    if (text_equal(text_or(text, ""), handover->saved_books))
        return;
    books_free(&handover->books);
    free(handover->saved_books);
    handover->saved_books = xstrdup(text_or(text, ""));

    struct error err;
    if (text && books_restore(&handover->books, text, &err) < 0 && owns_file) {
        const char *located = sysroot_locate(agent_root(agent), "%s", path);
        log_warn("setting damaged grants aside", "file", path, "error", err.message);
        rename(located, arena_printf(&agent->pass, "%s.damaged", located));
    }
}

static void save_books(struct agent *agent)
{
    struct handover *handover = &agent->handover;
    const char *text = books_save(&handover->books, &agent->pass);
    if (text_equal(text, handover->saved_books) ||
        sysroot_write(agent_root(agent), books_path(agent), text, true, &handover->books_failure) <
            0)
        return;
    *handover->books_failure.message = '\0';
    free(handover->saved_books);
    handover->saved_books = xstrdup(text);
}

void handover_call_roll(struct agent *agent, int64_t pause_ms)
{
    struct handover *handover = &agent->handover;
    if (!agent->runtime.socket || !agent_has_passed(agent, handover->roll_called_ms + pause_ms))
        return;
    handover->roll_called_ms = clock_steady_ms();
    roll_call_begin(&handover->roll_call, agent->runtime.socket);
}

/* A pod deleted by force goes on running, so only the runtime can say that a card is free. */
static void release_departed(struct agent *agent)
{
    struct handover *handover = &agent->handover;
    struct roll_call *roll_call = &handover->roll_call;
    for (size_t i = handover->books.holdings.count; i-- > 0;) {
        struct holding *holding = handover->books.holdings.items[i];
        if (tenants_find(&handover->tenants, holding->uid)) {
            holding->missed_from = 0;
            holding->lingers = false;
            continue;
        }
        if (!holding->missed_from)
            holding->missed_from = roll_call->begun + 1;
        if (roll_call->answered >= holding->missed_from &&
            !roll_has_pod(&roll_call->roll, holding->uid)) {
            log_info("released", "namespace", holding->ns, "pod", holding->name);
            VEC_REMOVE(handover->books.holdings, i);
            holding_free(holding);
            continue;
        }
        holding->lingers |= roll_call->ended >= holding->missed_from;
        handover_call_roll(agent, roll_call->begun < holding->missed_from ? 0 : ROLL_CALL_EVERY_MS);
    }
}

/* With the hand-over off, the pods that it served before are still seen to their end. */
void handover_keep_books(struct agent *agent)
{
    struct handover *handover = &agent->handover;
    *handover->checkpoint_failure.message = '\0';
    checkpoint_refresh(&handover->checkpoint, agent->plugin_directory,
                       &handover->checkpoint_failure);
    if (!handover->tenants.is_whole)
        return;
    release_departed(agent);
    if (handover->state == HANDOVER_ON)
        judge_tenants(agent);
    save_books(agent);
    if (handover->state == HANDOVER_ON)
        judge_mend_records(agent);
}

static void install_limiter(struct agent *agent)
{
    struct handover *handover = &agent->handover;
    if (handover->has_limiter || !agent->options->uses_limiter ||
        agent->supplies[VENDOR_NVIDIA].stock.cards.count == 0)
        return;
    *handover->limiter_failure.message = '\0';
    handover->has_limiter = limiter_install(agent_root(agent), agent->options->state_directory,
                                            &handover->limiter_failure) == 0;
}

static bool has_slot(const struct checkpoint *checkpoint, const char *pod_uid, const char *id)
{
    FOR_EACH (entry, checkpoint->entries)
        if (text_equal(entry->pod_uid, pod_uid) && texts_contain(entry->ids, id))
            return true;
    return false;
}

const struct holding *handover_find_unseen_holder(const struct handover *handover, const char *id,
                                                  const char *uuid)
{
    FOR_EACH (holding, handover->books.holdings)
        if (handover->state == HANDOVER_OFF && holding_peak(*holding, uuid).holders > 0 &&
            !has_slot(&handover->checkpoint, (*holding)->uid, id))
            return *holding;
    return NULL;
}

bool handover_awaits_admissions(const struct handover *handover)
{
    FOR_EACH (tenant, handover->tenants.list)
        if (!(*tenant)->applicant.pod->started_ms)
            return true;
    return false;
}

/* An exporter in a pod of its own goes by what the device plugin has written. */
static void follow_books(struct agent *agent)
{
    const struct tree *node = publisher_node(agent->publisher);
    agent->handover.state = annotation_of(node, INVENTORY_ANNOTATION) ? HANDOVER_ON : HANDOVER_OFF;
    if (agent->handover.state == HANDOVER_ON)
        load_books(agent, false);
}

void handover_update(struct agent *agent)
{
    struct handover *handover = &agent->handover;
    handover->checks.count = 0;
    if (!agent_has_role(agent, AGENT_DEVICE_PLUGIN)) {
        follow_books(agent);
        return;
    }

    handover->state = decide(agent);
    if (handover->state == HANDOVER_OFF && agent->options->slots > 1)
        warn(agent, "sharing is off, because the scheduler's choice of card cannot be enforced",
             "That takes a runtime with CDI, and no other plugin for any of the node's GPUs.");
    if (handover->state == HANDOVER_UNDECIDED) {
        free(MOVE(handover->saved_books)); /* another agent may write them meanwhile */
        return;
    }
    if (!handover->saved_books)
        load_books(agent, true);
    if (handover->state == HANDOVER_OFF && handover->books.holdings.count == 0)
        return;

    struct error spec_failure = {0};
    tenants_start(&handover->tenants, agent->announcer.client, agent->options->node_name);
    install_limiter(agent);
    handover_keep_books(agent);
    if (!*handover->checkpoint_failure.message)
        tickets_update(agent, &spec_failure);
    warn(agent, handover->checkpoint_failure.message,
         "No new pod gets its cards; --card-choice=kubelet needs no checkpoint.");
    warn(agent, spec_failure.message, "Its container cannot start.");
    warn(agent, handover->books_failure.message,
         "Until that is mended, a restart goes by the pods' records.");
    if (handover->roll_call.ended > handover->roll_call.answered + MOST_UNANSWERED)
        warn(agent, "the container runtime does not list its containers",
             "No card is freed until it does.");
    if (agent->options->slots > 1)
        warn(agent, handover->limiter_failure.message,
             "No share is granted; --limiter=false grants them unenforced.");
}
