/* An expression and its negation disagree, or both fail. */
#include "model/cel/cel.h"
#include "fuzz.h"
#include "model/cel/value.h"

#define DRIVER "gpu.nvidia.com"

static struct device_value ATTRIBUTES[] = {
    {DRIVER, "index", DEVICE_INT, .number = 3},
    {DRIVER, "nvlink", DEVICE_BOOL, .number = 1},
    {DRIVER, "productName", DEVICE_STRING, .text = "NVIDIA H100 \xc3\xa9"},
    {DRIVER, "driverVersion", DEVICE_VERSION, .text = "550.54.15-rc.1"},
};
static struct device_value CAPACITY[] = {
    {DRIVER, "memory", DEVICE_QUANTITY, .number = (wide)80000 << 30}};
static const struct cel_device DEVICE = {
    DRIVER, {ATTRIBUTES, COUNT_OF(ATTRIBUTES)}, {CAPACITY, COUNT_OF(CAPACITY)}, false};

enum {
    FAILED = -1,
    PAST_A_LIMIT = -2 /* or near one, which the negation could cross */
};

static int judge(const char *expression)
{
    struct cel_program *program;
    struct error err;
    uint64_t cost = 0;
    if (cel_compile(expression, &program, &err) < 0)
        return PAST_A_LIMIT;
    int result = cel_select(program, &DEVICE, &cost, &err);
    cel_program_free(program);
    assert(result == FAILED || cost <= CEL_MOST_COST);
    return cost > CEL_MOST_COST / 2 ? PAST_A_LIMIT : result;
}

void fuzz_cel(struct arena *arena, const char *bytes, size_t length)
{
    (void)length;
    int plain = judge(bytes);
    if (plain == PAST_A_LIMIT)
        return;
    int negated = judge(arena_printf(arena, "!(%s\n)", bytes));
    assert(negated == PAST_A_LIMIT || negated == (plain == FAILED ? FAILED : !plain));
}
