/* The part of the CUDA driver and of NVML that the limiter wraps or calls. A
 * test holds these declarations against NVIDIA's headers. Their enums are
 * `unsigned` here. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef unsigned long long cu_pointer;
typedef unsigned long long cu_handle;
typedef struct CUctx_st *cu_context;
typedef struct CUgreenCtx_st *cu_green_context;
typedef struct CUstream_st *cu_stream;
typedef struct CUevent_st *cu_event;
typedef struct CUfunc_st *cu_function;
typedef struct CUgraphExec_st *cu_graph;
typedef struct CUarray_st *cu_array;
typedef struct CUmipmappedArray_st *cu_mipmap;
typedef struct CUmemPoolHandle_st *cu_pool;
typedef struct nvmlDevice_st *ml_device;

enum {
    CUR_SUCCESS = 0,
    CUR_ERROR_INVALID_VALUE = 1,
    CUR_ERROR_OUT_OF_MEMORY = 2,
    CUR_ERROR_NOT_FOUND = 500,
    CUR_ERROR_NOT_READY = 600,

    CUK_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2,
    CUK_STREAM_PER_THREAD = 2,
    CUK_STREAM_CAPTURE_STATUS_NONE = 0,
    CUK_STREAM_CAPTURE_MODE_RELAXED = 2,
    CUK_EVENT_DEFAULT = 0,
    CUK_MEM_LOCATION_TYPE_DEVICE = 1,
    CUK_MEM_ALLOCATION_TYPE_MANAGED = 2,
    CUK_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5,
    CUK_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT = 2,

    CUR_ARRAY3D_LAYERED = 0x01,
    CUR_ARRAY3D_CUBEMAP = 0x04,
    CUR_ARRAY3D_SPARSE = 0x40,
    CUR_ARRAY3D_DEFERRED_MAPPING = 0x80,
    CUK_AD_FORMAT_UNSIGNED_INT8 = 0x01,
    CUK_AD_FORMAT_UNSIGNED_INT32 = 0x03,
    CUK_AD_FORMAT_SIGNED_INT8 = 0x08,
    CUK_AD_FORMAT_SIGNED_INT32 = 0x0a,
    CUK_AD_FORMAT_FLOAT = 0x20,
    CUK_AD_FORMAT_BC1_UNORM = 0x91,
    CUK_AD_FORMAT_BC7_UNORM_SRGB = 0x9e,
    CUK_AD_FORMAT_UNORM_INT8X1 = 0xc0,
    CUK_AD_FORMAT_UNORM_INT8X4 = 0xc2,
    CUK_AD_FORMAT_SNORM_INT8X1 = 0xc6,
    CUK_AD_FORMAT_SNORM_INT8X4 = 0xc8,

    ML_SUCCESS = 0,
    ML_ERROR_NO_PERMISSION = 4,
    ML_ERROR_FUNCTION_NOT_FOUND = 13,
    ML_DEVICE_UUID_V2_BUFFER_SIZE = 96,
};

typedef struct {
    char bytes[16];
} cu_uuid;

typedef struct {
    size_t Width, Height;
    unsigned Format, NumChannels;
} cu_array_shape;

typedef struct {
    size_t Width, Height, Depth;
    unsigned Format, NumChannels, Flags;
} cu_array3d_shape;

typedef struct {
    unsigned type;
    int id;
} cu_location;

typedef struct {
    unsigned type, requestedHandleTypes;
    cu_location location;
    void *win32HandleMetaData;
    unsigned char allocFlags[8];
} cu_memory_properties;

typedef struct {
    unsigned allocType, handleTypes;
    cu_location location;
    void *win32SecurityAttributes;
    size_t maxSize;
    unsigned short usage;
    unsigned char reserved[54];
} cu_pool_properties;

typedef struct {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    cu_stream hStream;
    void *attrs;
    unsigned numAttrs;
} cu_launch_config;

typedef struct {
    cu_function function;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    cu_stream hStream;
    void **kernelParams;
} cu_device_launch;

typedef struct {
    unsigned long long total, free, used;
} ml_memory;

typedef struct {
    unsigned version;
    unsigned long long total, reserved, free, used;
} ml_memory_v2;

/* clang-format off */
#define KERNEL_PARAMETERS cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, cu_stream stream, \
    void **parameters

/* A function and its twin, for which stream 0 is the thread's own. */
#define WITH_PTSZ(X, name, since, since_ptsz, ...) \
    X(name, since, __VA_ARGS__) X(name##_ptsz, since_ptsz, __VA_ARGS__)

/* X(name, the CUDA version from which cuGetProcAddress gives this form, parameters...) */
#define CUDA_WRAPPED_FUNCTIONS(X) \
    X(cuGetProcAddress, 11030, const char *name, void **ret, int version, uint64_t flags) \
    X(cuGetProcAddress_v2, 12000, const char *name, void **ret, int version, uint64_t flags, unsigned *ret_status) \
    X(cuMemAlloc_v2, 3020, cu_pointer *ret, size_t bytes) \
    X(cuMemAllocManaged, 6000, cu_pointer *ret, size_t bytes, unsigned flags) \
    X(cuMemAllocPitch_v2, 3020, cu_pointer *ret, size_t *ret_pitch, size_t width, size_t height, unsigned element_bytes) \
    X(cuMemFree_v2, 3020, cu_pointer pointer) \
    X(cuArrayCreate_v2, 3020, cu_array *ret, const cu_array_shape *shape) \
    X(cuArray3DCreate_v2, 3020, cu_array *ret, const cu_array3d_shape *shape) \
    X(cuArrayDestroy, 2000, cu_array array) \
    X(cuMipmappedArrayCreate, 5000, cu_mipmap *ret, const cu_array3d_shape *shape, unsigned levels) \
    X(cuMipmappedArrayDestroy, 5000, cu_mipmap mipmap) \
    X(cuMemCreate, 10020, cu_handle *ret, size_t bytes, const cu_memory_properties *properties, unsigned long long flags) \
    X(cuMemRelease, 10020, cu_handle handle) \
    X(cuMemRetainAllocationHandle, 11000, cu_handle *ret, void *address) \
    X(cuMemMap, 10020, cu_pointer address, size_t bytes, size_t offset, cu_handle handle, unsigned long long flags) \
    X(cuMemUnmap, 10020, cu_pointer address, size_t bytes) \
    WITH_PTSZ(X, cuMemAllocAsync, 11020, 11020, cu_pointer *ret, size_t bytes, cu_stream stream) \
    WITH_PTSZ(X, cuMemAllocFromPoolAsync, 11020, 11020, cu_pointer *ret, size_t bytes, cu_pool pool, cu_stream stream) \
    WITH_PTSZ(X, cuMemFreeAsync, 11020, 11020, cu_pointer pointer, cu_stream stream) \
    X(cuMemPoolCreate, 11020, cu_pool *ret, const cu_pool_properties *properties) \
    X(cuMemGetDefaultMemPool, 13000, cu_pool *ret, cu_location *location, unsigned type) \
    X(cuMemGetMemPool, 13000, cu_pool *ret, cu_location *location, unsigned type) \
    X(cuMemPoolDestroy, 11020, cu_pool pool) \
    X(cuMemPoolTrimTo, 11020, cu_pool pool, size_t kept_bytes) \
    X(cuDeviceGraphMemTrim, 11040, int device) \
    WITH_PTSZ(X, cuStreamSynchronize, 2000, 7000, cu_stream stream) \
    X(cuEventSynchronize, 2000, cu_event event) \
    X(cuCtxSynchronize, 2000, void) \
    X(cuCtxSynchronize_v2, 13000, cu_context context) \
    X(cuCtxDestroy, 2000, cu_context context) \
    X(cuCtxDestroy_v2, 4000, cu_context context) \
    X(cuGreenCtxDestroy, 12040, cu_green_context green) \
    X(cuDevicePrimaryCtxRelease, 7000, int device) \
    X(cuDevicePrimaryCtxRelease_v2, 11000, int device) \
    X(cuDevicePrimaryCtxReset, 7000, int device) \
    X(cuDevicePrimaryCtxReset_v2, 11000, int device) \
    X(cuMemGetInfo_v2, 3020, size_t *ret_free, size_t *ret_total) \
    X(cuDeviceTotalMem_v2, 3020, size_t *ret, int device) \
    WITH_PTSZ(X, cuLaunchKernel, 4000, 7000, KERNEL_PARAMETERS, void **extra) \
    WITH_PTSZ(X, cuLaunchKernelEx, 11060, 11060, const cu_launch_config *config, cu_function function, void **parameters, void **extra) \
    WITH_PTSZ(X, cuLaunchCooperativeKernel, 9000, 9000, KERNEL_PARAMETERS) \
    WITH_PTSZ(X, cuGraphLaunch, 10000, 10000, cu_graph graph, cu_stream stream) \
    X(cuLaunchCooperativeKernelMultiDevice, 9000, cu_device_launch *launches, unsigned count, unsigned flags) \
    X(cuLaunch, 2000, cu_function function) \
    X(cuLaunchGrid, 2000, cu_function function, int width, int height) \
    X(cuLaunchGridAsync, 2000, cu_function function, int width, int height, cu_stream stream)

#define WRAPPED_FUNCTIONS(X) \
    CUDA_WRAPPED_FUNCTIONS(X) \
    X(nvmlDeviceGetMemoryInfo, 0, ml_device device, ml_memory *ret) \
    X(nvmlDeviceGetMemoryInfo_v2, 0, ml_device device, ml_memory_v2 *ret)

#define CALLED_FUNCTIONS(X) \
    X(cuDeviceGetCount, 2000, int *ret) \
    X(cuDeviceGetUuid, 9020, cu_uuid *ret, int device) \
    X(cuDeviceGetPCIBusId, 4010, char *ret, int size, int device) \
    X(cuDeviceGetMemPool, 11020, cu_pool *ret, int device) \
    X(cuDeviceGetDefaultMemPool, 11020, cu_pool *ret, int device) \
    X(cuDeviceGetGraphMemAttribute, 11040, int device, unsigned attribute, void *ret) \
    X(cuDevicePrimaryCtxGetState, 7000, int device, unsigned *ret_flags, int *ret_active) \
    X(cuDevicePrimaryCtxRetain, 7000, cu_context *ret, int device) \
    X(cuCtxFromGreenCtx, 12040, cu_context *ret, cu_green_context green) \
    X(cuCtxGetCurrent, 4000, cu_context *ret) \
    X(cuCtxGetDevice, 2000, int *ret) \
    X(cuCtxPushCurrent_v2, 4000, cu_context context) \
    X(cuCtxPopCurrent_v2, 4000, cu_context *ret) \
    X(cuMemPoolGetAttribute, 11020, cu_pool pool, unsigned attribute, void *ret) \
    X(cuStreamGetCtx, 9020, cu_stream stream, cu_context *ret) \
    X(cuStreamIsCapturing, 10000, cu_stream stream, unsigned *ret) \
    X(cuThreadExchangeStreamCaptureMode, 10010, unsigned *mode) \
    X(cuEventCreate, 2000, cu_event *ret, unsigned flags) \
    X(cuEventDestroy_v2, 4000, cu_event event) \
    X(cuEventRecord, 2000, cu_event event, cu_stream stream) \
    X(cuEventQuery, 2000, cu_event event) \
    X(cuEventElapsedTime, 2000, float *ret_ms, cu_event start, cu_event end) \
    X(nvmlInit_v2, 0, void) \
    X(nvmlDeviceGetCount_v2, 0, unsigned *ret) \
    X(nvmlDeviceGetHandleByIndex_v2, 0, unsigned index, ml_device *ret) \
    X(nvmlDeviceGetUUID, 0, ml_device device, char *ret, unsigned size)
/* clang-format on */
