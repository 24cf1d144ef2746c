/* Binds variables to slots and calls to functions, and expands the macros. */
#include "base/text.h"
#include "model/cel/function.h"
#include "model/cel/regex.h"
#include "model/cel/syntax.h"

struct resolver {
    struct arena *arena;
    struct error *err;
    struct text_list scope; /* the name of each slot */
    size_t slots;
    size_t regex_room; /* shared by the patterns of an expression */
};

/* After the receiver come the names of the variables, then the operands that see them. */
static const struct macro {
    const char *name;
    size_t variables, bodies;
    enum cel_node_kind kind;
} macros[] = {
    {"all", 1, 1, CEL_NODE_ALL},
    {"all", 2, 1, CEL_NODE_ALL},
    {"exists", 1, 1, CEL_NODE_EXISTS},
    {"exists", 2, 1, CEL_NODE_EXISTS},
    {"exists_one", 1, 1, CEL_NODE_EXISTS_ONE},
    {"exists_one", 2, 1, CEL_NODE_EXISTS_ONE},
    {"existsOne", 1, 1, CEL_NODE_EXISTS_ONE},
    {"existsOne", 2, 1, CEL_NODE_EXISTS_ONE},
    {"filter", 1, 1, CEL_NODE_FILTER},
    {"map", 1, 1, CEL_NODE_TRANSFORM},
    {"map", 1, 2, CEL_NODE_TRANSFORM},
    {"transformList", 2, 1, CEL_NODE_TRANSFORM},
    {"transformList", 2, 2, CEL_NODE_TRANSFORM},
    {"or", 0, 1, CEL_NODE_OR_ELSE},
    {"orValue", 0, 1, CEL_NODE_OR_VALUE},
};

static int resolve(struct resolver *resolver, struct cel_node *node);

static bool find_slot(const struct resolver *resolver, const char *name, size_t *ret)
{
    for (size_t slot = resolver->scope.count; slot-- > 0;) {
        if (text_equal(resolver->scope.items[slot], name)) {
            *ret = slot;
            return true;
        }
    }
    return false;
}

static int resolve_operands(struct resolver *resolver, struct cel_node *node, size_t first)
{
    for (size_t i = first; i < node->operands.count; i++)
        if (resolve(resolver, node->operands.items[i]) < 0)
            return -1;
    return 0;
}

static int resolve_macro(struct resolver *resolver, struct cel_node *node, enum cel_node_kind kind,
                         size_t variables)
{
    if (resolve(resolver, node->operands.items[0]) < 0)
        return -1;
    node->kind = kind;
    node->slot = resolver->scope.count;
    node->variables = variables;
    for (size_t i = 0; i < variables; i++) {
        const struct cel_node *variable = node->operands.items[1];
        if (variable->kind != CEL_NODE_VARIABLE)
            return error_set(resolver->err, "%s() needs a simple name for its variable",
                             node->name);
        VEC_PUSH(resolver->scope, variable->name);
        VEC_REMOVE(node->operands, 1);
    }
    resolver->slots = GREATER(resolver->slots, resolver->scope.count);
    int result = resolve_operands(resolver, node, 1);
    resolver->scope.count = node->slot;
    return result;
}

static int resolve_bind(struct resolver *resolver, struct cel_node *node)
{
    struct cel_node *variable = node->operands.items[0];
    node->operands.items[0] = node->operands.items[1];
    node->operands.items[1] = variable;
    return resolve_macro(resolver, node, CEL_NODE_BIND, 1);
}

static int resolve_has(struct resolver *resolver, struct cel_node *node)
{
    const struct cel_node *field = node->operands.items[0];
    if (field->kind != CEL_NODE_SELECT || !field->is_dotted || field->is_optional)
        return error_set(resolver->err, "has() needs a field, as in has(a.b)");
    node->kind = CEL_NODE_HAS;
    node->operands = field->operands;
    return resolve_operands(resolver, node, 0);
}

static int compile_literal_pattern(struct resolver *resolver, struct cel_node *node)
{
    const struct cel_node *pattern = node->operands.items[1];
    if (pattern->kind != CEL_NODE_LITERAL || pattern->literal.type != CEL_STRING)
        return 0;
    node->kind = CEL_NODE_MATCHES;
    return regex_compile(resolver->arena, pattern->literal.text, pattern->literal.length,
                         &resolver->regex_room, &node->regex, resolver->err);
}

/* In cel.bind(...) or sets.contains(...), what looks like a receiver is part of the name. */
static void join_namespace(struct resolver *resolver, struct cel_node *node)
{
    const struct cel_node *receiver = node->operands.items[0];
    size_t slot;
    if (receiver->kind != CEL_NODE_VARIABLE || find_slot(resolver, receiver->name, &slot))
        return;
    node->name = arena_printf(resolver->arena, "%s.%s", receiver->name, node->name);
    node->is_dotted = false;
    VEC_REMOVE(node->operands, 0);
}

static int resolve_function(struct resolver *resolver, struct cel_node *node)
{
    size_t count = node->operands.count, written = count - node->is_dotted;
    node->function = cel_function_find(node->name, node->is_dotted, count);
    if (!node->function)
        return error_set(resolver->err, "the %s %.100s() with %zu argument%s is not supported",
                         node->is_dotted ? "method" : "function", node->name, written,
                         plural((int64_t)written));
    if (resolve_operands(resolver, node, 0) < 0)
        return -1;
    return text_equal(node->name, "matches") ? compile_literal_pattern(resolver, node) : 0;
}

static int resolve_call(struct resolver *resolver, struct cel_node *node)
{
    if (node->is_dotted)
        join_namespace(resolver, node);
    size_t count = node->operands.count;
    if (!node->is_dotted && text_equal(node->name, "has") && count == 1)
        return resolve_has(resolver, node);
    if (text_equal(node->name, "cel.bind") && count == 3)
        return resolve_bind(resolver, node);
    for (const struct macro *macro = macros; macro < macros + COUNT_OF(macros); macro++)
        if (node->is_dotted && text_equal(node->name, macro->name) &&
            count == 1 + macro->variables + macro->bodies)
            return resolve_macro(resolver, node, macro->kind, macro->variables);
    return resolve_function(resolver, node);
}

/* A list of literals is built once, here. */
static void fold_list(struct resolver *resolver, struct cel_node *node)
{
    size_t count = node->operands.count;
    FOR_EACH (operand, node->operands)
        if ((*operand)->kind != CEL_NODE_LITERAL)
            return;
    struct cel_value *items = arena_alloc(resolver->arena, count, sizeof(*items));
    for (size_t i = 0; i < count; i++)
        items[i] = node->operands.items[i]->literal;
    *node = (struct cel_node){.kind = CEL_NODE_LITERAL,
                              .literal = CEL_ITEMS_OF(CEL_LIST, items, count)};
}

static int resolve(struct resolver *resolver, struct cel_node *node)
{
    if (node->kind == CEL_NODE_CALL)
        return resolve_call(resolver, node);
    if (node->kind == CEL_NODE_VARIABLE && !find_slot(resolver, node->name, &node->slot))
        return error_set(resolver->err, "undeclared reference to '%.100s'", node->name);
    if (resolve_operands(resolver, node, 0) < 0)
        return -1;
    if (node->kind == CEL_NODE_LIST)
        fold_list(resolver, node);
    return 0;
}

int cel_resolve(struct arena *arena, struct cel_node *root, size_t *ret_slots, struct error *err)
{
    struct resolver resolver = {
        .arena = arena, .err = err, .slots = 1, .regex_room = REGEX_MOST_STEPS};
    VEC_PUSH(resolver.scope, "device");
    int result = resolve(&resolver, root);
    VEC_FREE(resolver.scope);
    *ret_slots = resolver.slots;
    return result;
}
