/* Gives each pod on the node its grant or its refusal, and tells it which. */
#include "agent/state.h"
#include "base/log.h"
#include "net/clock.h"

enum {
    BIND_LAG_MS = 10 * 1000 /* for which a scheduler may not know of a grant that it did not make */
};

static const struct event_class REFUSED = {"Warning", "GPUNotGranted", "Grant"};
static const struct event_class EVICTED = {"Warning", "GPUGrantTimedOut", "Evict"};

static void announce(struct agent *agent, const struct tenant *tenant, struct event_class class,
                     const char *note)
{
    const struct object *pod = &tenant->applicant.pod->meta;
    announce_on_pod(&agent->announcer, symbol_text(pod->ns), pod->name, pod->uid, class, note);
}

/* Eviction frees the pod's place, and lets its controller try elsewhere. */
static void refuse(struct agent *agent, struct tenant *tenant, const char *why)
{
    const struct pod *pod = tenant->applicant.pod;
    if (!tenant->refusal)
        tenant->refused_ms = clock_steady_ms();
    if (!text_equal(why, tenant->refusal)) {
        free(tenant->refusal);
        tenant->refusal = xstrdup(why);
        log_warn("refused", "pod", pod->meta.key, "reason", why);
        announce(agent, tenant, REFUSED, why);
    }

    if (tenant->applicant.has_started || pod->tied_to_node || pod->meta.deleted_ms ||
        !agent_has_passed(agent, tenant->refused_ms + agent->options->grant_timeout_ms) ||
        !tenant_evict(tenant))
        return;
    log_warn("evicting", "pod", pod->meta.key, "reason", why);
    announce(agent, tenant, EVICTED, why);
}

struct turn {
    enum standing standing;
    struct tenant *tenant;
};

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return a->standing != b->standing
               ? COMPARE(a->standing, b->standing)
               : pod_compare_age(a->tenant->applicant.pod, b->tenant->applicant.pod);
}

/* A scheduler cannot know which card a pod of another's is being given at that moment. */
static bool lost_a_race(const struct books *books, const struct pod *pod)
{
    bool has_lost = false;
    FOR_EACH (ask, pod->shape->gpus.asks)
        if (!gpu_ask_is_whole(ask))
            return false;
    FOR_EACH (holding, books->holdings)
        FOR_EACH (grant, pod->allocation)
            has_lost |= (*holding)->chosen_ms &&
                        clock_steady_ms() - (*holding)->chosen_ms < BIND_LAG_MS &&
                        holding_peak(*holding, grant->uuid->text).holders > 0;
    return has_lost && !symbol_is(pod->scheduler_name, DEFAULT_SCHEDULER);
}

static void promise(struct grant_facts *facts, const struct pod *pod)
{
    FOR_EACH (grant, pod->allocation)
        VEC_PUSH(facts->promised, grant->uuid->text);
}

static void judge(struct agent *agent, struct grant_facts *facts, struct turn turn)
{
    struct applicant applicant = turn.tenant->applicant;
    applicant.takes_any_cards =
        turn.standing == STANDING_RECORDED && lost_a_race(facts->books, applicant.pod);
    struct holding *holding;
    struct error err;
    if (grant_make(facts, &applicant, &holding, &err) < 0) {
        refuse(agent, turn.tenant, err.message);
        promise(facts, applicant.pod);
        if (turn.standing <= STANDING_STARTED)
            facts->unknown_holder = applicant.pod->meta.key;
        return;
    }
    free(MOVE(turn.tenant->refusal));
    holding->chosen_ms =
        turn.standing == STANDING_FOREIGN || applicant.takes_any_cards ? clock_steady_ms() : 0;
    VEC_PUSH(agent->handover.books.holdings, holding);
    log_info("granted", "pod", applicant.pod->meta.key, "cards",
             holding_record(holding, &agent->pass));
}

/* A card can fail between the grant and the start, as during a long pull. */
static void review(struct agent *agent, const struct shelf *shelf, struct tenant *tenant,
                   const struct holding *holding)
{
    const char *obstacle = holding->spec_failure;
    FOR_EACH (share, holding->shares) {
        const struct ware *ware = shelf_find(shelf, share->uuid);
        if (ware && ware->withdrawal)
            obstacle = arena_printf(&agent->pass, "container %s: %s is withdrawn: %s",
                                    share->container, share->uuid, ware->withdrawal);
    }
    if (obstacle && !tenant->applicant.has_started)
        refuse(agent, tenant, obstacle);
    else
        free(MOVE(tenant->refusal));
}

void judge_tenants(struct agent *agent)
{
    struct handover *handover = &agent->handover;
    SCOPED(shelf_free) struct shelf shelf = inventory_make_shelf(agent);
    kubelet_refresh(&agent->kubelet);
    struct grant_facts facts = {
        &handover->books, &shelf, &handover->checkpoint, agent->kubelet.settings,
        .limiter_failure = text_or(handover->limiter_failure.message, NULL)};
    AUTO_VEC VEC(struct turn) turns = {0};
    FOR_EACH (tenant, handover->tenants.list) {
        const struct holding *holding = books_find(&handover->books, (*tenant)->applicant.uid);
        struct turn turn = {grant_standing(&facts, &(*tenant)->applicant), *tenant};
        if (holding)
            review(agent, &shelf, *tenant, holding);
        else if (turn.standing == STANDING_UNADMITTED)
            promise(&facts, (*tenant)->applicant.pod);
        else
            VEC_PUSH(turns, turn);
    }
    SORT(turns, compare_turns);
    FOR_EACH (turn, turns)
        judge(agent, &facts, *turn);
    VEC_FREE(facts.promised);
}

/* The scheduler counts by the records, so a missing or edited one is written from the books. */
void judge_mend_records(struct agent *agent)
{
    FOR_EACH (each, agent->handover.tenants.list) {
        struct tenant *tenant = *each;
        const struct holding *holding = books_find(&agent->handover.books, tenant->applicant.uid);
        if (!holding)
            continue;
        if (!holding_matches(holding, tenant->applicant.pod->allocation))
            tenant_annotate(tenant, ALLOCATION_ANNOTATION, holding_record(holding, &agent->pass));
        else if (agent->options->writes_hamis_records && !tenant->hamis_record)
            inventory_write_hamis_record(agent, tenant, holding);
    }
}

static bool have_same_ids(struct texts a, struct texts b)
{
    FOR_EACH (id, a)
        if (!texts_contain(b, *id))
            return false;
    return a.count == b.count;
}

static int check_entry(struct agent *agent, const struct checkpoint_entry *entry, struct error *err)
{
    const struct handover *handover = &agent->handover;
    const struct tenant *tenant = tenants_find(&handover->tenants, entry->pod_uid);
    const struct holding *holding = books_find(&handover->books, entry->pod_uid);
    if (tenant && tenant->refusal)
        return error_set(err, "%s", tenant->refusal);
    if (holding && !holding->missed_from)
        return tickets_redeem(agent, entry, err);
    return error_set(err, "%s",
                     text_or(handover->tenants.failure.message,
                             "the API server does not show this pod on the node"));
}

/* An init container passes its IDs on, so they can be those of several containers of one pod. */
int judge_start(struct supply *supply, struct texts ids, struct error *err)
{
    struct agent *agent = supply->agent;
    if (agent->handover.state != HANDOVER_ON)
        return 0;
    handover_keep_books(agent);
    agent_wake(agent);
    if (*agent->handover.checkpoint_failure.message)
        return error_set(err, "%s", agent->handover.checkpoint_failure.message);
    FOR_EACH (entry, agent->handover.checkpoint.entries)
        if (handover_covers(supply, entry->resource) && ticket_of(entry) &&
            have_same_ids(entry->ids, ids) && check_entry(agent, entry, err) < 0)
            return -1;
    return 0;
}
