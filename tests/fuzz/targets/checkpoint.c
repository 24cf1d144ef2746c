/* The kubelet's checkpoint, as a file in a directory of our own. Every entry that is read can be
 * found, and a file that is refused leaves the last one's. */
#include <stdio.h>
#include <unistd.h>

#include "agent/kubelet/checkpoint.h"
#include "fuzz.h"

#define ONE_ENTRY                                                                                  \
    "{\"Data\":{\"PodDeviceEntries\":[{\"PodUID\":\"u\",\"ContainerName\":\"c\","                  \
    "\"ResourceName\":\"r\"}]}}"

static char directory[] = "/tmp/berth-fuzz-XXXXXX", path[64];

static void clean_up(void)
{
    unlink(path);
    rmdir(directory);
}

static int refresh(struct checkpoint *checkpoint, const char *bytes, size_t length)
{
    unlink(path);
    FILE *file = fopen(path, "wbe");
    assert(file && fwrite(bytes, 1, length, file) == length);
    fclose(file);
    return checkpoint_refresh(checkpoint, directory, &(struct error){0});
}

void fuzz_checkpoint(struct arena *arena, const char *bytes, size_t length)
{
    (void)arena;
    if (!*path) {
        assert(mkdtemp(directory));
        snprintf(path, sizeof(path), "%s/kubelet_internal_checkpoint", directory);
        atexit(clean_up);
    }

    SCOPED(checkpoint_free) struct checkpoint checkpoint = {0};
    assert(refresh(&checkpoint, ONE_ENTRY, strlen(ONE_ENTRY)) == 0);
    if (refresh(&checkpoint, bytes, length) < 0)
        assert(checkpoint.entries.count == 1 && checkpoint_find(&checkpoint, "u", "c", "r"));
    FOR_EACH (entry, checkpoint.entries)
        assert(checkpoint_find(&checkpoint, entry->pod_uid, entry->container, entry->resource));
}
