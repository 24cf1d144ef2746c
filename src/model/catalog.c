#include "model/catalog.h"

void catalog_free(struct catalog *catalog)
{
    assert(catalog->shapes.count == 0);

    map_free(&catalog->shapes);
    symbol_table_free(&catalog->symbols);
    arena_free(&catalog->scratch);
    buffer_free(&catalog->shape_text);
}
