/* Kubernetes quantities: 500m, 1.5, 16Gi, 2e9. */
#pragma once

#include "base/macros.h"

/* Holds any sum of quantities that a cluster can have, so totals never overflow. */
__extension__ typedef __int128 wide;

/* In thousandths, rounded away from zero as the API server does, and capped at 2^63-1 units. */
bool quantity_parse(const char *text, wide *ret_milli);

/* Whole units, rounded up. */
int64_t quantity_units(wide milli);

static inline int64_t wide_clamp(wide value)
{
    return (int64_t)GREATER(LESSER(value, INT64_MAX), -INT64_MAX);
}
