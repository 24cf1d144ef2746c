#pragma once

#include "base/macros.h"

/* Milliseconds since 1970, for what is written down. It can jump. */
int64_t clock_wall_ms(void);

/* Starts at the wall clock's time and never jumps. It runs on while the machine is suspended, so a
 * lease cannot seem fresh after a sleep. */
int64_t clock_steady_ms(void);
int64_t clock_steady_us(void);
