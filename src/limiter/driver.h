/* The real functions, in the libraries that the program has loaded. */
#pragma once

#include "api.h"
#include "guest.h"

#include <stdatomic.h>

#define DECLARE_WRAPPER(name, since, ...) EXPORT unsigned name(__VA_ARGS__);
WRAPPED_FUNCTIONS(DECLARE_WRAPPER)

#define DECLARE_TYPE(name, since, ...) typedef unsigned name##_fn(__VA_ARGS__);
WRAPPED_FUNCTIONS(DECLARE_TYPE)
CALLED_FUNCTIONS(DECLARE_TYPE)

/* The wrapped ones come first. */
#define DECLARE_ENTRY(name, ...) ENTRY_##name,
enum entry {
    WRAPPED_FUNCTIONS(DECLARE_ENTRY) CALLED_FUNCTIONS(DECLARE_ENTRY) ENTRY_COUNT
};

extern __attribute__((visibility("hidden"))) void *_Atomic driver_entries[ENTRY_COUNT];

/* The driver's function of that name, or else one that returns "not found". The
 * first use of a library takes the loader's lock, so it must come before any
 * lock of ours. */
#define DRIVER(name) ((name##_fn *)driver_callable(ENTRY_##name))

void *driver_find_callable(enum entry entry);

static inline void *driver_callable(enum entry entry)
{
    void *function = atomic_load_explicit(&driver_entries[entry], memory_order_acquire);
    return function ? function : driver_find_callable(entry);
}

/* NULL if the library is not loaded, or is too old to have it. */
void *driver_find(enum entry entry);

/* Loads and starts NVML, which the program itself may have no use for. */
bool driver_start_nvml(void);

typedef void *dlsym_fn(void *handle, const char *name);
dlsym_fn *driver_real_dlsym(void);
