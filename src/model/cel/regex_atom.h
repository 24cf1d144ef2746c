/* The parts of a pattern that make one step: characters, classes, escapes and anchors. */
#pragma once

#include "model/cel/regex.h"

struct regex_flags {
    bool ignores_case, is_multiline, dot_takes_newline;
};

struct regex_reader {
    const char *at, *end;
    struct regex_flags flags;
    struct error *err;
};

/* Passes `text` if it comes next. */
bool regex_take(struct regex_reader *reader, const char *text);

int regex_read_atom(struct regex_reader *reader, struct regex_step *ret);
