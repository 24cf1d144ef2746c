/* Cuts an expression into tokens. */
#pragma once

#include "base/error.h"
#include "model/cel/value.h"

enum cel_token_kind {
    CEL_TOKEN_END,
    CEL_TOKEN_NAME,
    CEL_TOKEN_LITERAL,
    CEL_TOKEN_SIGN /* punctuation, or an operator: `in` is one */
};

struct cel_token {
    enum cel_token_kind kind;
    const char *start;
    size_t length;
    struct cel_value
        value; /* of a literal. An int may be 2^63, for the sake of a minus before it */
};

struct cel_lexer {
    struct arena *arena; /* for strings */
    const char *source, *at;
    struct cel_token token;
};

/* Replaces `token` with the next one. */
int cel_lexer_advance(struct cel_lexer *lexer, struct error *err);

/* Describes a syntax error, with the line and column of `token`. */
void cel_lexer_complain(const struct cel_lexer *lexer, const char *problem, struct error *err);
