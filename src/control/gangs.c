/* Gangs over time. The engine places a gang whole, but a bind can fail, a node can go, and a
 * scheduler can stop halfway. A gang that is left short goes before all others, and is evicted if
 * it is still short at its deadline. */
#include "control/state.h"

#include <string.h>

enum {
    /* A refusal wakes the members, whose turns have the gang reviewed again. */
    EVICTS_EVERY_MS = 1000
};

struct watch {
    enum gang_style style;
    bool has_news;    /* for its waiting members */
    bool has_lapsed;  /* Soft task groups that have timed out: their pods go alone */
    bool saw_success; /* so it may be short only because it is finishing */
    int64_t partial_since_ms, short_since_ms, stand_ins_until_ms; /* each 0 if it is not so */
    int64_t may_evict_ms, due_ms;
    struct heap_link timer;
    char key[]; /* its style as a digit, and then the gang's key */
};

static struct watch *watch_of(const struct heap_link *link)
{
    return link ? HEAP_MEMBER(link, struct watch, timer) : NULL;
}

static bool is_due_sooner(const struct heap_link *a, const struct heap_link *b)
{
    int order = COMPARE(watch_of(a)->due_ms, watch_of(b)->due_ms);
    return (order ? order : strcmp(watch_of(a)->key, watch_of(b)->key)) < 0;
}

void gangs_init(struct gangs *gangs)
{
    *gangs = (struct gangs){.timers.comes_before = is_due_sooner};
}

void gangs_free(struct gangs *gangs)
{
    MAP_FOR_EACH (struct watch, watch, &gangs->watches)
        free(watch);
    map_free(&gangs->watches);
    VEC_FREE(gangs->timers.links);
}

static struct watch *open_watch(struct control *control, enum gang_style style, const char *gang)
{
    AUTO_FREE char *key = xasprintf("%d%s", style, gang);
    struct watch *watch = map_get(&control->gangs.watches, key);
    if (!watch) {
        size_t size = strlen(key) + 1;
        watch = xcalloc(1, sizeof(*watch) + size);
        watch->style = style;
        map_put(&control->gangs.watches, memcpy(watch->key, key, size), watch);
    }
    return watch;
}

static struct watch *watch_for(struct control *control, const struct pod *pod)
{
    return open_watch(control, pod->membership->style, pod->membership->gang->text);
}

static void review_soon(struct control *control, struct watch *watch, bool has_news)
{
    watch->has_news |= has_news;
    watch->due_ms = 0;
    heap_put(&control->gangs.timers, &watch->timer);
}

void gangs_note_member(struct control *control, const struct pod *pod, bool has_news)
{
    if (!pod || !pod->membership->gang || !control_takes(control, pod) || control->settings.shadows)
        return;
    struct watch *watch = watch_for(control, pod);
    watch->saw_success |= pod->succeeded;
    review_soon(control, watch, has_news);
}

static bool stands_alike(const struct pod *a, const struct pod *b)
{
    return a->node_name == b->node_name && a->finished == b->finished &&
           !a->meta.deleted_ms == !b->meta.deleted_ms && text_equal(a->meta.uid, b->meta.uid) &&
           membership_equal(a->membership, b->membership);
}

static void note_node(struct control *control, const char *name)
{
    const struct host *host = map_get(&control->cluster->hosts, name);
    if (host)
        FOR_EACH (resident, host->residents)
            gangs_note_member(control, resident->pod, true);
}

void gangs_note_change(struct control *control, const struct object *old, const struct object *new)
{
    const struct object *either = old ? old : new;
    if (either->kind == KIND_POD) {
        if (old != NULL && new != NULL &&
            stands_alike((const struct pod *)old, (const struct pod *)new))
            return;
        gangs_note_member(control, (const struct pod *)old, true);
        gangs_note_member(control, (const struct pod *)new, true);
    } else if (either->kind == KIND_NODE && !(old && new)) {
        note_node(control, either->name);
    } else if ((either->kind == KIND_VOLCANO_GROUP || either->kind == KIND_PLUGINS_GROUP) &&
               !control->settings.shadows &&
               pod_group_differs((const struct pod_group *)old, (const struct pod_group *)new)) {
        enum gang_style style = either->kind == KIND_VOLCANO_GROUP ? GANG_VOLCANO : GANG_PLUGINS;
        review_soon(control, open_watch(control, style, either->key), true);
    }
}

/* Nothing can preempt room that is held for stand-ins, so a pod cannot have it for as long as it
 * likes. */
static int64_t holding_time_ms(const struct pod *declarer)
{
    return LESSER(declarer->membership->timeout_ms, (int64_t)3600 * 1000);
}

void gangs_note_start(struct control *control, const struct pod *pod)
{
    struct roster roster = roster_of(&control->arena, control->cluster, pod);
    struct watch *watch = watch_for(control, pod);
    watch->partial_since_ms = 0;
    if (roster.declarer)
        watch->stand_ins_until_ms = control->now_ms + holding_time_ms(roster.declarer);
    review_soon(control, watch, false);
}

bool gangs_has_lapsed(struct control *control, const struct pod *pod)
{
    return pod->membership->style == GANG_TASK_GROUPS && watch_for(control, pod)->has_lapsed;
}

bool gangs_is_being_evicted(struct control *control, const struct pod *pod,
                            const struct preemption_terms *terms)
{
    if (!pod->membership->gang || terms->ordered->count == 0)
        return false;
    struct roster roster = roster_of(&control->arena, control->cluster, pod);
    FOR_EACH (member, roster.bound)
        if (roster.minimum > 1 && pod_is_leaving(terms, *member))
            return true;
    return false;
}

void gangs_wake_members(struct control *control, const struct pod *pod)
{
    if (!pod->membership->gang)
        return;
    struct roster roster = roster_of(&control->arena, control->cluster, pod);
    FOR_EACH (member, roster.waiting) {
        struct ticket *ticket = map_get(&control->backlog.tickets, (*member)->meta.key);
        if (ticket && ticket->stage == STAGE_BLOCKED)
            backlog_make_ready(&control->backlog, ticket);
    }
}

void gangs_fail(struct control *control, struct ticket *ticket)
{
    ticket->is_doomed = true;
    VEC_PUSH(control->actions, (struct action){ACTION_FAIL, .pod = ticket->pod});
}

/* YuniKorn's clock starts with the first placeholder that finds a node, so a gang that merely waits
 * its turn does not time out. Of a snapshot, all that is known is when the gang was created. */
bool gangs_time_out(struct control *control, const struct party *party,
                    const struct diagnosis *diagnosis, int64_t *due_ms)
{
    const struct pod *pod = party->tickets.items[0]->pod;
    if (!party->is_gang || pod->membership->style != GANG_TASK_GROUPS)
        return false;

    struct watch *watch = watch_for(control, pod);
    if (!watch->partial_since_ms && diagnosis->gang.fitting > 0 && !diagnosis->queue.path)
        watch->partial_since_ms =
            control->settings.is_snapshot ? pod->meta.created_ms : control->now_ms;
    if (!watch->partial_since_ms)
        return false;

    const struct membership *terms =
        roster_of(&control->arena, control->cluster, pod).declarer->membership;
    int64_t deadline_ms = watch->partial_since_ms + terms->timeout_ms;
    if (control->now_ms < deadline_ms) {
        due_by(due_ms, deadline_ms);
    } else if (terms->is_hard) {
        FOR_EACH (ticket, party->tickets)
            gangs_fail(control, *ticket);
        due_by(due_ms, control->now_ms + RETRY_WRITE_MS);
    } else {
        watch->has_lapsed = true;
        reservation_end_for(control, party);
        party_release(control, party, HOLD_NOMINATED, (struct holds){0});
        FOR_EACH (ticket, party->tickets)
            backlog_wake(&control->backlog, *ticket);
    }
    return watch->has_lapsed;
}

static void release_kept(struct control *control, struct pods pods)
{
    FOR_EACH (pod, pods) {
        const struct hold *hold = cluster_get(control->cluster, KIND_HOLD, (*pod)->meta.key);
        if (hold && hold->purpose == HOLD_GANG)
            control_change(control, KIND_HOLD, control_keep(control, &hold->meta)->key, NULL);
    }
}

static int64_t first_start_ms(const struct control *control, const struct roster *roster)
{
    int64_t first_ms = control->now_ms;
    FOR_EACH (member, roster->bound) {
        int64_t start_ms =
            (*member)->started_ms ? (*member)->started_ms : (*member)->meta.created_ms;
        first_ms = start_ms ? LESSER(first_ms, start_ms) : first_ms;
    }
    return first_ms;
}

/* Holds do not outlast a scheduler, so task groups that began under another get theirs anew. */
static void tend_stand_ins(struct control *control, struct watch *watch,
                           const struct roster *roster)
{
    const struct membership *terms = roster->declarer->membership;
    bool is_inherited = !watch->stand_ins_until_ms && !watch->has_lapsed;
    if (!watch->stand_ins_until_ms)
        watch->stand_ins_until_ms =
            first_start_ms(control, roster) + holding_time_ms(roster->declarer);
    if (control->now_ms >= watch->stand_ins_until_ms) {
        watch->has_lapsed |= !terms->is_hard;
        release_kept(control, roster->stand_ins);
        return;
    }

    due_by(&watch->due_ms, watch->stand_ins_until_ms);
    if (is_inherited && roster->succeeded == 0) {
        const struct decision *decision = engine_decide_stand_ins(control->engine, roster);
        FOR_EACH (hold, decision->holds)
            control_hold(control, HOLD_GANG, *hold);
    }
}

static bool has_failing_bind(const struct control *control, const struct roster *roster)
{
    FOR_EACH (member, roster->binding) {
        const struct ticket *ticket = map_get(&control->backlog.tickets, (*member)->meta.key);
        if (ticket && ticket->failures > 0 && !ticket->confirmed)
            return true;
    }
    return false;
}

/* Task groups may declare more than is ever created, so only members that wait count as missing. */
static bool is_short(const struct control *control, const struct watch *watch,
                     const struct roster *roster)
{
    if (roster->bound.count == 0 || watch->saw_success || roster->succeeded > 0)
        return false;
    bool is_failing = has_failing_bind(control, roster) &&
                      roster->present - (int64_t)roster->binding.count < roster->minimum;
    if (roster->declarer)
        return roster->declarer->membership->is_hard &&
               (is_failing || (roster_lack(roster) > 0 && roster->waiting.count > 0));
    return roster->group && roster->group->succeeded == 0 &&
           (is_failing || roster_lack(roster) > 0);
}

/* Its answer, or the watch, will have the gang reviewed. One in doubt may never be settled. */
static bool has_bind_under_way(const struct control *control, const struct roster *roster)
{
    FOR_EACH (member, roster->binding) {
        const struct ticket *ticket = map_get(&control->backlog.tickets, (*member)->meta.key);
        if (ticket && ticket->stage == STAGE_BINDING && !ticket->bind_in_doubt)
            return true;
    }
    return false;
}

static void cancel_unsent_binds(struct control *control, const struct roster *roster)
{
    FOR_EACH (member, roster->binding) {
        struct ticket *ticket = map_get(&control->backlog.tickets, (*member)->meta.key);
        if (ticket && ticket->bind_is_due) {
            ticket->bind_is_due = false;
            control_release(control, ticket);
        }
    }
}

static void tend_deadline(struct control *control, struct watch *watch, const struct roster *roster)
{
    if (!is_short(control, watch, roster)) {
        if (roster->binding.count == 0 || roster->bound.count == 0) /* or binds may yet fail */
            watch->short_since_ms = 0;
        return;
    }

    int64_t patience_ms = roster->declarer            ? roster->declarer->membership->timeout_ms
                          : roster->group->timeout_ms ? roster->group->timeout_ms
                                                      : control->settings.gang_deadline_ms;
    watch->short_since_ms = watch->short_since_ms ? watch->short_since_ms : control->now_ms;
    int64_t deadline_ms = watch->short_since_ms + GREATER(patience_ms, 1);
    deadline_ms = GREATER(deadline_ms, watch->may_evict_ms);
    if (control->now_ms < deadline_ms) {
        due_by(&watch->due_ms, deadline_ms);
        return;
    }

    if (has_bind_under_way(control, roster))
        return;

    struct preemption_terms terms = eviction_terms(control);
    FOR_EACH (member, roster->bound)
        if (control_takes(control, *member) && !pod_is_leaving(&terms, *member))
            eviction_order(control, *member, NULL);
    release_kept(control, roster->waiting);
    cancel_unsent_binds(control, roster);
    watch->may_evict_ms = control->now_ms + EVICTS_EVERY_MS;
    due_by(&watch->due_ms, control->now_ms + RETRY_WRITE_MS);
}

static void tell_members(struct control *control, struct watch *watch, const struct roster *roster)
{
    bool is_owed = roster_has_begun(roster) && roster_lack(roster) > 0 && !watch->has_lapsed;
    FOR_EACH (member, roster->waiting) {
        struct ticket *ticket = map_get(&control->backlog.tickets, (*member)->meta.key);
        if (!ticket)
            continue;
        bool differs = is_owed != (ticket->precedence == PRECEDENCE_OWED);
        if (differs)
            ticket->precedence = is_owed ? PRECEDENCE_OWED : PRECEDENCE_NONE;
        if ((differs || watch->has_news) && ticket->stage != STAGE_BACKING_OFF)
            backlog_reconsider(&control->backlog, ticket);
    }
    watch->has_news = false;
}

/* The watch outlives a gang that is made again under its name, and must not carry its past over.
 * Task groups have their time anew if they had begun, or if none of those that waited is left. */
static void stand_down(struct control *control, struct watch *watch, const struct roster *roster)
{
    release_kept(control, roster->waiting);
    watch->saw_success = false;
    bool is_remade = watch->partial_since_ms && roster->waiting.count > 0 &&
                     roster->waiting.items[0]->meta.created_ms > watch->partial_since_ms;
    if (watch->stand_ins_until_ms || is_remade) {
        watch->stand_ins_until_ms = watch->partial_since_ms = 0;
        watch->has_lapsed = false;
    }
}

static void review(struct control *control, struct watch *watch)
{
    struct roster roster =
        roster_gather(&control->arena, control->cluster, watch->style, watch->key + 1);
    FOR_EACH (stand_in, roster.stand_ins)
        control_keep(control, &(*stand_in)->meta);
    heap_remove(&control->gangs.timers, &watch->timer);
    watch->due_ms = 0;

    if (!roster_has_begun(&roster) || !roster.declarer)
        release_kept(control, roster.stand_ins);
    if (!roster_has_begun(&roster))
        stand_down(control, watch, &roster);
    else if (roster.declarer)
        tend_stand_ins(control, watch, &roster);
    tend_deadline(control, watch, &roster);
    tell_members(control, watch, &roster);

    if (watch->due_ms) {
        heap_put(&control->gangs.timers, &watch->timer);
    } else if (!roster_has_begun(&roster) && roster.waiting.count == 0) {
        FOR_EACH (stand_in, roster.stand_ins)
            control_change(control, KIND_HOLD, (*stand_in)->meta.key, NULL);
        free(map_remove(&control->gangs.watches, watch->key));
    }
}

int64_t gangs_next_due_ms(const struct gangs *gangs)
{
    const struct watch *watch = watch_of(heap_first(&gangs->timers));
    return watch ? watch->due_ms : INT64_MAX;
}

bool gangs_review_next(struct control *control)
{
    if (gangs_next_due_ms(&control->gangs) > control->now_ms)
        return false;
    review(control, watch_of(heap_first(&control->gangs.timers)));
    return true;
}
