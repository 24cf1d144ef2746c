/* The files of web/, as cmake/web.cmake builds them into the program. */
#pragma once

#include <stddef.h>

struct asset {
    const char *name;
    const unsigned char *bytes;
    size_t length;
};

/* Ends with an empty one. */
extern const struct asset ASSETS[];
