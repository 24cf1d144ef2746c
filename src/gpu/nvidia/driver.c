/* The driver's files: where they are, loading NVML from them, and which a container needs. */
#include <dlfcn.h>
#include <unistd.h>

#include "gpu/nvidia/nvidia.h"

#define LIBRARY "libnvidia-ml.so.1"

#if defined(__aarch64__)
#define MACHINE "aarch64"
#else
#define MACHINE "x86_64"
#endif
#define MULTIARCH "/usr/lib/" MACHINE "-linux-gnu"

/* clang-format off */
/* The host's, a driver container's, and those of GKE and Talos. */
static const char *const DRIVER_ROOTS[] = {
    "", "/run/nvidia/driver", "/home/kubernetes/bin/nvidia", "/usr/local/glibc", NULL};
static const char *const LIBRARY_DIRECTORIES[] = {
    MULTIARCH, MULTIARCH "/nvidia/current", "/usr/lib64", "/lib64", "/usr/lib", "/usr/local/lib", NULL};
static const char *const PROGRAM_DIRECTORIES[] = {"/usr/bin", "/bin", "/usr/local/bin", NULL};
static const char *const PROGRAMS[] = {
    "nvidia-smi", "nvidia-debugdump", "nvidia-cuda-mps-control", "nvidia-cuda-mps-server", NULL};
static const char *const SETTINGS[] = {
    "/etc/OpenCL/vendors/nvidia.icd", "/etc/vulkan/icd.d/nvidia_icd.json",
    "/usr/share/vulkan/icd.d/nvidia_icd.json", "/usr/share/glvnd/egl_vendor.d/10_nvidia.json",
    "/usr/share/vulkan/icd.d/nvidia_icd." MACHINE ".json", "/usr/share/nvidia/nvoptix.bin", NULL};
/* clang-format on */

/* The host's path of the very file, or NULL. A link stays inside its driver's root. */
static const char *find_file(struct gpu_set *set, const char *driver_root, const char *directory,
                             const char *name)
{
    struct sysroot inner = {gpu_text(set, "%s%s", set->root.path, driver_root), &set->arena};
    const char *path = sysroot_resolve(inner, gpu_text(set, "%s/%s", directory, name));
    return sysroot_has(inner, "%s", path) ? gpu_text(set, "%s%s", driver_root, path) : NULL;
}

const char *nvidia_module_version(struct sysroot root)
{
    return sysroot_read(root, "/sys/module/nvidia/version");
}

/* Of several drivers, the one that matches the module. */
void nvidia_locate_driver(struct gpu_set *set)
{
    struct nvidia *nvidia = set->state;
    nvidia->module_version = nvidia_module_version(set->root);
    nvidia->driver_root = "";
    for (const char *const *root = DRIVER_ROOTS; *root; root++) {
        for (const char *const *directory = LIBRARY_DIRECTORIES; *directory; directory++) {
            const char *path = find_file(set, *root, *directory, LIBRARY);
            bool matches =
                path && nvidia->module_version && text_ends_with(path, nvidia->module_version);
            if (path && (matches || !nvidia->library_path)) {
                nvidia->library_path = path;
                nvidia->driver_root = *root;
            }
            if (matches)
                return;
        }
    }
}

const char *nvidia_error(const struct nvidia *nvidia, unsigned code)
{
    return nvidia->nvml.ErrorString ? nvidia->nvml.ErrorString(code) : "an error";
}

static struct check explain_failure(struct gpu_set *set, unsigned code)
{
    const struct nvidia *nvidia = set->state;
    const char *path = text_or(nvidia->library_path, LIBRARY);
    if (code == NV_ERROR_LIB_RM_VERSION_MISMATCH)
        return (struct check){
            STAGE_LIBRARY, CHECK_FAILED,
            gpu_text(set, "%s does not match the loaded module, version %s", path,
                     text_or(nvidia->module_version, "unknown")),
            "Reboot the node, and keep the driver's packages out of automatic upgrades."};
    return (struct check){STAGE_LIBRARY, CHECK_FAILED,
                          gpu_text(set, "%s does not start: %s", path, nvidia_error(nvidia, code)),
                          code == NV_ERROR_NO_PERMISSION
                              ? "Run the agent privileged."
                              : "See what nvidia-smi and dmesg say on the node."};
}

bool nvidia_open(struct gpu_set *set, struct check *ret_failure)
{
    struct nvidia *nvidia = set->state;
    struct nvml *nvml = &nvidia->nvml;
    const char *path = nvidia->library_path
                           ? gpu_text(set, "%s%s", set->root.path, nvidia->library_path)
                           : LIBRARY;
    nvml->library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!nvml->library) {
        *ret_failure = (struct check){
            STAGE_LIBRARY, CHECK_FAILED,
            nvidia->library_path ? gpu_text(set, "cannot load %s", dlerror())
                                 : LIBRARY " is neither on the host nor under /run/nvidia/driver",
            "Install the driver's libraries, in the version of its kernel module."};
        return false;
    }

#define LOOK_UP(name, ...) *(void **)&nvml->name = dlsym(nvml->library, "nvml" #name);
    LOOK_UP(ErrorString, unsigned)
    NVML_FUNCTIONS(LOOK_UP)
#undef LOOK_UP

    char version[NV_DEVICE_UUID_V2_BUFFER_SIZE] = "";
    unsigned code = NVML(nvidia, Init_v2, );
    nvidia->is_initialised = code == NV_SUCCESS;
    if (nvidia->is_initialised)
        NVML(nvidia, SystemGetDriverVersion, version, sizeof(version));
    else
        *ret_failure = explain_failure(set, code);
    nvidia->version = arena_strdup(&set->arena, version);
    return nvidia->is_initialised;
}

void nvidia_close(struct nvidia *nvidia)
{
    FOR_EACH (card, nvidia->cards)
        if (card->last_sample)
            NVML(nvidia, GpmSampleFree, card->last_sample);
    if (nvidia->events)
        NVML(nvidia, EventSetFree, nvidia->events);
    if (nvidia->is_initialised)
        NVML(nvidia, Shutdown, );
    if (nvidia->nvml.library)
        dlclose(nvidia->nvml.library);
    VEC_FREE(nvidia->cards);
    VEC_FREE(nvidia->devices);
    *nvidia = (struct nvidia){0};
}

static void add_mount(struct gpu_set *set, const char *host_path, const char *directory,
                      const char *name)
{
    const char *container_path = gpu_text(set, "%s%s", directory, name);
    FOR_EACH (mount, set->mounts)
        if (text_equal(mount->container_path, container_path))
            return;
    if (host_path)
        VEC_PUSH(set->mounts, (struct gpu_mount){host_path, container_path});
}

/* Each goes under every name that it has, where the loaders of Debian and Red Hat look by default.
 * So no hook has to run ldconfig, as the host's root, in an image that anyone may have made. */
static void add_libraries(struct gpu_set *set, const char *directory)
{
    const struct nvidia *nvidia = set->state;
    const char *ending = gpu_text(set, ".so.%s", nvidia->version);
    struct texts names = sysroot_list(set->root, "%s%s", nvidia->driver_root, directory);
    FOR_EACH (name, names) {
        const char *path = text_mentions_any(*name, WORDS("nv", "cuda"))
                               ? find_file(set, nvidia->driver_root, directory, *name)
                               : NULL;
        /* The compiler for older cards does not carry the driver's version. */
        if (!path ||
            !(text_ends_with(path, ending) || text_starts_with(*name, "libnvidia-nvvm70.so")))
            continue;
        add_mount(set, path, MULTIARCH "/", *name);
        add_mount(set, path, "/usr/lib64/", *name);
        if (text_starts_with(*name,
                             "libcuda.so")) /* for those that search CUDA images' LD_LIBRARY_PATH */
            add_mount(set, path, "/usr/local/nvidia/lib64/", *name);
    }
}

void nvidia_find_mounts(struct gpu_set *set)
{
    const struct nvidia *nvidia = set->state;
    const char *root = nvidia->driver_root;
    if (!nvidia->library_path)
        return;

    /* Only beside NVML: another directory may hold the same names for 32 bits. */
    const char *path = nvidia->library_path + strlen(root);
    const char *directory = arena_strndup(&set->arena, path, (size_t)(strrchr(path, '/') - path));
    add_libraries(set, directory);
    if (text_starts_with(directory, MULTIARCH "/"))
        add_libraries(set, MULTIARCH);

    for (const char *const *program = PROGRAMS; *program; program++)
        for (const char *const *place = PROGRAM_DIRECTORIES; *place; place++)
            add_mount(set, find_file(set, root, *place, *program), "/usr/bin/", *program);
    for (const char *const *setting = SETTINGS; *setting; setting++)
        add_mount(set, find_file(set, root, "", *setting), "", *setting);
}
