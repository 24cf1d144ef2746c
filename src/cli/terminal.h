/* Output for people. Whatever came from a file or a cluster is shown as text, never obeyed. */
#pragma once

#include "base/vec.h"

/* "berth: <label><text>" on standard error, as one line. */
void terminal_complain(const char *label, const char *text);

/* One line on standard output. */
void terminal_line(const char *format, ...) PRINTF_LIKE(1);

/* Columns as wide as their widest cell. Zeroed but for `columns`, it is empty. */
struct table {
    size_t columns;
    struct arena arena;
    VEC(const char *) cells;
};

/* Fills the next cell, row by row. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_print(const struct table *table);
void table_free(struct table *table);

const char *plural(size_t count);
