/* Runs each target on its seeds, with no need of libFuzzer. */
#include <glob.h>
#include <stdio.h>

#include "fuzz.h"

static void replay(const struct fuzz_target *target, const char *path)
{
    static char bytes[64 * 1024];
    FILE *file = fopen(path, "rbe");
    assert(file);
    size_t length = fread(bytes, 1, sizeof(bytes), file);
    assert(feof(file));
    fclose(file);

    fprintf(stderr, "%s\n", path);
    fuzz_run(target, bytes, length);
}

int main(void)
{
    for (const struct fuzz_target *target = FUZZ_TARGETS; target->name; target++) {
        AUTO_FREE char *pattern = xasprintf(FUZZ_DIRECTORY "/seeds/%s/*", target->name);
        glob_t seeds;
        if (glob(pattern, 0, NULL, &seeds) != 0) {
            fprintf(stderr, "%s has no seeds\n", target->name);
            return 1;
        }
        for (size_t i = 0; i < seeds.gl_pathc; i++)
            replay(target, seeds.gl_pathv[i]);
        globfree(&seeds);
    }
    return 0;
}
