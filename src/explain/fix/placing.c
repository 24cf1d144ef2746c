/* Remedies that change where a pod may go. */
#include "explain/blockers.h"
#include "explain/fix/attempt.h"
#include "explain/fix/patch.h"
#include "explain/selection.h"

bool remedy_gates(struct attempt *attempt)
{
    AUTO_VEC struct text_list gates = {0};
    FOR_EACH (gate, attempt->pod->waiting->gates)
        VEC_PUSH(gates, symbol_text(*gate));
    attempt->ungates = true;
    return attempt_note(attempt, 10, "lift the scheduling gate%s %s", plural((int64_t)gates.count),
                        text_list_join(&attempt->inquiry->arena, &gates, 3));
}

bool remedy_cordon(struct attempt *attempt)
{
    const struct node *node = attempt->host->node;
    attempt->uncordons = true;
    return node->cordoned && attempt_note(attempt, 15, "uncordon %s", node->meta.name);
}

/* The list as the patch has it so far, or else a copy of the template's. */
static struct tree *open_list(struct attempt *attempt, const char *parent, const char *key)
{
    struct arena *arena = &attempt->inquiry->arena;
    struct tree *map = tree_ensure_at(arena, attempt->patch, parent);
    const struct tree *known = tree_get(tree_at(attempt->template, parent), key);
    if (!tree_get(map, key) && known)
        tree_set(map, key, tree_copy(arena, known));
    return tree_ensure(arena, map, key, TREE_LIST);
}

bool remedy_taint(struct attempt *attempt, const struct taint *taint)
{
    if (symbol_is(taint->key, CORDON_TAINT))
        return remedy_cordon(attempt);
    if (taint_is_transient(taint))
        return false;

    patch_add_toleration(&attempt->inquiry->arena, open_list(attempt, "spec", "tolerations"),
                         taint);
    return attempt_note(attempt, taint_marks_control_plane(taint) ? 70 : 10,
                        "tolerate the taint %s", blockers_taint(attempt->inquiry, taint));
}

static struct tree *item_at(const struct tree *list, int position)
{
    struct tree *item = list ? list->first : NULL;
    while (item && position-- > 0)
        item = item->next;
    return item;
}

/* With no `label`, asks only for what every node has: an empty term would match none. */
static bool rewrite_expression(struct attempt *attempt, const struct label_miss *miss,
                               const struct label *label)
{
    struct arena *arena = &attempt->inquiry->arena;
    struct tree *terms =
        open_list(attempt, "spec.affinity.nodeAffinity." REQUIRED_TERMS, "nodeSelectorTerms");
    struct tree *expression =
        item_at(tree_get(item_at(terms, miss->term), "matchExpressions"), miss->expression);
    if (!expression || !tree_is_at(expression, "key", symbol_text(miss->wanted.key)))
        return false;

    tree_set_text(arena, expression, "key", label ? label->key->text : "kubernetes.io/hostname");
    tree_set_text(arena, expression, "operator", label ? "In" : "Exists");
    tree_remove(expression, "values");
    if (label)
        tree_append(tree_ensure(arena, expression, "values", TREE_LIST), NULL,
                    tree_new(arena, TREE_STRING, symbol_text(label->value), 0));
    return true;
}

static bool rewrite_selector(struct attempt *attempt, const struct label_miss *miss,
                             const struct label *label)
{
    struct arena *arena = &attempt->inquiry->arena;
    const char *key = symbol_text(miss->wanted.key);
    struct tree *selector = tree_ensure_at(arena, attempt->patch, "spec.nodeSelector");
    patch_delete(arena, selector, key);
    if (label)
        tree_set_text(arena, selector, label->key->text, symbol_text(label->value));
    return tree_get(tree_at(attempt->template, "spec.nodeSelector"), key);
}

static bool some_node_meets(const struct cluster *cluster, struct requirement wanted)
{
    FOR_EACH (host, cluster->nodes)
        if (requirements_match((struct requirements){&wanted, 1}, (*host)->node->meta.labels))
            return true;
    return false;
}

static bool remedy_label(struct attempt *attempt, const struct label_miss *miss)
{
    const struct label *other_key = label_miss_other_key(miss, attempt->host->node);
    const struct label *label =
        miss->found && miss->wanted.test == TEST_IN ? miss->found : other_key;
    if (miss->by_name || symbol_is(miss->wanted.key, "kubernetes.io/os") ||
        symbol_is(miss->wanted.key, "kubernetes.io/arch") ||
        !(miss->term == IN_NODE_SELECTOR ? rewrite_selector : rewrite_expression)(attempt, miss,
                                                                                  label))
        return false;

    const char *wanted = label_miss_wanted(&attempt->inquiry->arena, miss);
    if (!label)
        return attempt_note(attempt, 35, "stop requiring %s", wanted);
    int likeness = other_key ? 9 : LESSER(label_miss_likeness(miss), 9);
    if (likeness > 0 && !some_node_meets(attempt->inquiry->cluster, miss->wanted))
        return attempt_note(attempt, 20 - likeness,
                            "change the selector %s, which no node has: did you mean %s=%s?",
                            wanted, label->key->text, symbol_text(label->value));
    return attempt_note(attempt, 30 - likeness, "select %s=%s in place of %s", label->key->text,
                        symbol_text(label->value), wanted);
}

bool remedy_labels(struct attempt *attempt)
{
    struct label_misses misses = label_misses_find(
        &attempt->inquiry->arena, &attempt->pod->shape->affinity, attempt->host->node);
    FOR_EACH (miss, misses)
        if (!remedy_label(attempt, miss))
            return false;
    return misses.count > 0;
}

bool remedy_pod_terms(struct attempt *attempt, bool repelling)
{
    struct arena *arena = &attempt->inquiry->arena;
    const char *path = repelling ? "spec.affinity.podAntiAffinity" : "spec.affinity.podAffinity";
    const struct tree *required = tree_get(tree_at(attempt->template, path), REQUIRED_TERMS);
    struct tree *preferred = open_list(attempt, path, PREFERRED_TERMS);
    TREE_FOR_EACH (term, required) {
        struct tree *preference = tree_append_map(arena, preferred);
        tree_set(preference, "weight", tree_new(arena, TREE_NUMBER, "100", 0));
        tree_set(preference, "podAffinityTerm", tree_copy(arena, term));
    }
    patch_delete(arena, preferred->parent, REQUIRED_TERMS);
    return required && attempt_note(attempt, 35, "make its pod %s preferred, not required",
                                    repelling ? "anti-affinity" : "affinity");
}

bool remedy_spread(struct attempt *attempt, const char *topology_key)
{
    struct arena *arena = &attempt->inquiry->arena;
    struct tree *item =
        patch_item(arena, attempt->patch, "topologySpreadConstraints", topology_key);
    tree_set_text(arena, item, "whenUnsatisfiable", "ScheduleAnyway");
    patch_delete(arena, item, "minDomains");
    return tree_find(tree_at(attempt->template, "spec.topologySpreadConstraints"), "topologyKey",
                     topology_key) &&
           attempt_note(attempt, 30, "spread over %s with ScheduleAnyway", topology_key);
}
