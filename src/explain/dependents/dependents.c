#include "explain/dependents/dependents.h"

#include "explain/doctor/component.h"
#include "explain/own.h"

const enum kind DEPENDENTS_KINDS[DEPENDENTS_KIND_COUNT] = {
    KIND_POD,          KIND_NODE,       KIND_DEPLOYMENT, KIND_REPLICA_SET,
    KIND_STATEFUL_SET, KIND_DAEMON_SET, KIND_JOB,        KIND_CRON_JOB};

struct search {
    const struct departure *departure;
    struct inquiry *inquiry;
    struct map by_ref;
    struct dependents found;
};

/* NULL if it has none. */
static const struct tree *template_of(const struct record *record)
{
    bool is_cron = record && record->kind == KIND_CRON_JOB;
    return record_at(record, is_cron ? "spec.jobTemplate.spec.template" : "spec.template");
}

struct texts dependents_scheduler_names(struct inquiry *inquiry)
{
    AUTO_VEC struct text_list names = {0};
    VEC_PUSH(names, OWN_SCHEDULER_NAME);
    FOR_EACH (record, inquiry->records->of[KIND_DEPLOYMENT])
        if (own_part_of(template_of(*record)) == OWN_SCHEDULER)
            TREE_FOR_EACH (container, tree_at(template_of(*record), "spec.containers"))
                container_list_flag(&inquiry->arena, container, "--scheduler-name", &names);
    struct texts result;
    SPAN_COPY(&inquiry->arena, result, names);
    return result;
}

static struct dependent *enter(struct search *search, const char *ref, const char *ns,
                               struct ties ties)
{
    struct dependent *dependent = map_get(&search->by_ref, ref);
    if (!dependent) {
        dependent = ARENA_NEW(&search->inquiry->arena, struct dependent);
        *dependent = (struct dependent){.ref = ref, .ns = ns};
        map_put(&search->by_ref, ref, dependent);
        VEC_PUSH(search->found, dependent);
    }
    for (enum tie tie = 0; tie < TIE_COUNT; tie++)
        if (ties.to[tie])
            text_list_add_once(&dependent->to[tie], ties.to[tie]);
    return dependent;
}

/* A Job stands under its CronJob. */
static const char *top_ref(const struct record *workload)
{
    bool is_scheduled =
        workload->kind == KIND_JOB && text_starts_with(text_or(workload->owner, ""), "CronJob/");
    return is_scheduled ? workload->owner : workload->ref;
}

static bool makes_pods_of_its_own(const struct record *workload)
{
    if (workload->kind == KIND_REPLICA_SET)
        return !workload->owner;
    return workload->kind != KIND_JOB ||
           !(tree_true_at(record_condition(workload, "Complete"), "status") ||
             tree_true_at(record_condition(workload, "Failed"), "status"));
}

static void examine_template(struct search *search, const struct record *workload)
{
    const struct tree *template = template_of(workload);
    if (!template || own_part_of(template) != OWN_NONE || !makes_pods_of_its_own(workload))
        return;
    const struct pod *next =
        inquiry_imagine_as(search->inquiry, template, workload->ns, workload->name);
    struct ties ties = ties_find(search->departure, next);
    if (!ties_any(ties))
        return;
    struct dependent *dependent = enter(search, top_ref(workload), workload->ns, ties);
    VEC_PUSH(dependent->templates, workload->ref);
}

/* A workload that was written by hand is expanded into pods, which do not exist. */
static bool is_imagined(const struct pod *pod, const struct owner *owner)
{
    return !pod->node_name && !*pod->meta.uid && !*pod->meta.version && template_of(owner->record);
}

static void examine_pod(struct search *search, const struct record *record)
{
    struct inquiry *inquiry = search->inquiry;
    const struct pod *pod = cluster_get(inquiry->cluster, KIND_POD, record->key);
    if (!pod || !(pod_is_resident(pod) || pod_is_pending(pod)))
        return;
    struct ties ties = ties_find(search->departure, pod);
    if (!ties_any(ties) || own_part_of(record_tree(record)) != OWN_NONE)
        return;
    struct owner owner = owner_of(&inquiry->arena, inquiry->records, record);
    if (is_imagined(pod, &owner))
        return;

    /* A bound pod is done with its scheduler, and the webhook may have given it that name. What
     * counts is the template of its successor, where that is known. */
    const struct tree *template = template_of(owner.record);
    if (pod->node_name && template &&
        !tree_is_at(template, "spec.schedulerName", symbol_text(pod->scheduler_name)))
        ties.to[TIE_SCHEDULER] = NULL;
    if (!ties_any(ties))
        return;
    struct dependent *dependent =
        enter(search, owner.record ? top_ref(owner.record) : owner.ref, record->ns, ties);
    VEC_PUSH(dependent->pods, record->ref);
}

/* Pods that were deleted by force, and that the agent still sees running. */
static void examine_lingerers(struct search *search, const struct host *host)
{
    FOR_EACH (card, host->node->inventory.cards) {
        FOR_EACH (lingerer, card->lingerers) {
            const char *key = symbol_text(lingerer->pod),
                       *ref = inquiry_text(search->inquiry, "Pod/%s", key);
            const char *ns = arena_strndup(&search->inquiry->arena, key, strcspn(key, "/"));
            text_list_add_once(
                &enter(search, ref, ns, (struct ties){.to[TIE_CARDS] = host->name->text})->pods,
                ref);
        }
    }
}

static int compare_refs(const void *a, const void *b)
{
    return strcmp((*(const struct dependent *const *)a)->ref,
                  (*(const struct dependent *const *)b)->ref);
}

struct dependents dependents_find(const struct departure *departure)
{
    struct search search = {departure, .inquiry = departure->inquiry};
    const struct records *records = search.inquiry->records;
    for (enum kind kind = KIND_DEPLOYMENT; kind <= KIND_CRON_JOB; kind++)
        FOR_EACH (record, records->of[kind])
            examine_template(&search, *record);
    FOR_EACH (record, records->of[KIND_POD])
        examine_pod(&search, *record);
    FOR_EACH (host, search.inquiry->cluster->nodes)
        if (!departure->only || departure->only == *host)
            examine_lingerers(&search, *host);
    map_free(&search.by_ref);
    SORT(search.found, compare_refs);
    return search.found;
}

void dependents_free(struct dependents *dependents)
{
    FOR_EACH (dependent, *dependents) {
        VEC_FREE((*dependent)->templates);
        VEC_FREE((*dependent)->pods);
        for (enum tie tie = 0; tie < TIE_COUNT; tie++)
            VEC_FREE((*dependent)->to[tie]);
    }
    VEC_FREE(*dependents);
}

/* clang-format off */
static const struct {
    const char *reason, *before, *after, *fix;
    const char *fix_for_node; /* where that differs */
} TIES[TIE_COUNT] = {
    [TIE_SCHEDULER] = {"scheduler-name", "Its schedulerName is ", ", which nothing else answers to.",
        "Take schedulerName out of its manifest, and have its pods made anew.", NULL},
    [TIE_SHARE] = {"share", "It asks for a share of ", ", which no vendor's plugin serves.",
        "Ask for whole cards: take gpumem, gpumem-percentage and gpucores out of its manifest.",
        "No other node could serve it. Give berth another first, or ask for whole cards."},
    [TIE_LABEL] = {"node-label", "It selects nodes by ", ", which berth's labeller set and will remove.",
        "Have the vendor's labeller set the label, or select by another.", NULL},
    [TIE_CARDS] = {"cards", "It got its cards from berth's agent on ",
        ". Another plugin could give the same cards out again.",
        "Drain its pods from there before another plugin takes over.", NULL},
};
/* clang-format on */

struct tie_words dependent_explain(const struct departure *departure,
                                   const struct dependent *dependent, enum tie tie)
{
    enum {
        MOST_NAMED = 4
    };
    struct arena *arena = &departure->inquiry->arena;
    return (struct tie_words){
        TIES[tie].reason,
        arena_printf(arena, "%s%s%s", TIES[tie].before,
                     text_list_join(arena, &dependent->to[tie], MOST_NAMED), TIES[tie].after),
        text_or(departure->only ? TIES[tie].fix_for_node : NULL, TIES[tie].fix),
    };
}
