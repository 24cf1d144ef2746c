/* Prints the nanoseconds that one call takes, as the median of several rounds: for a launch of no
 * work, and for an allocation with its free. */
#include "../src/limiter/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DECLARE(name, since, ...) unsigned name(__VA_ARGS__);
WRAPPED_FUNCTIONS(DECLARE)
CALLED_FUNCTIONS(DECLARE)
unsigned cuInit(unsigned flags);

enum {
    ROUNDS = 21
};

static unsigned launch(void)
{
    return cuLaunchKernel(NULL, 1, 2, 3, 4, 5, 6, 7, NULL, (void **)8, (void **)9);
}

static unsigned allocate(void)
{
    cu_pointer pointer;
    return cuMemAlloc_v2(&pointer, 4096) || cuMemFree_v2(pointer);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ns(unsigned (*call)(void), int calls)
{
    double rounds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double started = now_ns();
        for (int i = 0; i < calls; i++)
            if (call() != CUR_SUCCESS)
                exit(1);
        rounds[round] = (now_ns() - started) / calls;
    }
    qsort(rounds, ROUNDS, sizeof(*rounds), compare);
    return rounds[ROUNDS / 2];
}

int main(void)
{
    cu_context context;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent_v2(context))
        return 1;
    printf("%f\n", median_ns(launch, 1000000));
    printf("%f\n", median_ns(allocate, 10000));
    return 0;
}
