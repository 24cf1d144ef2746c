/* berth's scheduler lacks a right. That turns off only one feature, so it may go unnoticed until a
 * pod needs that. */
#include "explain/doctor/rights.h"
#include "explain/doctor/rule.h"
#include "explain/own.h"
#include "model/feature.h"

#include <string.h>

#define DISABLE_FLAG "--disable"

static unsigned disabled_in(const struct tree *words)
{
    unsigned features = 0;
    TREE_FOR_EACH (word, words) {
        const char *text = text_or(word->text, ""), *names = NULL;
        if (text_starts_with(text, DISABLE_FLAG "="))
            names = text + strlen(DISABLE_FLAG "=");
        else if (text_equal(text, DISABLE_FLAG) && word->next)
            names = word->next->text;
        if (names)
            features_parse(names, &features, &(struct error){0});
    }
    return features;
}

/* A right to an API that the cluster does not serve would be of no use. */
static bool is_served(const struct doctor *doctor, const struct need *need)
{
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++) {
        enum kind_state state = doctor->seen[kind];
        if (text_equal(KINDS[kind].group, need->right.group) &&
            (state == STATE_ABSENT || (state == STATE_OMITTED && kind_is_custom(kind))))
            return false;
    }
    return true;
}

static bool has_all(const struct doctor *doctor, const struct service_account *account,
                    struct right right)
{
    struct texts verbs = text_split(doctor->arena, right.verbs, ',');
    FOR_EACH (verb, verbs)
        if (!service_account_may(doctor->records, account,
                                 (struct right){right.group, right.resource, *verb}))
            return false;
    return true;
}

static void report(struct doctor *doctor, const struct record *workload,
                   const struct service_account *account, const struct need *need)
{
    const char *who = ref_make(doctor->arena, "ServiceAccount", account->ns, account->name);
    struct rbac_advice advice =
        rbac_advise(need->right.group, need->right.resource, need->right.verbs);
    struct finding *finding = doctor_open(
        doctor, arena_strdup(doctor->arena, advice.text),
        "The scheduler %s lacks a right that %s needs.", workload->key,
        need->feature ? doctor_text(doctor, "its feature %s", feature_name(need->feature)) : "it");
    finding_blame(finding, who);
    finding_affect(finding, workload->ref);
    finding_cite(finding, "no ClusterRole bound to %s lets it %s %s", who, need->right.verbs,
                 need->right.resource);
    finding_advise(finding, "In its ClusterRole, %s.", advice.text);
    if (need->feature)
        finding_advise(finding, "Or do without, by " DISABLE_FLAG "=%s.",
                       feature_name(need->feature));
}

static void check_workload(struct doctor *doctor, const struct record *workload)
{
    const struct tree *spec = record_at(workload, "spec.template.spec");
    const struct tree *container = tree_first(tree_get(spec, "containers"));
    unsigned disabled =
        disabled_in(tree_get(container, "command")) | disabled_in(tree_get(container, "args"));
    SCOPED(service_account_free)
    struct service_account account =
        service_account_load(doctor->records, workload->ns,
                             text_or(tree_text_at(spec, "serviceAccountName"), "default"));

    struct needs needs = needs_list();
    FOR_EACH (need, needs)
        if (account.is_known && !features_include(disabled, need->feature) &&
            is_served(doctor, need) && !has_all(doctor, &account, need->right))
            report(doctor, workload, &account, need);
}

static void on_cluster(struct doctor *doctor)
{
    FOR_EACH (workload, doctor->records->of[KIND_DEPLOYMENT])
        if (own_part_of(record_at(*workload, "spec.template")) == OWN_SCHEDULER)
            check_workload(doctor, *workload);
}

const struct rule RULE_OWN_RIGHTS = {"scheduler-rbac", SEVERITY_CLUSTER, .on_cluster = on_cluster};
