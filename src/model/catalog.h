/* What the objects of one cluster share. It must outlive them. A zeroed catalog is ready. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/symbol.h"

struct catalog {
    struct symbol_table symbols;
    struct map shapes;    /* by their text */
    uint64_t shapes_made; /* numbers them */
    uint64_t slices_made; /* likewise ResourceSlices */
    struct arena scratch; /* for the object being decoded */
    struct buffer shape_text;
};

void catalog_free(struct catalog *catalog);
