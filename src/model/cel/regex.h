/* RE2's common syntax, matched in time proportional to the text times the pattern. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "model/cel/value.h"

enum {
    REGEX_MOST_STEPS = 10000
};

/* A bit for each ASCII character. */
__extension__ typedef unsigned __int128 regex_ascii;

enum regex_action {
    REGEX_SET,  /* takes a character that is in `ascii`, or any other if `takes_others` */
    REGEX_RUNE, /* takes the character `argument` */
    REGEX_JUMP, /* goes `argument` steps on */
    REGEX_FORK, /* goes both to the next step and `argument` steps on */
    REGEX_TEXT_START,
    REGEX_TEXT_END,
    REGEX_LINE_START,
    REGEX_LINE_END,
    REGEX_WORD_EDGE,
    REGEX_NO_WORD_EDGE
};

struct regex_step {
    enum regex_action action;
    int32_t argument;
    bool takes_others;
    regex_ascii ascii;
};

/* The text matches if some path gets past the last step. */
struct regex {
    SPAN(struct regex_step) steps;
};

/* `*room` is how many steps may be made, and is lessened by those that were. The pattern ends with
 * a NUL. The error names a construct that is not supported. */
int regex_compile(struct arena *arena, const char *pattern, size_t length, size_t *room,
                  const struct regex **ret, struct error *err);

/* Whether any part of a string matches. */
struct cel_value regex_match(struct cel_meter *meter, const struct regex *regex,
                             struct cel_value string);
