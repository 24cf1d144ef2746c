/* The part of NVML that berth calls. A test holds these declarations against NVIDIA's header. Its
 * enums are `unsigned` here. */
#pragma once

typedef struct nvmlDevice_st *nvml_device;
typedef struct nvmlEventSet_st *nvml_event_set;
typedef struct nvmlGpmSample_st *nvml_gpm_sample;

enum {
    NV_SUCCESS = 0,
    NV_ERROR_UNINITIALIZED = 1,
    NV_ERROR_INVALID_ARGUMENT = 2,
    NV_ERROR_NOT_SUPPORTED = 3,
    NV_ERROR_NO_PERMISSION = 4,
    NV_ERROR_NOT_FOUND = 6,
    NV_ERROR_DRIVER_NOT_LOADED = 9,
    NV_ERROR_TIMEOUT = 10,
    NV_ERROR_FUNCTION_NOT_FOUND = 13,
    NV_ERROR_GPU_IS_LOST = 15,
    NV_ERROR_RESET_REQUIRED = 16,
    NV_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    NV_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
    NV_ERROR_UNKNOWN = 999,

    NV_DEVICE_UUID_V2_BUFFER_SIZE = 96,
    NV_NVLINK_MAX_LINKS = 18,
    NV_NVLINK_DEVICE_TYPE_SWITCH = 2,
    NV_P2P_CAPS_INDEX_NVLINK = 2,
    NV_P2P_STATUS_OK = 0,
    NV_TOPOLOGY_SYSTEM = 50,
    NV_GPU_FABRIC_STATE_COMPLETED = 3,
    NV_GPU_VIRTUALIZATION_MODE_VGPU = 2,
    NV_CLOCK_SM = 1,
    NV_CLOCK_MEM = 2,
    NV_TEMPERATURE_GPU = 0,
    NV_PCIE_UTIL_TX_BYTES = 0,
    NV_PCIE_UTIL_RX_BYTES = 1,
    NV_MEMORY_ERROR_TYPE_CORRECTED = 0,
    NV_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
    NV_VOLATILE_ECC = 0,

    NV_FI_DEV_MEMORY_TEMP = 82,
    NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX = 138,
    NV_FI_DEV_NVLINK_THROUGHPUT_DATA_RX = 139,
    NV_VALUE_TYPE_DOUBLE = 0,
    NV_VALUE_TYPE_UNSIGNED_INT = 1,
    NV_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
    NV_VALUE_TYPE_SIGNED_INT = 5,
    NV_VALUE_TYPE_UNSIGNED_SHORT = 6,

    NV_GPM_METRICS_GET_VERSION = 1,
    NV_GPM_METRIC_GRAPHICS_UTIL = 1,
    NV_GPM_METRIC_ANY_TENSOR_UTIL = 5,
    NV_GPM_METRIC_DRAM_BW_UTIL = 10,
    NV_GPM_METRIC_PCIE_TX_PER_SEC = 20,
    NV_GPM_METRIC_PCIE_RX_PER_SEC = 21,
    NV_GPM_METRIC_MAX = 333,

    NV_EVENT_DOUBLE_BIT_ECC = 2,
    NV_EVENT_XID = 8,
    NV_MEMORY_V2 = 0x02000028,
    NV_FABRIC_V2 = 0x02000024,
};

typedef struct {
    char busIdLegacy[16];
    unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
    char busId[32];
} nvml_pci;

typedef struct {
    unsigned long long total, free, used;
} nvml_memory;

typedef struct {
    unsigned version;
    unsigned long long total, reserved, free, used;
} nvml_memory_v2;

typedef struct {
    unsigned gpu, memory;
} nvml_utilization;

typedef struct {
    unsigned multiprocessorCount, sharedCopyEngineCount, sharedDecoderCount, sharedEncoderCount;
    unsigned sharedJpegCount, sharedOfaCount, gpuInstanceSliceCount, computeInstanceSliceCount;
    unsigned long long memorySizeMB;
} nvml_attributes;

typedef struct {
    nvml_device device;
    unsigned long long eventType, eventData;
    unsigned gpuInstanceId, computeInstanceId;
} nvml_event;

typedef struct {
    unsigned version;
    unsigned char clusterUuid[16];
    unsigned status, cliqueId;
    unsigned char state;
    unsigned healthMask;
} nvml_fabric;

typedef union {
    double dVal;
    int siVal;
    unsigned uiVal;
    unsigned long long ullVal;
    unsigned short usVal;
} nvml_value;

typedef struct {
    unsigned fieldId, scopeId;
    long long timestamp, latencyUsec;
    unsigned valueType, nvmlReturn;
    nvml_value value;
} nvml_field;

typedef struct {
    unsigned metricId, nvmlReturn;
    double value;
    char *metricInfo[3];
} nvml_gpm_metric;

typedef struct {
    unsigned version, numMetrics;
    nvml_gpm_sample sample1, sample2;
    nvml_gpm_metric metrics[NV_GPM_METRIC_MAX];
} nvml_gpm_request;

typedef struct {
    unsigned featureCode, featureState;
    char licenseInfo[128], productName[128];
    unsigned featureEnabled, licenseExpiry[4];
} nvml_feature;

typedef struct {
    int isGridLicenseSupported;
    unsigned licensableFeaturesCount;
    nvml_feature gridLicensableFeatures[3];
} nvml_features;

typedef struct {
    unsigned pid;
    unsigned long long usedGpuMemory;
    unsigned gpuInstanceId, computeInstanceId;
} nvml_process;

typedef struct {
    unsigned pid;
    unsigned long long timeStamp;
    unsigned smUtil, memUtil, encUtil, decUtil;
} nvml_process_sample;

/* Each is named without its "nvml", and returns one of the NV_SUCCESS or NV_ERROR_ codes. */
/* clang-format off */
#define NVML_FUNCTIONS(X) \
    X(Init_v2, void) \
    X(Shutdown, void) \
    X(SystemGetDriverVersion, char *, unsigned) \
    X(SystemGetCudaDriverVersion, int *) \
    X(DeviceGetCount_v2, unsigned *) \
    X(DeviceGetHandleByIndex_v2, unsigned, nvml_device *) \
    X(DeviceGetUUID, nvml_device, char *, unsigned) \
    X(DeviceGetName, nvml_device, char *, unsigned) \
    X(DeviceGetMinorNumber, nvml_device, unsigned *) \
    X(DeviceGetPciInfo_v3, nvml_device, nvml_pci *) \
    X(DeviceGetCudaComputeCapability, nvml_device, int *, int *) \
    X(DeviceGetVirtualizationMode, nvml_device, unsigned *) \
    X(DeviceGetGpuFabricInfoV, nvml_device, nvml_fabric *) \
    X(DeviceGetMemoryInfo, nvml_device, nvml_memory *) \
    X(DeviceGetMemoryInfo_v2, nvml_device, nvml_memory_v2 *) \
    X(DeviceGetTopologyCommonAncestor, nvml_device, nvml_device, unsigned *) \
    X(DeviceGetNvLinkState, nvml_device, unsigned, unsigned *) \
    X(DeviceGetNvLinkRemotePciInfo_v2, nvml_device, unsigned, nvml_pci *) \
    X(DeviceGetNvLinkRemoteDeviceType, nvml_device, unsigned, unsigned *) \
    X(DeviceGetP2PStatus, nvml_device, nvml_device, unsigned, unsigned *) \
    X(DeviceGetMigMode, nvml_device, unsigned *, unsigned *) \
    X(DeviceGetMaxMigDeviceCount, nvml_device, unsigned *) \
    X(DeviceGetMigDeviceHandleByIndex, nvml_device, unsigned, nvml_device *) \
    X(DeviceGetGpuInstanceId, nvml_device, unsigned *) \
    X(DeviceGetComputeInstanceId, nvml_device, unsigned *) \
    X(DeviceGetAttributes_v2, nvml_device, nvml_attributes *) \
    X(DeviceGetClockInfo, nvml_device, unsigned, unsigned *) \
    X(DeviceGetTemperature, nvml_device, unsigned, unsigned *) \
    X(DeviceGetPowerUsage, nvml_device, unsigned *) \
    X(DeviceGetTotalEnergyConsumption, nvml_device, unsigned long long *) \
    X(DeviceGetPcieReplayCounter, nvml_device, unsigned *) \
    X(DeviceGetPcieThroughput, nvml_device, unsigned, unsigned *) \
    X(DeviceGetUtilizationRates, nvml_device, nvml_utilization *) \
    X(DeviceGetEncoderUtilization, nvml_device, unsigned *, unsigned *) \
    X(DeviceGetDecoderUtilization, nvml_device, unsigned *, unsigned *) \
    X(DeviceGetFieldValues, nvml_device, int, nvml_field *) \
    X(DeviceGetTotalEccErrors, nvml_device, unsigned, unsigned, unsigned long long *) \
    X(DeviceGetRemappedRows, nvml_device, unsigned *, unsigned *, unsigned *, unsigned *) \
    X(DeviceGetGridLicensableFeatures_v4, nvml_device, nvml_features *) \
    X(DeviceGetComputeRunningProcesses_v3, nvml_device, unsigned *, nvml_process *) \
    X(DeviceGetGraphicsRunningProcesses_v3, nvml_device, unsigned *, nvml_process *) \
    X(DeviceGetProcessUtilization, nvml_device, nvml_process_sample *, unsigned *, unsigned long long) \
    X(GpmSampleAlloc, nvml_gpm_sample *) \
    X(GpmSampleFree, nvml_gpm_sample) \
    X(GpmSampleGet, nvml_device, nvml_gpm_sample) \
    X(GpmMetricsGet, nvml_gpm_request *) \
    X(EventSetCreate, nvml_event_set *) \
    X(EventSetFree, nvml_event_set) \
    X(DeviceGetSupportedEventTypes, nvml_device, unsigned long long *) \
    X(DeviceRegisterEvents, nvml_device, unsigned long long, nvml_event_set) \
    X(EventSetWait_v2, nvml_event_set, nvml_event *, unsigned)
/* clang-format on */
