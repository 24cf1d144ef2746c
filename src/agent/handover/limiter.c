#include "agent/handover/limiter.h"

#include <sys/statvfs.h>

#define LIBRARY "libberth-limit.so"
#define PRELOAD "ld.so.preload"
#define LIBRARY_IN_CONTAINER "/usr/local/berth/" LIBRARY
#define SHARED_DIRECTORY "/usr/local/berth/shared"

/* As in the build directory, or as installed. */
static const char *read_library(struct arena *arena, size_t *ret_length)
{
    struct sysroot own = {"", arena};
    const char *program = sysroot_resolve(own, "/proc/self/exe"), *bytes = NULL;
    for (const char *const *place = WORDS("..", "../../lib/berth"); *place && !bytes; place++)
        bytes = sysroot_read_bytes(own, arena_printf(arena, "%s/%s/" LIBRARY, program, *place),
                                   ret_length);
    return bytes;
}

int limiter_install(struct sysroot root, const char *state_directory, struct error *err)
{
    size_t length;
    const char *library = read_library(root.arena, &length);
    if (!library)
        return error_set(err, LIBRARY " is neither beside berth nor in ../lib/berth");

    const char *path = arena_printf(root.arena, "%s/" LIBRARY, state_directory);
    const char *preload = arena_printf(root.arena, "%s/" PRELOAD, state_directory);
    if (sysroot_write_bytes(root, path, library, length, true, err) < 0 ||
        sysroot_write(root, preload, LIBRARY_IN_CONTAINER "\n", true, err) < 0)
        return -1;

    /* The loader would pass over it with a warning, and the program would run with no limit. */
    struct statvfs mount;
    if (statvfs(sysroot_locate(root, "%s", path), &mount) == 0 && mount.f_flag & ST_NOEXEC)
        return error_set(err, "%s is mounted noexec; give another as --state-dir", state_directory);
    return 0;
}

int limiter_add_edits(struct sysroot root, const char *state_directory, const char *settings_path,
                      struct cdi_edits *edits, struct error *err)
{
    VEC_PUSH(edits->mounts,
             (struct gpu_mount){arena_printf(root.arena, "%s/" LIBRARY, state_directory),
                                LIBRARY_IN_CONTAINER});
    VEC_PUSH(edits->mounts,
             (struct gpu_mount){arena_printf(root.arena, "%s/" PRELOAD, state_directory),
                                "/etc/" PRELOAD});
    VEC_PUSH(edits->mounts, (struct gpu_mount){settings_path, LIBRARY_IN_CONTAINER ".conf"});
    VEC_PUSH(edits->variables, "CUDA_DEVICE_MEMORY_SHARED_CACHE=" SHARED_DIRECTORY "/ledger");
    edits->scratch_directory = SHARED_DIRECTORY;

    SCOPED(buffer_free) struct buffer settings = {0};
    FOR_EACH (variable, edits->variables)
        buffer_printf(&settings, "%s\n", *variable);
    return sysroot_write(root, settings_path, buffer_text(&settings), false, err);
}
