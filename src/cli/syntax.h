/* What a command takes, learnt from the command's own table of flags. Help, completion and the man
 * page are all made from this. */
#pragma once

#include "cli/flags.h"

struct flag_syntax {
    const char *name, *help;
    const char *placeholder; /* NULL for a switch */
    char letter;
};

struct syntax {
    struct arena *arena; /* owns the flags */
    SPAN(struct flag_syntax) flags;
    size_t most_operands;
};

/* Runs the command as far as its call of flags_parse. */
struct syntax syntax_of(struct arena *arena, const struct command *command);
