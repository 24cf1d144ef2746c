/* Sparing the turns of jobs that plainly still lack cards, when nobody reads their refusals.
 *
 * It must change no decision. So it passes over only a job that could neither evict nor reserve,
 * and counts cards so as never to find fewer than the engine would. */
#include "control/state.h"

#include "model/change.h"

/* The cards of one vendor on one node. */
struct stock {
    int64_t free;  /* were no room promised */
    int64_t spare; /* beside what is promised */
};

struct survey {
    VEC(struct stock) stocks[VENDOR_COUNT]; /* of the nodes that have any free */
    int64_t widest_gap_ms;                  /* before reserved room is needed */
};

/* 0 unless it asks in one container for whole cards. */
static int64_t whole_cards(const struct pod *pod, enum vendor vendor)
{
    const struct gpu_request *request = &pod->shape->gpus;
    const struct gpu_ask *ask = request->asks.count == 1 ? request->asks.items : NULL;
    return ask && ask->vendor == vendor && !ask->is_init && gpu_ask_is_whole(ask) ? ask->count : 0;
}

static int64_t widest_gap_ms(const struct control *control)
{
    int64_t widest_ms = 0;
    FOR_EACH (hold, control->cluster->promised)
        widest_ms = GREATER(widest_ms, (*hold)->needed_ms - control->now_ms);
    return widest_ms;
}

bool triage_speaks_for_peers(const struct control *control, const struct ticket *ticket,
                             const struct action *refusal)
{
    const struct diagnosis *diagnosis = &refusal->decision->diagnosis;
    enum reason objection = diagnosis->objection.reason;
    bool evicts = refusal->decision->preemption.outcome == PREEMPTION_FOUND && !refusal->restraint;
    if (!(control->settings.engine.is_terse || control_has_long_line(control)) ||
        diagnosis->gang.name || (objection && objection != REASON_QUEUE_LIMIT) ||
        ticket->precedence || evicts || ticket->may_book_ms > control->now_ms ||
        (!pod_minds_others(ticket->pod) && pod_is_repelled(control->cluster, ticket->pod)))
        return false;

    /* If it may use reserved quota, a longer one could be stopped sooner, and reserve there. */
    int64_t run_time_ms = ticket->pod->membership->run_time_ms;
    return !run_time_ms || run_time_ms > widest_gap_ms(control) ||
           !queue_path_has_limits(control->cluster, diagnosis->queue_path) ||
           text_equal(diagnosis->queue.path, diagnosis->queue_path);
}

struct lack triage_lack_of(const struct control *control, const struct party *party,
                           const struct diagnosis *diagnosis)
{
    const struct pod *lead = party->lead->pod;
    const struct gang_shortfall *gang = &diagnosis->gang;

    /* A job whose queue has limits may come to reserve quota. */
    if (!control->settings.engine.is_terse || diagnosis->objection.reason ||
        lead->shape->gpus.asks.count == 0 ||
        (control->settings.reserves &&
         queue_path_has_limits(control->cluster, diagnosis->queue_path)) ||
        (lead->membership->gang &&
         (!gang->has_group || gang->minimum != gang->waiting || gang->present > 0)))
        return (struct lack){0};

    struct lack lack = {lead->shape->gpus.asks.items[0].vendor,
                        .generation = control->cluster->books.generation};
    FOR_EACH (ticket, party->tickets) {
        const struct pod *pod = (*ticket)->pod;
        int64_t cards = whole_cards(pod, lack.vendor), own_ms = pod->membership->run_time_ms;
        lack.pods = cards > lack.cards ? 1 : lack.pods + (cards == lack.cards);
        lack.cards = GREATER(lack.cards, cards);
        lack.run_time_ms = GREATER(lack.run_time_ms, own_ms ? own_ms : INT64_MAX);
    }
    return lack;
}

static struct stock stock_of(const struct host *host, enum vendor vendor)
{
    struct gpu_totals totals = host_gpu_totals(host, vendor);
    struct stock stock = {totals.idle_cards, totals.idle_cards};
    FOR_EACH (resident, host->residents)
        if (resident_is_promised(resident))
            stock.free = totals.cards;
    if (stock.free > stock.spare)
        FOR_EACH (resident, host->residents)
            if (!resident_is_promised(resident))
                stock.free -= whole_cards(resident->pod, vendor);
    return stock;
}

static struct survey survey_take(const struct control *control)
{
    struct survey survey = {.widest_gap_ms = widest_gap_ms(control)};
    FOR_EACH (host, control->cluster->nodes) {
        for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
            if ((*host)->node->allocatable.fixed[RESOURCE_GPU + vendor] == 0)
                continue;
            struct stock stock = stock_of(*host, vendor);
            if (stock.free > 0)
                VEC_PUSH(survey.stocks[vendor], stock);
        }
    }
    return survey;
}

static void survey_free(struct survey *survey)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        VEC_FREE(survey->stocks[vendor]);
}

static bool could_fit(const struct survey *survey, const struct lack *lack)
{
    bool backfills = lack->run_time_ms <= survey->widest_gap_ms;
    int64_t pods = 0;
    FOR_EACH (stock, survey->stocks[lack->vendor])
        pods += (backfills ? stock->free : stock->spare) / lack->cards;
    return pods >= lack->pods;
}

/* Holds count among the residents, so it outranks no reservation either. */
static bool can_only_wait(const struct control *control, const struct ticket *ticket)
{
    const struct cluster *cluster = control->cluster;
    return ticket->lack.cards > 0 && ticket->lack.generation == cluster->books.generation &&
           !ticket->precedence && !ticket->booking && cluster->priorities.count > 0 &&
           ticket->pod->priority <= cluster->priorities.items[0].priority;
}

void triage(struct control *control)
{
    if (!control->settings.engine.is_terse || queue_books_read(control->cluster)->has_guarantees ||
        reservation_is_on_offer(control))
        return;

    /* Not before a reservation is renewed: that changes what room is open. */
    AUTO_VEC struct tickets ready = {0};
    line_list_ready(&control->backlog.line, &ready);
    if (ready.count <= 1)
        return;

    SCOPED(survey_free) struct survey survey = survey_take(control);
    FOR_EACH (ticket, ready)
        if (can_only_wait(control, *ticket) && !could_fit(&survey, &(*ticket)->lack))
            backlog_block_with_peers(&control->backlog, *ticket, (*ticket)->cures | CHANGE_ROOM, 0,
                                     control->now_ms);
}
