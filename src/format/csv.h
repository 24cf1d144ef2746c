/* A table of text, as spreadsheets and scripts save one. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct csv_row {
    struct texts cells; /* without their quotes, and the white space around them */
    size_t line;        /* on which it starts, from 1 */
};

struct csv {
    SPAN(struct csv_row) rows; /* none is blank */
    char separator;            /* whichever of , ; | and tab the first lines use */
};

/* "-" is standard input. Errors name the line, and not the path. */
int csv_read(struct arena *arena, const char *path, struct csv *ret, struct error *err);
