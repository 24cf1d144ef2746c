#include "model/cel/evaluator.h"

#include "model/cel/function.h"
#include "model/cel/regex.h"

static struct cel_value operand(struct cel_evaluator *evaluator, const struct cel_node *node,
                                size_t index)
{
    return cel_evaluate(evaluator, node->operands.items[index]);
}

/* The error for a value that is not of the type needed. */
static struct cel_value misfit(struct cel_value value)
{
    return value.type == CEL_ERROR ? value : CEL_NO_OVERLOAD;
}

static struct cel_value condition(struct cel_evaluator *evaluator, const struct cel_node *node,
                                  size_t index)
{
    struct cel_value value = operand(evaluator, node, index);
    return value.type == CEL_BOOL ? value : misfit(value);
}

static struct cel_value evaluate_collection(struct cel_evaluator *evaluator,
                                            const struct cel_node *node)
{
    size_t count = node->operands.count;
    bool is_map = node->kind == CEL_NODE_MAP;
    struct cel_value *items = cel_alloc(evaluator->meter, count, sizeof(*items));
    if (!items)
        return CEL_TOO_COSTLY;
    for (size_t i = 0; i < count; i++) {
        items[i] = operand(evaluator, node, i);
        if (items[i].type == CEL_ERROR)
            return items[i];
        if (!is_map || i % 2 == 1)
            continue;
        if (items[i].type != CEL_STRING && items[i].type != CEL_BOOL && !cel_is_number(items[i]))
            return cel_fail(evaluator->meter, "a map key of type %s is not supported",
                            cel_type_name(items[i].type));
        if (cel_map_find(evaluator->meter, CEL_ITEMS_OF(CEL_MAP, items, i / 2), items[i]))
            return CEL_ERROR_OF("a map with a repeated key is not supported");
    }
    return is_map ? CEL_ITEMS_OF(CEL_MAP, items, count / 2) : CEL_ITEMS_OF(CEL_LIST, items, count);
}

/* NULL if there is nothing under that key, or if the container is none. */
static const struct cel_value *look_up(struct cel_meter *meter, struct cel_value container,
                                       struct cel_value key)
{
    static const struct cel_value empty_map = {.type = CEL_MAP};
    if (container.type == CEL_MAP) {
        const struct cel_value *found = cel_map_find(meter, container, key);
        return !found && container.has_every_key ? &empty_map : found;
    }
    if (container.type != CEL_LIST || (key.type != CEL_INT && key.type != CEL_UINT))
        return NULL;
    return key.number >= 0 && key.number < container.count ? &container.items[key.number] : NULL;
}

static struct cel_value missing(struct cel_meter *meter, struct cel_value container,
                                struct cel_value key)
{
    if (key.type == CEL_STRING && container.type != CEL_LIST)
        return cel_fail(meter, "no such key: %.256s", key.text);
    if (key.type != CEL_INT && key.type != CEL_UINT)
        return cel_fail(meter, "no such key of type %s", cel_type_name(key.type));
    return cel_fail(meter, "%s: %lld",
                    container.type == CEL_LIST ? "index out of bounds" : "no such key",
                    (long long)key.number);
}

/* Whatever is selected from an optional is optional too. */
static struct cel_value evaluate_select(struct cel_evaluator *evaluator,
                                        const struct cel_node *node)
{
    struct cel_value container = operand(evaluator, node, 0);
    if (container.type == CEL_ERROR)
        return container;
    bool is_optional = node->is_optional || container.type == CEL_OPTIONAL;
    if (container.type == CEL_OPTIONAL && container.count == 0)
        return node->kind == CEL_NODE_HAS ? CEL_BOOL_OF(false) : CEL_NONE;
    if (container.type == CEL_OPTIONAL)
        container = container.items[0];

    struct cel_value key = operand(evaluator, node, 1);
    if (key.type == CEL_ERROR)
        return key;
    const struct cel_value *found = look_up(evaluator->meter, container, key);
    if (node->kind == CEL_NODE_HAS)
        return CEL_BOOL_OF(found);
    if (is_optional)
        return found ? cel_some(evaluator->meter, *found) : CEL_NONE;
    return found ? *found : missing(evaluator->meter, container, key);
}

/* Adds a term to a conjunction or a disjunction. True if the term decides it, which hides any
 * error so far; otherwise the first error stays. */
static bool decides(struct cel_value *result, struct cel_value term, bool decisive)
{
    bool is_decisive = term.type == CEL_BOOL && term.truth == decisive;
    if (is_decisive || result->type == CEL_BOOL)
        *result = term;
    return is_decisive;
}

static struct cel_value evaluate_chain(struct cel_evaluator *evaluator, const struct cel_node *node)
{
    bool decisive = node->kind == CEL_NODE_OR;
    struct cel_value result = CEL_BOOL_OF(!decisive);
    for (size_t i = 0; i < node->operands.count; i++)
        if (decides(&result, condition(evaluator, node, i), decisive))
            break;
    return result;
}

static struct cel_value evaluate_choice(struct cel_evaluator *evaluator,
                                        const struct cel_node *node)
{
    struct cel_value test = condition(evaluator, node, 0);
    return test.type == CEL_BOOL ? operand(evaluator, node, test.truth ? 1 : 2) : test;
}

static struct cel_value evaluate_call(struct cel_evaluator *evaluator, const struct cel_node *node)
{
    struct cel_call call = {.meter = evaluator->meter, .count = node->operands.count};
    assert(call.count <= CEL_MOST_ARGUMENTS);
    for (size_t i = 0; i < call.count; i++) {
        call.args[i] = operand(evaluator, node, i);
        if (call.args[i].type == CEL_ERROR)
            return call.args[i];
    }
    return cel_function_call(node->function, &call);
}

/* An error in the value counts only where the variable is used. */
static struct cel_value evaluate_bind(struct cel_evaluator *evaluator, const struct cel_node *node)
{
    evaluator->slots[node->slot] = operand(evaluator, node, 0);
    return operand(evaluator, node, 1);
}

static struct cel_value evaluate_fallback(struct cel_evaluator *evaluator,
                                          const struct cel_node *node)
{
    struct cel_value optional = operand(evaluator, node, 0);
    if (optional.type != CEL_OPTIONAL)
        return misfit(optional);
    if (optional.count == 0)
        return operand(evaluator, node, 1);
    return node->kind == CEL_NODE_OR_VALUE ? optional.items[0] : optional;
}

static struct cel_value evaluate_matches(struct cel_evaluator *evaluator,
                                         const struct cel_node *node)
{
    struct cel_value text = operand(evaluator, node, 0);
    return text.type == CEL_STRING ? regex_match(evaluator->meter, node->regex, text)
                                   : misfit(text);
}

/* One variable is an item or a key. Two are an index and an item, or a key and a value. False
 * when the loop is over. */
static bool enter_turn(struct cel_evaluator *evaluator, const struct cel_node *node,
                       struct cel_value range, size_t turn)
{
    if (turn == range.count || !cel_spend(evaluator->meter, 1))
        return false;
    struct cel_value *slots = evaluator->slots + node->slot;
    if (range.type == CEL_MAP) {
        memcpy(slots, range.items + 2 * turn, node->variables * sizeof(*slots));
    } else {
        slots[0] = CEL_INT_OF(turn);
        slots[node->variables - 1] = range.items[turn];
    }
    return true;
}

static struct cel_value quantify(struct cel_evaluator *evaluator, const struct cel_node *node,
                                 struct cel_value range)
{
    bool decisive = node->kind == CEL_NODE_EXISTS;
    struct cel_value result = CEL_BOOL_OF(!decisive);
    for (size_t turn = 0; enter_turn(evaluator, node, range, turn); turn++)
        if (decides(&result, condition(evaluator, node, 1), decisive))
            break;
    return result;
}

static struct cel_value find_one(struct cel_evaluator *evaluator, const struct cel_node *node,
                                 struct cel_value range)
{
    size_t found = 0;
    for (size_t turn = 0; enter_turn(evaluator, node, range, turn); turn++) {
        struct cel_value test = condition(evaluator, node, 1);
        if (test.type == CEL_ERROR)
            return test;
        found += test.truth;
    }
    return CEL_BOOL_OF(found == 1);
}

static struct cel_value gather(struct cel_evaluator *evaluator, const struct cel_node *node,
                               struct cel_value range)
{
    bool is_filter = node->kind == CEL_NODE_FILTER;
    size_t count = 0, last = node->operands.count - 1;
    struct cel_value *items = cel_alloc(evaluator->meter, range.count, sizeof(*items));
    if (!items)
        return CEL_TOO_COSTLY;
    for (size_t turn = 0; enter_turn(evaluator, node, range, turn); turn++) {
        struct cel_value test =
            is_filter || last == 2 ? condition(evaluator, node, 1) : CEL_BOOL_OF(true);
        if (test.type == CEL_ERROR)
            return test;
        if (!test.truth)
            continue;
        items[count] = is_filter ? evaluator->slots[node->slot] : operand(evaluator, node, last);
        if (items[count++].type == CEL_ERROR)
            return items[count - 1];
    }
    return CEL_ITEMS_OF(CEL_LIST, items, count);
}

static struct cel_value evaluate_loop(struct cel_evaluator *evaluator, const struct cel_node *node)
{
    struct cel_value range = operand(evaluator, node, 0);
    if (range.type != CEL_LIST && range.type != CEL_MAP)
        return misfit(range);
    if (node->kind == CEL_NODE_ALL || node->kind == CEL_NODE_EXISTS)
        return quantify(evaluator, node, range);
    return node->kind == CEL_NODE_EXISTS_ONE ? find_one(evaluator, node, range)
                                             : gather(evaluator, node, range);
}

struct cel_value cel_evaluate(struct cel_evaluator *evaluator, const struct cel_node *node)
{
    static struct cel_value (*const by_kind[])(struct cel_evaluator *, const struct cel_node *) = {
        [CEL_NODE_LIST] = evaluate_collection,   [CEL_NODE_MAP] = evaluate_collection,
        [CEL_NODE_SELECT] = evaluate_select,     [CEL_NODE_HAS] = evaluate_select,
        [CEL_NODE_AND] = evaluate_chain,         [CEL_NODE_OR] = evaluate_chain,
        [CEL_NODE_CHOICE] = evaluate_choice,     [CEL_NODE_CALL] = evaluate_call,
        [CEL_NODE_BIND] = evaluate_bind,         [CEL_NODE_OR_ELSE] = evaluate_fallback,
        [CEL_NODE_OR_VALUE] = evaluate_fallback, [CEL_NODE_MATCHES] = evaluate_matches,
        [CEL_NODE_ALL] = evaluate_loop,          [CEL_NODE_EXISTS] = evaluate_loop,
        [CEL_NODE_EXISTS_ONE] = evaluate_loop,   [CEL_NODE_FILTER] = evaluate_loop,
        [CEL_NODE_TRANSFORM] = evaluate_loop,
    };
    if (!cel_spend(evaluator->meter, 1))
        return CEL_TOO_COSTLY;
    if (node->kind == CEL_NODE_LITERAL)
        return node->literal;
    if (node->kind == CEL_NODE_VARIABLE)
        return evaluator->slots[node->slot];
    struct cel_value value = by_kind[node->kind](evaluator, node);
    /* What was being built when the budget ran out may be incomplete. */
    return cel_spend(evaluator->meter, 0) ? value : CEL_TOO_COSTLY;
}
