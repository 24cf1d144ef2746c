#include "model/quota/scope.h"

enum scope {
    SCOPE_TERMINATING,
    SCOPE_NOT_TERMINATING,
    SCOPE_BEST_EFFORT,
    SCOPE_NOT_BEST_EFFORT,
    SCOPE_PRIORITY_CLASS,
    SCOPE_CROSS_NAMESPACE,
    SCOPE_VOLUME_CLASS,
    SCOPE_UNKNOWN,
};

struct scope_test {
    enum scope scope;
    enum requirement_test test; /* with the values, matters only to a priority class */
    struct symbols values;
};

static bool asks_for_cpu_or_memory(const struct tree *holder)
{
    for (const char *const *path = WORDS("resources.requests.cpu", "resources.requests.memory",
                                         "resources.limits.cpu", "resources.limits.memory");
         *path; path++) {
        const char *text = tree_text_at(holder, *path);
        wide milli;
        if (text && quantity_parse(text, &milli) && milli > 0)
            return true;
    }
    return false;
}

static bool is_best_effort(const struct tree *spec)
{
    for (const char *const *list = WORDS("containers", "initContainers"); *list; list++)
        TREE_FOR_EACH (container, tree_get(spec, *list))
            if (asks_for_cpu_or_memory(container))
                return false;
    return !asks_for_cpu_or_memory(spec);
}

/* Only a term of pod affinity has these fields. */
static bool names_namespaces(const struct tree *rules)
{
    if (tree_count(tree_get(rules, "namespaces")) > 0 || tree_get(rules, "namespaceSelector"))
        return true;
    TREE_FOR_EACH (child, rules)
        if (!text_equal(child->key, "labelSelector") && names_namespaces(child))
            return true;
    return false;
}

struct scope_traits scope_traits_decode(struct decoder *decoder, const struct tree *pod_spec)
{
    return (struct scope_traits){
        .priority_class = decode_symbol(decoder, pod_spec, "priorityClassName"),
        .has_deadline = tree_get(pod_spec, "activeDeadlineSeconds") != NULL,
        .is_best_effort = is_best_effort(pod_spec),
        .looks_across_namespaces = names_namespaces(tree_get(pod_spec, "affinity")),
    };
}

bool scope_traits_equal(struct scope_traits a, struct scope_traits b)
{
    return a.priority_class == b.priority_class && a.has_deadline == b.has_deadline &&
           a.is_best_effort == b.is_best_effort &&
           a.looks_across_namespaces == b.looks_across_namespaces;
}

static enum scope decode_scope(struct decoder *decoder, const struct tree *parent, const char *key)
{
    const char *const *names =
        WORDS("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass",
              "CrossNamespacePodAffinity", "VolumeAttributesClass");
    decode_required(decoder, parent, key);
    return (enum scope)decode_choice(decoder, parent, key, names, SCOPE_UNKNOWN);
}

static struct scope_test decode_expression(struct decoder *decoder, const struct tree *item)
{
    const char *const *tests = WORDS("In", "NotIn", "Exists", "DoesNotExist");
    struct scope_test test = {.scope = decode_scope(decoder, item, "scopeName")};
    decode_required(decoder, item, "operator");
    test.test = (enum requirement_test)decode_choice(decoder, item, "operator", tests, TEST_EXISTS);
    test.values = decode_symbols(decoder, item, "values");

    if (test.scope < SCOPE_VOLUME_CLASS && test.scope != SCOPE_PRIORITY_CLASS &&
        test.test != TEST_EXISTS)
        decode_fail(decoder, item, "this scope takes only the operator Exists");
    if (test.test <= TEST_NOT_IN && test.values.count == 0)
        decode_fail(decoder, item, "%s needs \"values\"", tests[test.test]);
    return test;
}

struct scopes scopes_decode(struct decoder *decoder, const struct tree *quota_spec)
{
    AUTO_VEC VEC(struct scope_test) tests = {0};
    TREE_FOR_EACH (name, decode_list(decoder, quota_spec, "scopes"))
        VEC_PUSH(tests,
                 (struct scope_test){decode_scope(decoder, name, NULL), .test = TEST_EXISTS});
    const struct tree *selector = decode_map(decoder, quota_spec, "scopeSelector");
    TREE_FOR_EACH (item, decode_maps(decoder, selector, "matchExpressions"))
        VEC_PUSH(tests, decode_expression(decoder, item));

    struct scopes scopes;
    SPAN_COPY(&decoder->arena, scopes, tests);
    return scopes;
}

static bool class_passes(const struct scope_test *test, symbol name)
{
    bool is_named = name && (test->test > TEST_NOT_IN || symbols_contain(test->values, name));
    return is_named == (test->test == TEST_IN || test->test == TEST_EXISTS);
}

static bool passes(const struct scope_test *test, struct scope_traits traits)
{
    switch (test->scope) {
    case SCOPE_TERMINATING:
        return traits.has_deadline;
    case SCOPE_NOT_TERMINATING:
        return !traits.has_deadline;
    case SCOPE_BEST_EFFORT:
        return traits.is_best_effort;
    case SCOPE_NOT_BEST_EFFORT:
        return !traits.is_best_effort;
    case SCOPE_PRIORITY_CLASS:
        return class_passes(test, traits.priority_class);
    case SCOPE_CROSS_NAMESPACE:
        return traits.looks_across_namespaces;
    case SCOPE_VOLUME_CLASS:
        return false; /* it is about claims */
    case SCOPE_UNKNOWN:
        break;
    }
    return true;
}

bool scopes_match(struct scopes scopes, struct scope_traits traits)
{
    FOR_EACH (test, scopes)
        if (!passes(test, traits))
            return false;
    return true;
}

void scopes_put_identity(struct buffer *out, struct scopes scopes)
{
    FOR_EACH (test, scopes) {
        buffer_printf(out, "%d:%d", test->scope, test->test);
        FOR_EACH (value, test->values)
            text_put_quoted(out, symbol_text(*value));
        buffer_putc(out, ';');
    }
}
