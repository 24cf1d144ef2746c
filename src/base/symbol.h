/* Interned strings: two symbols of one table are equal exactly when their pointers are.
 * They are counted, so a table holds only what is still in use. */
#pragma once

#include "base/map.h"

struct symbol_table {
    struct map by_text;
};

struct symbol {
    struct symbol_table *table;
    uint32_t references;
    char text[];
};

typedef const struct symbol *symbol;

/* Returns a reference, which the caller releases. */
symbol symbol_intern(struct symbol_table *table, const char *text);
symbol symbol_retain(symbol name);
void symbol_release(symbol name);

/* Borrows the symbol, or returns NULL if nothing uses that text. */
symbol symbol_find(const struct symbol_table *table, const char *text);

/* These three take NULL as the empty text. */
const char *symbol_text(symbol name);
bool symbol_is(symbol name, const char *text);
int symbol_compare(symbol a, symbol b);

/* Every symbol must have been released. */
void symbol_table_free(struct symbol_table *table);
