#include "explain/why.h"

#include <inttypes.h>
#include <string.h>

#include "explain/blockers.h"
#include "explain/gang.h"
#include "explain/message.h"

enum {
    MOST_NODES_NAMED = 10,
    PATIENCE_MS = 60 * 1000,
};

const char *why_likeness(struct inquiry *inquiry, const struct pod *pod)
{
    bool is_replica = symbol_is(pod->owner_kind, "ReplicaSet") || symbol_is(pod->owner_kind, "Job");
    if (!is_replica || pod->volumes || pod->claims.count > 0 || pod->waiting->gates.count > 0 ||
        pod->meta.fault.text)
        return pod->meta.key;
    return inquiry_text(inquiry, "%s %s/%s %" PRIu64, pod->owner_kind->text, pod->meta.ns->text,
                        symbol_text(pod->owner_name), pod->shape->serial);
}

static struct text_list keep_list(struct arena *arena, struct text_list *list)
{
    struct text_list kept = {0};
    SPAN_COPY(arena, kept, *list);
    list->count = 0;
    return kept;
}

static void describe_groups(struct inquiry *inquiry, const struct pod *pod, struct details *details)
{
    SCOPED(survey_free) struct survey survey = survey_make(inquiry, pod);
    AUTO_VEC struct text_list texts = {0};
    SPAN_ALLOC(&inquiry->arena, details->groups, survey.groups.count);
    for (size_t i = 0; i < survey.groups.count; i++) {
        const struct node_group *group = &survey.groups.items[i];
        struct blocked_group *described = &details->groups.items[i];
        described->node_count = group->nodes.count;
        for (size_t j = 0; j < LESSER(group->nodes.count, MOST_NODES_NAMED); j++)
            VEC_PUSH(texts, group->nodes.items[j]->host->name->text);
        described->nodes = keep_list(&inquiry->arena, &texts);
        blockers_describe(inquiry, pod, group->nodes.items[0], &texts);
        described->reasons = keep_list(&inquiry->arena, &texts);
    }
}

/* Of a pod that fits alone, the groups are those of the first member that is left out. */
static void check_gang(struct inquiry *inquiry, const struct pod *pod, bool fits,
                       struct details *details)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    struct gang gang;
    if (!gang_try(inquiry, pod, &gang) || !gang_is_short(&gang))
        return;
    bool shows_next = fits && gang.left_out;
    details->gang = inquiry_text(inquiry, "%s%s", gang_describe(inquiry, &gang),
                                 shows_next ? ". With those placed, this blocks the next:" : ".");
    if (shows_next)
        describe_groups(inquiry, gang.left_out, details);
}

static const struct details *find_details(struct inquiry *inquiry, const struct answer *answer,
                                          bool waits_for_gang)
{
    struct details *details = ARENA_NEW(&inquiry->arena, struct details);
    bool fits = answer->feasible.count > 0;
    if (!fits && inquiry->fix_searches < MOST_FIX_SEARCHES)
        describe_groups(inquiry, answer->pod, details);
    if (!fits)
        details->fixes = fixes_find(inquiry, answer->pod, NULL);
    if (waits_for_gang)
        details->gang = answer->message;
    else if (answer->is_judged && !engine_owns(engine_settings(inquiry->engine), answer->pod))
        check_gang(inquiry, answer->pod, fits, details);
    return details;
}

static const char *find_remark(struct inquiry *inquiry, const struct answer *answer)
{
    const struct pod *pod = answer->pod;
    const char *scheduler = pod->scheduler_name->text, *said = text_or(pod->waiting->message, NULL);
    if (!answer->is_judged)
        return said ? inquiry_text(inquiry, "%s says: %s", scheduler, said) : NULL;
    if (answer->feasible.count == 0 || answer->details->gang || answer->held_back ||
        !pod->meta.created_ms || inquiry->now_ms - pod->meta.created_ms < PATIENCE_MS)
        return NULL;
    return inquiry_text(
        inquiry, "Yet it has waited for %s, and %s %s%s. `berth doctor` looks for the cause.",
        inquiry_age(inquiry, pod->meta.created_ms), scheduler, said ? "says: " : "has said nothing",
        text_or(said, ""));
}

static const char *describe(struct inquiry *inquiry, const struct pod *pod,
                            const struct decision *decision)
{
    struct decision placed = decision_copy(&inquiry->arena, decision);
    if (decision->diagnosis.queue.path || decision->diagnosis.gang.name)
        placed.diagnosis.place = inquiry_place_in_line(inquiry, pod);

    SCOPED(buffer_free) struct buffer message = {0};
    message_put_decision(&message, inquiry->cluster, pod, &placed);
    return arena_strdup(&inquiry->arena, message.bytes);
}

/* What the scheduler says of a pod together with its gang, or its queue's claim on others. */
static const char *describe_job(struct inquiry *inquiry, const struct pod *pod,
                                const struct preemption_terms *terms, bool *ret_is_of_gang)
{
    const struct decision *decision = engine_decide_job(inquiry->engine, pod, terms, false);
    *ret_is_of_gang = !decision->placement.host && pod->membership->gang;
    return decision->placement.host ? "" : describe(inquiry, pod, decision);
}

static const char *find_holdback(struct inquiry *inquiry, const struct pod *pod)
{
    if (inquiry->kept_room.count == 0 || !engine_owns(engine_settings(inquiry->engine), pod))
        return NULL;

    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    const char *gang = NULL;
    FOR_EACH (hold, inquiry->kept_room) {
        cluster_put(inquiry->cluster, &(*hold)->meta);
        const char *own =
            (*hold)->purpose == HOLD_GANG ? (*hold)->pod->membership->gang->text : NULL;
        gang = own && (!gang || strcmp(own, gang) < 0) ? own : gang;
    }
    const struct decision *decision = engine_decide_job(inquiry->engine, pod, NULL, false);
    if (decision->placement.host)
        return NULL;

    bool says_why = decision->diagnosis.reservation || decision->diagnosis.queue.path || !gang;
    return inquiry_text(inquiry, "Yet room is kept for %s%s: %s",
                        says_why ? "a job that has waited longer"
                                 : "the coming members of gangs such as ",
                        says_why ? "" : gang, describe(inquiry, pod, decision));
}

struct answer why_answer(struct inquiry *inquiry, const struct pod *pod,
                         const struct details *known)
{
    struct preemption_terms terms = {inquiry->now_ms, &(struct map){0}};
    const struct decision *decision = engine_decide(inquiry->engine, pod, &terms);

    struct answer answer = {pod, .is_judged = !diagnosis_is_unsure(&decision->diagnosis)};
    FOR_EACH (host, *engine_feasible(inquiry->engine))
        VEC_PUSH(answer.feasible, (*host)->name->text);
    answer.message = answer.feasible.count == 0 ? describe(inquiry, pod, decision) : "";

    bool is_own_gang = pod->membership->gang && engine_owns(engine_settings(inquiry->engine), pod);
    bool lacks_quota = decision->diagnosis.queue.path, waits_for_gang = false;
    if (is_own_gang && known && known->gang)
        answer.message = known->gang;
    else if ((is_own_gang && !known) || (lacks_quota && !pod->membership->gang))
        answer.message = describe_job(inquiry, pod, &terms, &waits_for_gang);

    answer.details = known ? known : find_details(inquiry, &answer, waits_for_gang);
    if (!*answer.message)
        answer.held_back = find_holdback(inquiry, pod);
    answer.remark = find_remark(inquiry, &answer);
    return answer;
}

void answer_free(struct answer *answer)
{
    VEC_FREE(answer->feasible);
}
