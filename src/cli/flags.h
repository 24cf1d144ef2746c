/* Flags in kubectl's forms: --name value, --name=value, -n value, -nvalue and --switch=false. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Exactly one of the targets is set, and holds the default. An array of these ends with an empty
 * one. */
struct flag {
    const char *name;
    char letter;
    const char *placeholder; /* for a choice, its words joined by '|'; FILE and DIR complete */
    const char *help;

    bool *truth;
    const char **text;
    struct text_list *list; /* repeatable */
    int *choice;            /* the index of the word */
    int64_t *count;         /* from `least` to a million */
    int64_t *duration_ms;   /* 15s, 500ms, 2m; at least `least` */
    int64_t least;
    const struct flag *more; /* in place of all that: another array */
};

struct invocation {
    const struct command *command;
    struct texts words;
    struct text_list operands;
    struct syntax *ret_syntax; /* for syntax_of; NULL again once it is filled */
    struct arena arena;        /* for whatever lasts as long as the command */
};

/* Fails on bad usage, and also when the command is only asked for its syntax. So a command calls
 * this before it does anything that could be seen. */
int flags_parse(struct invocation *invocation, const struct flag *table, size_t most_operands,
                struct error *err);
void invocation_free(struct invocation *invocation);
