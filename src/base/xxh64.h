/* The XXH64 hash, for formats that prescribe it. */
#pragma once

#include "base/macros.h"

uint64_t xxh64(const void *bytes, size_t length, uint64_t seed);
