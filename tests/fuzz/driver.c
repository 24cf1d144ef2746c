/* Gives libFuzzer the target that BERTH_FUZZ_TARGET names. */
#include <stdio.h>

#include "fuzz.h"
#include "libfuzzer.h"

static const struct fuzz_target *find_target(const char *name)
{
    for (const struct fuzz_target *target = FUZZ_TARGETS; target->name; target++)
        if (text_equal(target->name, name))
            return target;
    fputs("set BERTH_FUZZ_TARGET to the name of a file in tests/fuzz/targets\n", stderr);
    _Exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const struct fuzz_target *target;
    if (!target)
        target = find_target(getenv("BERTH_FUZZ_TARGET"));
    fuzz_run(target, bytes, length);
    return 0;
}
