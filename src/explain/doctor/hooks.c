#include "explain/doctor/hooks.h"

#include "explain/doctor/rule.h"

struct hook hook_find(struct doctor *doctor, hook_test *test, const void *context)
{
    for (enum kind kind = KIND_MUTATING_HOOKS; kind <= KIND_VALIDATING_HOOKS; kind++)
        FOR_EACH (configuration, doctor->records->of[kind])
            TREE_FOR_EACH (entry, record_at(*configuration, "webhooks"))
                if (test(doctor, (struct hook){*configuration, entry}, context))
                    return (struct hook){*configuration, entry};
    return (struct hook){0};
}

bool hook_takes_new_pods(struct hook hook)
{
    TREE_FOR_EACH (rule, tree_get(hook.entry, "rules")) {
        const struct tree *resources = tree_get(rule, "resources"),
                          *operations = tree_get(rule, "operations");
        const struct tree *groups = tree_get(rule, "apiGroups");
        if ((tree_lists(resources, "pods") || tree_lists(resources, "*")) &&
            (tree_lists(groups, "") || tree_lists(groups, "*")) &&
            (tree_lists(operations, "CREATE") || tree_lists(operations, "*")))
            return true;
    }
    return false;
}

bool hook_selects(struct doctor *doctor, struct hook hook, const struct object *ns,
                  const struct pod *pod)
{
    struct catalog *catalog = &doctor->inquiry->cluster->catalog;
    return hook_takes_new_pods(hook) &&
           (!ns || selector_tree_matches(catalog, tree_get(hook.entry, "namespaceSelector"),
                                         ns->labels)) &&
           selector_tree_matches(catalog, tree_get(hook.entry, "objectSelector"), pod->meta.labels);
}

bool hook_applies_to(struct doctor *doctor, struct hook hook, const struct pod *pod)
{
    return hook_selects(
        doctor, hook, cluster_get(doctor->cluster, KIND_NAMESPACE, symbol_text(pod->meta.ns)), pod);
}

bool hook_fails_open(struct hook hook)
{
    return tree_is_at(hook.entry, "failurePolicy", "Ignore");
}

const char *hook_service(struct doctor *doctor, struct hook hook)
{
    const struct tree *service = tree_at(hook.entry, "clientConfig.service");
    return service ? ref_make(doctor->arena, KINDS[KIND_SERVICE].name,
                              text_or(tree_text_at(service, "namespace"), "default"),
                              text_or(tree_text_at(service, "name"), ""))
                   : NULL;
}

bool hook_lacks_service(struct doctor *doctor, struct hook hook)
{
    const char *service = hook_service(doctor, hook);
    return service && doctor_sees_all(doctor, KIND_SERVICE, NULL) &&
           !records_get(doctor->records, service);
}

bool hook_lacks_endpoints(struct doctor *doctor, struct hook hook)
{
    const struct record *service = records_get(doctor->records, hook_service(doctor, hook));
    if (!record_at(service, "spec.selector") || !doctor_sees_all(doctor, KIND_ENDPOINTS, NULL))
        return false;
    FOR_EACH (slice, doctor->records->of[KIND_ENDPOINTS]) {
        if (!text_equal((*slice)->ns, service->ns) ||
            !text_equal(record_label(*slice, "kubernetes.io/service-name"), service->name))
            continue;
        TREE_FOR_EACH (endpoint, record_at(*slice, "endpoints"))
            if (!tree_at(endpoint, "conditions.ready") ||
                tree_true_at(endpoint, "conditions.ready"))
                return false;
    }
    return true;
}
