/* Output for people. Whatever came from a file or a cluster is shown as text, never obeyed. */
#pragma once

#include "base/vec.h"

/* "berth: <label><text>" on standard error, as one line. */
void terminal_complain(const char *label, const char *text);

/* Whether standard output is a terminal that obeys escape sequences. */
bool terminal_is_smart(void);

/* Whether it is, and NO_COLOR is not set. */
bool terminal_has_colour(void);

/* One line on standard output. */
void terminal_line(const char *format, ...) PRINTF_LIKE(1);

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_ALARM,
    STYLE_COMMAND,
    STYLE_FAINT,
};

/* The same in colour, if that is a terminal and NO_COLOR is not set. */
void terminal_styled(enum style style, const char *format, ...) PRINTF_LIKE(2);

/* A label, then the text, broken at spaces to the terminal's width; elsewhere it stays one line. */
void terminal_paragraph(const char *label, const char *text);

/* As kubectl writes it: 45s, 12m, 3h, 5d. */
const char *terminal_age(struct arena *arena, int64_t age_ms);

/* Columns as wide as their widest cell. Zeroed but for `columns`, it is empty. */
struct table {
    size_t columns;
    struct arena arena;
    VEC(const char *) cells;
};

/* With its first row. `headings` ends with NULL. */
struct table table_begin(const char *const *headings);

/* Fills the next cell, row by row. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_print(const struct table *table);
void table_free(struct table *table);
