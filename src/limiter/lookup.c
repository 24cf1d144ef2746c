/* Hands out the wrappers to programs that look for the driver's functions at
 * run time, through dlsym or cuGetProcAddress. The loader does it for those
 * that link to them. */
#include "driver.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define WRAPPER(name, since, ...) {#name, (void *)name, since},
static const struct wrapper {
    const char *name;
    void *function;
    int since;
} wrappers[] = {WRAPPED_FUNCTIONS(WRAPPER)};

enum {
    WRAPPER_COUNT = sizeof(wrappers) / sizeof(*wrappers)
};

static void *real_of(const struct wrapper *wrapper)
{
    return driver_find((enum entry)(wrapper - wrappers));
}

static const struct wrapper *wrapper_named(const char *name)
{
    /* Sanitizers and allocators call dlsym before libc's functions are fit to be
     * called. */
    if (!(name[0] == 'c' && name[1] == 'u') && !(name[0] == 'n' && name[1] == 'v'))
        return NULL;
    for (const struct wrapper *wrapper = wrappers; wrapper < wrappers + WRAPPER_COUNT; wrapper++)
        if (strcmp(wrapper->name, name) == 0)
            return wrapper;
    return NULL;
}

static void *dlsym_with_swap(void *handle, const char *name)
{
    const struct wrapper *wrapper = wrapper_named(name);
    void *real = real_of(wrapper);
    void *found = driver_real_dlsym()(handle, name);
    /* A program that probes for a function must not find one that only the
     * limiter has. */
    if (found == wrapper->function && !real)
        return driver_real_dlsym()(RTLD_NEXT, name);
    return found && found == real ? wrapper->function : found;
}

static void *dlsym_of_wrapper(void *handle, const char *name)
{
    (void)handle;
    return wrapper_named(name)->function;
}

struct order_search {
    uintptr_t caller;
    bool limiter_is_first;
};

static int stop_at_either(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct order_search *search = data;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        search->limiter_is_first = (uintptr_t)wrappers - start < segment->p_memsz;
        if (search->limiter_is_first || search->caller - start < segment->p_memsz)
            return 1;
    }
    return 0;
}

static bool loaded_after_limiter(const void *caller)
{
    struct order_search search = {.caller = (uintptr_t)caller};
    dl_iterate_phdr(stop_at_either, &search);
    return search.limiter_is_first;
}

/* Chooses the function that dlsym jumps to. */
dlsym_fn *lookup_choose(void *handle, const char *name, const void *caller);
dlsym_fn *lookup_choose(void *handle, const char *name, const void *caller)
{
    const struct wrapper *wrapper = wrapper_named(name);
    if (!wrapper)
        return driver_real_dlsym();
    if (handle != RTLD_NEXT)
        return dlsym_with_swap;
    /* A search that starts behind the limiter would reach the driver without
     * passing it. */
    return loaded_after_limiter(caller) && real_of(wrapper) ? dlsym_of_wrapper
                                                            : driver_real_dlsym();
}

/* glibc reads the meaning of RTLD_NEXT and RTLD_DEFAULT from its return
 * address, so dlsym must jump to it, and C cannot promise a jump. */
__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        ".balign 16\n"
        "dlsym:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "endbr64\n"
        "mov (%rsp), %rdx\n"
        "sub $24, %rsp\n"
        ".cfi_adjust_cfa_offset 24\n"
        "mov %rdi, (%rsp)\n"
        "mov %rsi, 8(%rsp)\n"
        "call lookup_choose\n"
        "mov (%rsp), %rdi\n"
        "mov 8(%rsp), %rsi\n"
        "add $24, %rsp\n"
        ".cfi_adjust_cfa_offset -24\n"
        "jmp *%rax\n"
#elif defined(__aarch64__)
        "hint 34\n" /* bti c */
        "stp x29, x30, [sp, -32]!\n"
        ".cfi_adjust_cfa_offset 32\n"
        ".cfi_rel_offset x30, 8\n"
        "stp x0, x1, [sp, 16]\n"
        "mov x2, x30\n"
        "bl lookup_choose\n"
        "mov x16, x0\n"
        "ldp x0, x1, [sp, 16]\n"
        "ldp x29, x30, [sp], 32\n"
        ".cfi_adjust_cfa_offset -32\n"
        ".cfi_restore x30\n"
        "br x16\n"
#else
#error "the limiter is written for x86-64 and arm64"
#endif
        ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");

/* The form of `base` that cuGetProcAddress is documented to give. */
static const struct wrapper *wrapper_by_version(const char *base, int version, uint64_t flags)
{
    bool per_thread = flags & CUK_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    size_t length = strlen(base);
    const struct wrapper *newest = NULL;
    for (const struct wrapper *wrapper = wrappers; wrapper < wrappers + WRAPPER_COUNT; wrapper++) {
        if (strncmp(wrapper->name, base, length) != 0 || wrapper->since > version)
            continue;
        const char *suffix = wrapper->name + length;
        if (!*suffix || strcmp(suffix, "_v2") == 0 || (per_thread && strcmp(suffix, "_ptsz") == 0))
            newest = wrapper;
    }
    return newest;
}

static void *swap_for_wrapper(void *found, const char *base, int version, uint64_t flags)
{
    const struct wrapper *expected = wrapper_by_version(base, version, flags);
    if (!expected)
        return found;
    for (const struct wrapper *wrapper = wrappers; wrapper < wrappers + WRAPPER_COUNT; wrapper++)
        if (found == wrapper->function)
            return found;
    if (found == real_of(expected))
        return expected->function;

    /* A driver may give an inner address in place of the one that it exports. */
    Dl_info symbol;
    if (!dladdr(found, &symbol) || symbol.dli_saddr != found)
        return real_of(expected) ? expected->function : found;
    const struct wrapper *named = wrapper_named(symbol.dli_sname);
    if (named)
        return named->function;
    WARN_ONCE("%s is newer than this limiter, and is not limited", symbol.dli_sname);
    return found;
}

unsigned cuGetProcAddress(const char *name, void **ret, int version, uint64_t flags)
{
    unsigned result = DRIVER(cuGetProcAddress)(name, ret, version, flags);
    if (result == CUR_SUCCESS && *ret)
        *ret = swap_for_wrapper(*ret, name, version, flags);
    return result;
}

unsigned cuGetProcAddress_v2(const char *name, void **ret, int version, uint64_t flags,
                             unsigned *ret_status)
{
    unsigned result = DRIVER(cuGetProcAddress_v2)(name, ret, version, flags, ret_status);
    if (result == CUR_SUCCESS && *ret)
        *ret = swap_for_wrapper(*ret, name, version, flags);
    return result;
}
