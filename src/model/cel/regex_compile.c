/* Groups, alternatives and repetition. Jumps are relative, so steps can be moved and copied. */
#include <ctype.h>

#include "model/cel/regex_atom.h"

enum {
    MOST_REPEATS = 1000,
    MOST_NESTING = 50,
    MOVES_PER_STEP = 32, /* moving steps takes room too, so that room bounds time */
    UNBOUNDED = -1
};

struct compiler {
    struct regex_reader reader;
    VEC(struct regex_step) steps;
    size_t room;
    int depth;
};

struct repeat {
    long least, most;
};

static int compile_alternatives(struct compiler *compiler);

static int insert(struct compiler *compiler, size_t index, struct regex_step step)
{
    size_t price = 1 + (compiler->steps.count - index) / MOVES_PER_STEP;
    if (compiler->room < price)
        return error_set(compiler->reader.err, "more than %d steps are needed", REGEX_MOST_STEPS);
    compiler->room -= price;
    VEC_INSERT(compiler->steps, index, step);
    return 0;
}

static int append(struct compiler *compiler, struct regex_step step)
{
    return insert(compiler, compiler->steps.count, step);
}

static struct regex_step leap(enum regex_action action, size_t from, size_t to)
{
    return (struct regex_step){.action = action, .argument = (int32_t)to - (int32_t)from};
}

/* {n}, {n,} or {n,m}. Any other brace stands for itself. */
static bool take_counts(struct regex_reader *reader, struct repeat *ret)
{
    if (*reader->at != '{' || !isdigit((unsigned char)reader->at[1]))
        return false;
    char *end;
    ret->least = ret->most = strtol(reader->at + 1, &end, 10);
    if (*end == ',')
        ret->most = isdigit((unsigned char)*++end) ? strtol(end, &end, 10) : UNBOUNDED;
    if (*end != '}')
        return false;
    reader->at = end + 1;
    return true;
}

static bool take_repeat(struct regex_reader *reader, struct repeat *ret)
{
    if (regex_take(reader, "*"))
        *ret = (struct repeat){0, UNBOUNDED};
    else if (regex_take(reader, "+"))
        *ret = (struct repeat){1, UNBOUNDED};
    else if (regex_take(reader, "?"))
        *ret = (struct repeat){0, 1};
    else if (!take_counts(reader, ret))
        return false;
    /* Greed changes what is matched, not whether anything is. */
    regex_take(reader, "?");
    return true;
}

/* Replaces the steps from `start` on with as many copies as the repeat needs. */
static int apply_repeat(struct compiler *compiler, size_t start, struct repeat repeat)
{
    long copies = repeat.most == UNBOUNDED ? GREATER(repeat.least, 1) : repeat.most;
    if (copies > MOST_REPEATS || copies < repeat.least)
        return error_set(compiler->reader.err, "invalid repeat count");
    size_t length = compiler->steps.count - start;
    if (copies == 0 || length == 0) {
        compiler->steps.count = start;
        return 0;
    }
    struct regex_step skip = leap(REGEX_FORK, 0, length + 1);
    if (repeat.least == 0 && insert(compiler, start++, skip) < 0)
        return -1;
    for (long copy = 1; copy < copies; copy++) {
        if (copy >= repeat.least && append(compiler, skip) < 0)
            return -1;
        for (size_t i = 0; i < length; i++)
            if (append(compiler, compiler->steps.items[start + i]) < 0)
                return -1;
    }
    return repeat.most == UNBOUNDED ? append(compiler, leap(REGEX_FORK, length, 0)) : 0;
}

/* What follows "(?". Returns 1 if a group follows, and 0 if there were only flags. */
static int read_group_options(struct regex_reader *reader)
{
    if (regex_take(reader, "P<") || regex_take(reader, "<")) {
        const char *name = reader->at;
        while (isalnum((unsigned char)*reader->at) || *reader->at == '_')
            reader->at++;
        if (reader->at > name && regex_take(reader, ">"))
            return 1;
        return error_set(reader->err, "a group that starts with (?< and no name is not supported");
    }
    for (bool on = true; !regex_take(reader, ":");) {
        if (regex_take(reader, ")"))
            return 0;
        if (regex_take(reader, "i"))
            reader->flags.ignores_case = on;
        else if (regex_take(reader, "m"))
            reader->flags.is_multiline = on;
        else if (regex_take(reader, "s"))
            reader->flags.dot_takes_newline = on;
        else if (on && regex_take(reader, "-"))
            on = false;
        else if (!regex_take(reader, "U"))
            return error_set(reader->err, "a group that starts with (?%c is not supported",
                             isgraph((unsigned char)*reader->at) ? *reader->at : ' ');
    }
    return 1;
}

/* What follows "(". Returns 0 if it only set flags, which last to the end of the outer group. */
static int compile_group(struct compiler *compiler)
{
    struct regex_reader *reader = &compiler->reader;
    struct regex_flags outer = reader->flags;
    int has_body = regex_take(reader, "?") ? read_group_options(reader) : 1;
    if (has_body <= 0)
        return has_body;
    if (++compiler->depth > MOST_NESTING)
        return error_set(reader->err, "groups are more than %d levels deep", MOST_NESTING);
    if (compile_alternatives(compiler) < 0)
        return -1;
    compiler->depth--;
    reader->flags = outer;
    return regex_take(reader, ")") ? 1 : error_set(reader->err, "missing closing )");
}

static int compile_term(struct compiler *compiler)
{
    struct regex_reader *reader = &compiler->reader;
    size_t start = compiler->steps.count;
    struct repeat repeat;
    struct regex_step step;
    if (take_repeat(reader, &repeat))
        return error_set(reader->err, "a repetition operator has nothing to repeat");
    if (regex_take(reader, "(")) {
        int has_body = compile_group(compiler);
        if (has_body <= 0)
            return has_body;
    } else if (regex_read_atom(reader, &step) < 0 || append(compiler, step) < 0) {
        return -1;
    }
    return take_repeat(reader, &repeat) ? apply_repeat(compiler, start, repeat) : 0;
}

static int compile_sequence(struct compiler *compiler)
{
    const struct regex_reader *reader = &compiler->reader;
    while (reader->at < reader->end && *reader->at != '|' && *reader->at != ')')
        if (compile_term(compiler) < 0)
            return -1;
    return 0;
}

static int compile_alternatives(struct compiler *compiler)
{
    AUTO_VEC VEC(size_t) exits = {0};
    for (;;) {
        size_t start = compiler->steps.count;
        if (compile_sequence(compiler) < 0)
            return -1;
        if (!regex_take(&compiler->reader, "|"))
            break;
        if (insert(compiler, start, leap(REGEX_FORK, start, compiler->steps.count + 2)) < 0 ||
            append(compiler, (struct regex_step){.action = REGEX_JUMP}) < 0)
            return -1;
        VEC_PUSH(exits, compiler->steps.count - 1);
    }
    FOR_EACH (index, exits)
        compiler->steps.items[*index] = leap(REGEX_JUMP, *index, compiler->steps.count);
    return 0;
}

int regex_compile(struct arena *arena, const char *pattern, size_t length, size_t *room,
                  const struct regex **ret, struct error *err)
{
    struct compiler compiler = {.reader = {.at = pattern, .end = pattern + length, .err = err},
                                .room = *room};
    int result = compile_alternatives(&compiler);
    if (result == 0 && compiler.reader.at < compiler.reader.end)
        result = error_set(err, "unexpected )");
    if (result == 0) {
        struct regex *regex = ARENA_NEW(arena, struct regex);
        SPAN_COPY(arena, regex->steps, compiler.steps);
        *ret = regex;
    }
    *room = compiler.room;
    VEC_FREE(compiler.steps);
    return result < 0 ? error_prefix(err, "in the pattern of matches()") : 0;
}
