#include "base/symbol.h"

#include <string.h>

#include "base/alloc.h"

symbol symbol_intern(struct symbol_table *table, const char *text)
{
    symbol known = symbol_find(table, text);
    if (known)
        return symbol_retain(known);

    size_t size = strlen(text) + 1;
    struct symbol *fresh = xmalloc(sizeof(*fresh) + size);
    fresh->table = table;
    fresh->references = 1;
    memcpy(fresh->text, text, size);
    map_put(&table->by_text, fresh->text, fresh);
    return fresh;
}

symbol symbol_retain(symbol name)
{
    ((struct symbol *)name)->references++;
    return name;
}

void symbol_release(symbol name)
{
    assert(name->references > 0);

    if (--((struct symbol *)name)->references == 0)
        free(map_remove(&name->table->by_text, name->text));
}

symbol symbol_find(const struct symbol_table *table, const char *text)
{
    return map_get(&table->by_text, text);
}

const char *symbol_text(symbol name)
{
    return name ? name->text : "";
}

bool symbol_is(symbol name, const char *text)
{
    return strcmp(symbol_text(name), text) == 0;
}

int symbol_compare(symbol a, symbol b)
{
    return a == b ? 0 : strcmp(symbol_text(a), symbol_text(b));
}

void symbol_table_free(struct symbol_table *table)
{
    assert(table->by_text.count == 0);

    map_free(&table->by_text);
}
