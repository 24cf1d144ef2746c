/* Devices, contexts and cuGetProcAddress. The fastest card is the last on the bus. */
#include "fake.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

pthread_mutex_t fake_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
_Thread_local cu_context fake_current;

static _Thread_local cu_context stack[8];
static _Thread_local int stacked;
static struct card *cards;
static int state_fd, visible[CARDS], visible_count;
static struct CUctx_st primaries[CARDS];

unsigned cuInit(unsigned flags)
{
    const char *order = getenv("CUDA_DEVICE_ORDER"), *chosen = getenv("CUDA_VISIBLE_DEVICES");
    const char *state = getenv("FAKE_CUDA_STATE");
    bool by_bus = order && strcmp(order, "PCI_BUS_ID") == 0;
    visible_count = 0;
    for (const char *digit = chosen ? chosen : "0,1,2"; *digit; digit++)
        if (*digit != ',')
            visible[visible_count++] = by_bus ? *digit - '0' : CARDS - 1 - (*digit - '0');
    state_fd = state ? open(state, O_RDWR | O_CLOEXEC) : -1;
    cards = mmap(NULL, CARDS * sizeof(*cards), PROT_READ | PROT_WRITE, MAP_SHARED, state_fd, 0);
    return flags || cards == MAP_FAILED ? CUR_ERROR_INVALID_VALUE : CUR_SUCCESS;
}

struct card *fake_card(int device)
{
    return device >= 0 && device < visible_count ? &cards[visible[device]] : NULL;
}

void fake_lock_cards(void)
{
    flock(state_fd, LOCK_EX);
}

void fake_unlock_cards(void)
{
    flock(state_fd, LOCK_UN);
}

unsigned cuDeviceGetCount(int *ret)
{
    *ret = visible_count;
    return CUR_SUCCESS;
}

unsigned cuDeviceGetUuid(cu_uuid *ret, int device)
{
    *ret = (cu_uuid){{0, 0, 0, (char)visible[device], 0x11, 0x11, 0x22, 0x22, 0x33, 0x33}};
    memset(ret->bytes + 10, 0x44, 6);
    return CUR_SUCCESS;
}

unsigned cuDeviceGetPCIBusId(char *ret, int size, int device)
{
    snprintf(ret, (size_t)size, "0000:%02X:00.0", 0x1a + visible[device]);
    return CUR_SUCCESS;
}

unsigned cuDeviceTotalMem_v2(size_t *ret, int device)
{
    *ret = CARD_BYTES;
    return fake_card(device) ? CUR_SUCCESS : INVALID_DEVICE;
}

static void activate(cu_context context, int device)
{
    context->device = device;
    context->active = true;
    context->legacy.context = context->per_thread.context = context;
}

static unsigned deactivate(cu_context context)
{
    fake_free_context(context);
    context->generation++;
    context->active = false;
    return CUR_SUCCESS;
}

unsigned cuCtxCreate_v2(cu_context *ret, unsigned flags, int device)
{
    (void)flags;
    activate(*ret = calloc(1, sizeof(**ret)), device);
    return cuCtxPushCurrent_v2(*ret);
}

unsigned cuCtxDestroy_v2(cu_context context)
{
    if (context == fake_current)
        cuCtxPopCurrent_v2(&context);
    return deactivate(context);
}

unsigned cuDevicePrimaryCtxRetain(cu_context *ret, int device)
{
    activate(*ret = &primaries[device], device);
    primaries[device].users++;
    return CUR_SUCCESS;
}

unsigned cuDevicePrimaryCtxRelease_v2(int device)
{
    return --primaries[device].users ? CUR_SUCCESS : deactivate(&primaries[device]);
}

unsigned cuGreenCtxCreate(cu_green_context *ret, void *resources, int device, unsigned flags)
{
    (void)resources, (void)flags;
    cu_context context = calloc(1, sizeof(*context));
    activate(context, device);
    *ret = (cu_green_context)context;
    return cuDevicePrimaryCtxRetain(&context->primary, device);
}

unsigned cuGreenCtxDestroy(cu_green_context green)
{
    cu_context context = (cu_context)green;
    context->generation++;
    return cuDevicePrimaryCtxRelease_v2(context->device);
}

unsigned cuDevicePrimaryCtxGetState(int device, unsigned *ret_flags, int *ret_active)
{
    *ret_flags = 0;
    *ret_active = primaries[device].active;
    return CUR_SUCCESS;
}

unsigned cuCtxPushCurrent_v2(cu_context context)
{
    stack[stacked++] = fake_current;
    fake_current = context;
    return CUR_SUCCESS;
}

unsigned cuCtxPopCurrent_v2(cu_context *ret)
{
    *ret = fake_current;
    fake_current = stack[--stacked];
    return CUR_SUCCESS;
}

unsigned cuCtxGetDevice(int *ret)
{
    if (!fake_current)
        return INVALID_CONTEXT;
    *ret = fake_current->device;
    return CUR_SUCCESS;
}

/* What a later driver might add, with other parameters. */
unsigned cuMemAlloc_v3(void)
{
    return 3;
}

static unsigned inner_allocate(cu_pointer *ret, size_t bytes)
{
    return cuMemAlloc_v2(ret, bytes);
}

static void *find(const char *name, const char *suffix, int version)
{
#define ROW(name, since, ...) {#name, (void *)name, since},
    static const struct {
        const char *name;
        void *function;
        int since;
    } rows[] = {CUDA_WRAPPED_FUNCTIONS(ROW){"cuMemAlloc_v3", (void *)cuMemAlloc_v3, 99000}};
    char whole[64];
    snprintf(whole, sizeof(whole), "%s%s", name, suffix);
    for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++)
        if (strcmp(rows[i].name, whole) == 0 && rows[i].since <= version)
            return rows[i].function;
    return NULL;
}

unsigned cuGetProcAddress(const char *name, void **ret, int version, uint64_t flags)
{
    *ret = find(name, "_v3", version);
    if (!*ret && flags == CUK_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        *ret = find(name, "_ptsz", INT_MAX);
    if (!*ret)
        *ret = find(name, "_v2", version);
    if (!*ret)
        *ret = find(name, "", version);
    if (*ret == (void *)cuMemAlloc_v2 && getenv("FAKE_CUDA_INNER_ADDRESSES"))
        *ret = (void *)inner_allocate;
    return *ret ? CUR_SUCCESS : CUR_ERROR_NOT_FOUND;
}

unsigned cuGetProcAddress_v2(const char *name, void **ret, int version, uint64_t flags,
                             unsigned *ret_status)
{
    unsigned result = cuGetProcAddress(name, ret, version, flags);
    if (ret_status)
        *ret_status = result != CUR_SUCCESS;
    return CUR_SUCCESS;
}

/* clang-format off */
unsigned cuCtxGetCurrent(cu_context *ret) { *ret = fake_current; return CUR_SUCCESS; }
unsigned cuCtxSetCurrent(cu_context context) { fake_current = context; return CUR_SUCCESS; }
unsigned cuCtxDestroy(cu_context context) { return cuCtxDestroy_v2(context); }
unsigned cuCtxFromGreenCtx(cu_context *ret, cu_green_context green) { *ret = (cu_context)green; return CUR_SUCCESS; }
unsigned cuDevicePrimaryCtxRelease(int device) { return cuDevicePrimaryCtxRelease_v2(device); }
unsigned cuDevicePrimaryCtxReset(int device) { return deactivate(&primaries[device]); }
unsigned cuDevicePrimaryCtxReset_v2(int device) { return deactivate(&primaries[device]); }
/* clang-format on */
