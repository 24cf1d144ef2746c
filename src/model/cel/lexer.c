#include "model/cel/lexer.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "format/utf8.h"
#include "model/cel/rune.h"

void cel_lexer_complain(const struct cel_lexer *lexer, const char *problem, struct error *err)
{
    int line = 1, column = 1;
    for (const char *at = lexer->source; at < lexer->token.start;) {
        bool ends_line = rune_take(&at) == '\n';
        line += ends_line;
        column = ends_line ? 1 : column + 1;
    }
    error_format(err, "syntax error at %d:%d: %s", line, column, problem);
}

static int refuse(const struct cel_lexer *lexer, const char *problem, struct error *err)
{
    cel_lexer_complain(lexer, problem, err);
    return -1;
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        if (!text_starts_with(at, "//"))
            return at;
        at += strcspn(at, "\n");
    }
}

static const char *skip_digits(const char *at)
{
    return at + strspn(at, "0123456789");
}

/* The end of a fraction or an exponent at `at`, or `at` if there is neither. */
static const char *skip_fraction(const char *at)
{
    if (*at == '.' && isdigit((unsigned char)at[1]))
        at = skip_digits(at + 1);
    if (*at != 'e' && *at != 'E')
        return at;
    const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
    return isdigit((unsigned char)*digits) ? skip_digits(digits) : at;
}

static int read_integer(struct cel_lexer *lexer, struct error *err)
{
    bool hex = text_starts_with(lexer->at, "0x") && isxdigit((unsigned char)lexer->at[2]);
    int base = hex ? 16 : 10;
    wide number = 0;
    lexer->at += hex ? 2 : 0;
    for (int32_t digit;
         number <= UINT64_MAX && (digit = rune_take_digits(&lexer->at, 1, base)) >= 0;)
        number = number * base + digit;

    bool is_unsigned = *lexer->at == 'u' || *lexer->at == 'U';
    lexer->at += is_unsigned;
    if (number > (is_unsigned ? (wide)UINT64_MAX : (wide)INT64_MAX + 1))
        return refuse(lexer, "the number is too large", err);
    lexer->token.value =
        (struct cel_value){.type = is_unsigned ? CEL_UINT : CEL_INT, .number = number};
    return 0;
}

static int read_number(struct cel_lexer *lexer, struct error *err)
{
    const char *whole_end = skip_digits(lexer->at), *end = skip_fraction(whole_end);
    if (end == whole_end)
        return read_integer(lexer, err);

    double real = strtod(lexer->at, NULL);
    lexer->token.value = CEL_DOUBLE_OF(real);
    lexer->at = end;
    return isinf(real) ? refuse(lexer, "the number is too large", err) : 0;
}

/* Reads what follows a backslash. -1 if it is no escape. */
static int32_t take_escape(const char **at)
{
    static const char letters[] = "abfnrtv\\?\"'`", meanings[] = "\a\b\f\n\r\t\v\\?\"'`";
    char c = **at;
    if (c >= '0' && c <= '3')
        return rune_take_digits(at, 3, 8);
    if (!c)
        return -1;
    ++*at;
    const char *letter = strchr(letters, c);
    if (letter)
        return meanings[letter - letters];
    if (!strchr("xXuU", c))
        return -1;
    int32_t rune = rune_take_digits(at, c == 'U' ? 8 : c == 'u' ? 4 : 2, 16);
    return rune >= 0xD800 && rune <= 0xDFFF ? -1 : rune;
}

static int read_string(struct cel_lexer *lexer, bool raw, struct error *err)
{
    const char *quote = lexer->at + raw;
    size_t quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
    SCOPED(buffer_free) struct buffer text = {0};
    const char *at = quote + quotes;
    while (strncmp(at, quote, quotes) != 0) {
        if (!*at || (quotes == 1 && (*at == '\n' || *at == '\r')))
            return refuse(lexer, "the string is not closed", err);
        int32_t rune = rune_take(&at);
        if (rune == '\r') {
            at += *at == '\n';
            rune = '\n';
        } else if (rune == '\\' && !raw && (rune = take_escape(&at)) < 0) {
            return refuse(lexer, "the string has a bad escape", err);
        }
        utf8_put(&text, (uint32_t)rune);
    }
    lexer->at = at + quotes;
    const char *copy = arena_strndup(lexer->arena, buffer_text(&text), text.length);
    lexer->token.value = CEL_TEXT_OF(CEL_STRING, copy, text.length);
    return 0;
}

static bool word_is(const struct cel_lexer *lexer, const char *word)
{
    return (size_t)(lexer->at - lexer->token.start) == strlen(word) &&
           text_starts_with(lexer->token.start, word);
}

static void read_word(struct cel_lexer *lexer)
{
    while (isalnum((unsigned char)*lexer->at) || *lexer->at == '_')
        lexer->at++;
    if (word_is(lexer, "true") || word_is(lexer, "false"))
        lexer->token.value = CEL_BOOL_OF(word_is(lexer, "true"));
    else if (word_is(lexer, "null"))
        lexer->token.value = (struct cel_value){.type = CEL_NULL};
    else
        lexer->token.kind = word_is(lexer, "in") ? CEL_TOKEN_SIGN : CEL_TOKEN_NAME;
}

static int read_sign(struct cel_lexer *lexer, struct error *err)
{
    const char pair[] = {lexer->at[0], lexer->at[1], '\0'};
    lexer->token.kind = CEL_TOKEN_SIGN;
    if (words_contain(WORDS("==", "!=", "<=", ">=", "&&", "||"), pair))
        lexer->at += 2;
    else if (strchr("()[]{}.,?:!<>+-*/%", *lexer->at))
        lexer->at++;
    else if (*lexer->at == '`')
        return error_set(err, "a name in backquotes is not supported");
    else
        return refuse(lexer, "unexpected character", err);
    return 0;
}

static bool is_quote(char c)
{
    return c == '\'' || c == '"';
}

static bool starts_string(const char *at)
{
    return is_quote(*at) || ((*at == 'r' || *at == 'R') && is_quote(at[1]));
}

static int read_token(struct cel_lexer *lexer, struct error *err)
{
    const char *at = lexer->at;
    if (starts_string(at))
        return read_string(lexer, !is_quote(*at), err);
    if ((*at == 'b' || *at == 'B') && starts_string(at + 1))
        return error_set(err, "a bytes literal is not supported");
    if (isdigit((unsigned char)at[*at == '.']))
        return read_number(lexer, err);
    if (!*at)
        lexer->token.kind = CEL_TOKEN_END;
    else if (isalpha((unsigned char)*at) || *at == '_')
        read_word(lexer);
    else
        return read_sign(lexer, err);
    return 0;
}

int cel_lexer_advance(struct cel_lexer *lexer, struct error *err)
{
    lexer->at = skip_blanks(lexer->at);
    lexer->token = (struct cel_token){.kind = CEL_TOKEN_LITERAL, .start = lexer->at};
    if (read_token(lexer, err) < 0)
        return -1;
    lexer->token.length = (size_t)(lexer->at - lexer->token.start);
    return 0;
}
