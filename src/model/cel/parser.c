/* Recursive descent. After an error no token is seen and no node is built, so every loop ends. */
#include "base/text.h"
#include "model/cel/lexer.h"
#include "model/cel/syntax.h"

struct parser {
    struct cel_lexer lexer;
    struct error *err;
    int depth;
    bool has_failed; /* only the first error is kept */
};

struct nodes {
    struct cel_node **items;
    size_t count, capacity;
};

static struct cel_node *parse_expression(struct parser *parser);

static struct cel_node *fail(struct parser *parser, const char *message)
{
    if (!parser->has_failed)
        error_format(parser->err, "%s", message);
    parser->has_failed = true;
    return NULL;
}

static struct cel_node *complain(struct parser *parser, const char *problem)
{
    if (!parser->has_failed)
        cel_lexer_complain(&parser->lexer, problem, parser->err);
    parser->has_failed = true;
    return NULL;
}

static struct cel_node *too_deep(struct parser *parser)
{
    return fail(parser, arena_printf(parser->lexer.arena,
                                     "the expression is more than %d levels deep", CEL_MOST_DEPTH));
}

static void advance(struct parser *parser)
{
    if (!parser->has_failed && cel_lexer_advance(&parser->lexer, parser->err) < 0)
        parser->has_failed = true;
}

static bool sees_kind(const struct parser *parser, enum cel_token_kind kind)
{
    return !parser->has_failed && parser->lexer.token.kind == kind;
}

static bool sees(const struct parser *parser, const char *sign)
{
    const struct cel_token *token = &parser->lexer.token;
    return sees_kind(parser, CEL_TOKEN_SIGN) && token->length == strlen(sign) &&
           memcmp(token->start, sign, token->length) == 0;
}

static bool take(struct parser *parser, const char *sign)
{
    if (!sees(parser, sign))
        return false;
    advance(parser);
    return true;
}

static void expect(struct parser *parser, const char *sign)
{
    if (!take(parser, sign))
        complain(parser, arena_printf(parser->lexer.arena, "expected '%s'", sign));
}

static const char *take_name(struct parser *parser)
{
    const struct cel_token *token = &parser->lexer.token;
    if (!sees_kind(parser, CEL_TOKEN_NAME)) {
        complain(parser, "expected a name");
        return "";
    }
    const char *name = arena_strndup(parser->lexer.arena, token->start, token->length);
    advance(parser);
    return name;
}

/* Copies a node and its operands into the arena. */
static struct cel_node *build(struct parser *parser, struct cel_node node,
                              struct cel_node *const *operands, size_t count)
{
    if (parser->has_failed)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        assert(operands[i]);
        node.height = GREATER(node.height, operands[i]->height);
    }
    if (++node.height > CEL_MOST_DEPTH)
        return too_deep(parser);
    node.operands.items = arena_copy(parser->lexer.arena, operands, count, sizeof(*operands));
    node.operands.count = count;
    return arena_copy(parser->lexer.arena, &node, 1, sizeof(node));
}

static struct cel_node *build_literal(struct parser *parser, struct cel_value value)
{
    return build(parser, (struct cel_node){.kind = CEL_NODE_LITERAL, .literal = value}, NULL, 0);
}

static struct cel_node *build_operator(struct parser *parser, const char *sign,
                                       struct cel_node *first, struct cel_node *second)
{
    struct cel_node node = {.kind = CEL_NODE_CALL, .name = sign};
    return build(parser, node, (struct cel_node *[]){first, second}, second ? 2 : 1);
}

static struct cel_node *parse_literal(struct parser *parser, bool negative)
{
    struct cel_value value = parser->lexer.token.value;
    if (value.type == CEL_INT)
        value = cel_integer(CEL_INT, negative ? -value.number : value.number);
    if (value.type == CEL_ERROR)
        return complain(parser, "the number is too large");
    advance(parser);
    return build_literal(parser, value);
}

static struct cel_node *parse_collection(struct parser *parser, enum cel_node_kind kind,
                                         const char *closer)
{
    AUTO_VEC struct nodes items = {0};
    while (!sees(parser, closer)) {
        if (sees(parser, "?"))
            return fail(parser, "an optional item in a list or a map is not supported");
        VEC_PUSH(items, parse_expression(parser));
        if (kind == CEL_NODE_MAP) {
            expect(parser, ":");
            VEC_PUSH(items, parse_expression(parser));
        }
        if (!take(parser, ","))
            break;
    }
    expect(parser, closer);
    return build(parser, (struct cel_node){.kind = kind}, items.items, items.count);
}

static struct cel_node *parse_call(struct parser *parser, const char *name,
                                   struct cel_node *receiver)
{
    AUTO_VEC struct nodes arguments = {0};
    if (receiver)
        VEC_PUSH(arguments, receiver);
    for (bool more = !sees(parser, ")"); more; more = take(parser, ","))
        VEC_PUSH(arguments, parse_expression(parser));
    expect(parser, ")");
    struct cel_node node = {.kind = CEL_NODE_CALL, .name = name, .is_dotted = receiver};
    return build(parser, node, arguments.items, arguments.count);
}

static struct cel_node *parse_primary(struct parser *parser)
{
    if (sees_kind(parser, CEL_TOKEN_LITERAL))
        return parse_literal(parser, false);
    if (take(parser, "["))
        return parse_collection(parser, CEL_NODE_LIST, "]");
    if (take(parser, "{"))
        return parse_collection(parser, CEL_NODE_MAP, "}");
    if (take(parser, "(")) {
        struct cel_node *inner = parse_expression(parser);
        expect(parser, ")");
        return parser->has_failed ? NULL : inner;
    }
    if (sees(parser, "."))
        return fail(parser, "a name with a leading dot is not supported");
    if (!sees_kind(parser, CEL_TOKEN_NAME))
        return complain(parser, "expected a value");
    const char *name = take_name(parser);
    if (take(parser, "("))
        return parse_call(parser, name, NULL);
    return build(parser, (struct cel_node){.kind = CEL_NODE_VARIABLE, .name = name}, NULL, 0);
}

/* What follows a dot or an opening bracket. */
static struct cel_node *parse_suffix(struct parser *parser, struct cel_node *left, bool is_dotted)
{
    struct cel_node node = {
        .kind = CEL_NODE_SELECT, .is_dotted = is_dotted, .is_optional = take(parser, "?")};
    struct cel_node *key;
    if (is_dotted) {
        const char *name = take_name(parser);
        if (!node.is_optional && take(parser, "("))
            return parse_call(parser, name, left);
        key = build_literal(parser, CEL_TEXT_OF(CEL_STRING, name, strlen(name)));
    } else {
        key = parse_expression(parser);
        expect(parser, "]");
    }
    return build(parser, node, (struct cel_node *[]){left, key}, 2);
}

static struct cel_node *parse_suffixes(struct parser *parser, struct cel_node *node)
{
    for (bool is_dotted; (is_dotted = take(parser, ".")) || take(parser, "[");)
        node = parse_suffix(parser, node, is_dotted);
    if (sees(parser, "{"))
        return fail(parser, "building a message is not supported");
    return node;
}

/* A sign that is repeated cancels out in pairs. */
static struct cel_node *parse_unary(struct parser *parser)
{
    const char *sign = sees(parser, "!") ? "!" : "-";
    bool applies = false;
    while (take(parser, sign))
        applies = !applies;
    if (applies && *sign == '-' && sees_kind(parser, CEL_TOKEN_LITERAL) &&
        parser->lexer.token.value.type == CEL_INT)
        return parse_suffixes(parser, parse_literal(parser, true));

    struct cel_node *operand = parse_suffixes(parser, parse_primary(parser));
    return applies ? build_operator(parser, sign, operand, NULL) : operand;
}

/* Loosest first. */
static const char *const operators[][8] = {
    {"==", "!=", "<", "<=", ">", ">=", "in"}, {"+", "-"}, {"*", "/", "%"}};

static const char *take_operator(struct parser *parser, size_t level)
{
    for (const char *const *sign = operators[level]; *sign; sign++)
        if (take(parser, *sign))
            return *sign;
    return NULL;
}

static struct cel_node *parse_binary(struct parser *parser, size_t level)
{
    if (level == COUNT_OF(operators))
        return parse_unary(parser);
    struct cel_node *left = parse_binary(parser, level + 1);
    for (const char *sign; (sign = take_operator(parser, level));)
        left = build_operator(parser, sign, left, parse_binary(parser, level + 1));
    return left;
}

/* A chain is one node, so its length adds no depth. */
static struct cel_node *parse_chain(struct parser *parser, enum cel_node_kind kind)
{
    bool is_or = kind == CEL_NODE_OR;
    AUTO_VEC struct nodes terms = {0};
    do
        VEC_PUSH(terms, is_or ? parse_chain(parser, CEL_NODE_AND) : parse_binary(parser, 0));
    while (take(parser, is_or ? "||" : "&&"));
    if (terms.count == 1)
        return terms.items[0];
    return build(parser, (struct cel_node){.kind = kind}, terms.items, terms.count);
}

static struct cel_node *parse_expression(struct parser *parser)
{
    if (parser->depth == CEL_MOST_DEPTH)
        return too_deep(parser);
    parser->depth++;
    struct cel_node *node = parse_chain(parser, CEL_NODE_OR);
    if (take(parser, "?")) {
        struct cel_node *operands[3] = {node, parse_chain(parser, CEL_NODE_OR)};
        expect(parser, ":");
        operands[2] = parse_expression(parser);
        node = build(parser, (struct cel_node){.kind = CEL_NODE_CHOICE}, operands, 3);
    }
    parser->depth--;
    return node;
}

int cel_parse(struct arena *arena, const char *expression, struct cel_node **ret, struct error *err)
{
    struct parser parser = {.lexer = {.arena = arena, .source = expression, .at = expression},
                            .err = err};
    advance(&parser);
    struct cel_node *root = parse_expression(&parser);
    if (!sees_kind(&parser, CEL_TOKEN_END))
        complain(&parser, "expected an operator");
    if (parser.has_failed)
        return -1;
    *ret = root;
    return 0;
}
