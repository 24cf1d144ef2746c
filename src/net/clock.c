#include "net/clock.h"

#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

int64_t clock_wall_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
}

int64_t clock_steady_us(void)
{
    static int64_t offset_us;
    if (!offset_us)
        offset_us = read_us(CLOCK_REALTIME) - read_us(CLOCK_BOOTTIME);
    return read_us(CLOCK_BOOTTIME) + offset_us;
}

int64_t clock_steady_ms(void)
{
    return clock_steady_us() / 1000;
}
