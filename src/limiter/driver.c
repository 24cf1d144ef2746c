/* Nothing here takes a lock: a library's constructor may call CUDA while it
 * holds the loader's. Threads that race store the same values. */
#include "driver.h"

#include <dlfcn.h>

#define NAME(name, ...) #name,
static const char *const names[] = {WRAPPED_FUNCTIONS(NAME) CALLED_FUNCTIONS(NAME)};

static struct library {
    const char *soname;
    _Atomic bool bound;
} cuda = {.soname = "libcuda.so.1"}, nvml = {.soname = "libnvidia-ml.so.1"};

void *_Atomic driver_entries[ENTRY_COUNT];

dlsym_fn *driver_real_dlsym(void)
{
    static dlsym_fn *_Atomic real;
    if (!real)
        real = (dlsym_fn *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
    return real;
}

static struct library *library_of(enum entry entry)
{
    return names[entry][0] == 'c' ? &cuda : &nvml;
}

/* The handle is never closed, so the addresses outlive the program's own
 * dlclose. */
static void bind_library(struct library *library, int flags)
{
    if (library->bound)
        return;
    void *handle = dlopen(library->soname, RTLD_LAZY | flags);
    if (handle) {
        for (enum entry entry = 0; entry < ENTRY_COUNT; entry++)
            if (library_of(entry) == library)
                driver_entries[entry] = driver_real_dlsym()(handle, names[entry]);
        library->bound = true;
    }
    dlerror(); /* Our failures are not the program's to read. */
}

void *driver_find(enum entry entry)
{
    bind_library(library_of(entry), RTLD_NOLOAD);
    return driver_entries[entry];
}

static unsigned missing_from_cuda(void)
{
    return CUR_ERROR_NOT_FOUND;
}

static unsigned missing_from_nvml(void)
{
    return ML_ERROR_FUNCTION_NOT_FOUND;
}

void *driver_find_callable(enum entry entry)
{
    void *function = driver_find(entry);
    if (function)
        return function;
    return (void *)(library_of(entry) == &cuda ? missing_from_cuda : missing_from_nvml);
}

bool driver_start_nvml(void)
{
    bind_library(&nvml, 0);
    return DRIVER(nvmlInit_v2)() == ML_SUCCESS;
}
