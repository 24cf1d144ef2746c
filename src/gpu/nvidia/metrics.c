/* The metrics of dcgm-exporter, as far as NVML has them. */
#include <limits.h>

#include "gpu/nvidia/nvidia.h"

#define MIB (1024.0 * 1024.0)

/* clang-format off */
enum {
    SM_CLOCK, MEM_CLOCK, MEMORY_TEMP, GPU_TEMP, POWER, ENERGY, REPLAYS, GPU_UTIL, COPY_UTIL, ENC_UTIL,
    DEC_UTIL, FB_FREE, FB_USED, FB_RESERVED, ECC_SINGLE, ECC_DOUBLE, NVLINK, LICENCE, ROWS_UNCORRECTABLE,
    ROWS_CORRECTABLE, REMAP_FAILURE, ENGINE_ACTIVE, TENSOR_ACTIVE, DRAM_ACTIVE, PCIE_TX, PCIE_RX,
};

#define DEV "DCGM_FI_DEV_"
#define PROF "DCGM_FI_PROF_"

const struct gpu_metric NVIDIA_METRICS[] = {
    [SM_CLOCK] = {DEV "SM_CLOCK", "Clock of the multiprocessors, in MHz.", false},
    [MEM_CLOCK] = {DEV "MEM_CLOCK", "Clock of the memory, in MHz.", false},
    [MEMORY_TEMP] = {DEV "MEMORY_TEMP", "Temperature of the memory, in degrees Celsius.", false},
    [GPU_TEMP] = {DEV "GPU_TEMP", "Temperature of the chip, in degrees Celsius.", false},
    [POWER] = {DEV "POWER_USAGE", "Power drawn, in watts.", false},
    [ENERGY] = {DEV "TOTAL_ENERGY_CONSUMPTION", "Energy used since the driver was loaded, in mJ.", true},
    [REPLAYS] = {DEV "PCIE_REPLAY_COUNTER", "PCIe packets that were sent again.", true},
    [GPU_UTIL] = {DEV "GPU_UTIL", "Percent of the time that a kernel ran.", false},
    [COPY_UTIL] = {DEV "MEM_COPY_UTIL", "Percent of the time that memory was read or written.", false},
    [ENC_UTIL] = {DEV "ENC_UTIL", "Use of the video encoder, in percent.", false},
    [DEC_UTIL] = {DEV "DEC_UTIL", "Use of the video decoder, in percent.", false},
    [FB_FREE] = {DEV "FB_FREE", "Memory that is free, in MiB.", false},
    [FB_USED] = {DEV "FB_USED", "Memory in use, in MiB.", false},
    [FB_RESERVED] = {DEV "FB_RESERVED", "Memory that the driver keeps, in MiB.", false},
    [ECC_SINGLE] = {DEV "ECC_SBE_VOL_TOTAL", "Memory errors corrected since the driver was loaded.", true},
    [ECC_DOUBLE] = {DEV "ECC_DBE_VOL_TOTAL", "Memory errors not corrected in that time.", true},
    [NVLINK] = {DEV "NVLINK_BANDWIDTH_TOTAL", "Data sent and received over NVLink, in KiB.", true},
    [LICENCE] = {DEV "VGPU_LICENSE_STATUS", "1 if a vGPU feature is licensed.", false},
    [ROWS_UNCORRECTABLE] = {DEV "UNCORRECTABLE_REMAPPED_ROWS", "Rows replaced after uncorrectable errors.", true},
    [ROWS_CORRECTABLE] = {DEV "CORRECTABLE_REMAPPED_ROWS", "Rows replaced after correctable errors.", true},
    [REMAP_FAILURE] = {DEV "ROW_REMAP_FAILURE", "1 if a row could not be replaced.", false},
    [ENGINE_ACTIVE] = {PROF "GR_ENGINE_ACTIVE", "Part of the time that the graphics engine worked.", false},
    [TENSOR_ACTIVE] = {PROF "PIPE_TENSOR_ACTIVE", "Part of the time that the tensor cores worked.", false},
    [DRAM_ACTIVE] = {PROF "DRAM_ACTIVE", "Part of the memory's bandwidth in use.", false},
    [PCIE_TX] = {PROF "PCIE_TX_BYTES", "Bytes sent over PCIe each second.", false},
    [PCIE_RX] = {PROF "PCIE_RX_BYTES", "Bytes received over PCIe each second.", false},
    {0},
};
/* clang-format on */

struct sampler {
    const struct gpu_set *set;
    const struct nvidia *nvidia;
    size_t card;
    nvml_device handle;
    struct gpu_reading *reading;
};

static void put_for(const struct sampler *sampler, size_t device, int metric, double value)
{
    VEC_PUSH(sampler->reading->samples,
             (struct gpu_sample){&NVIDIA_METRICS[metric], device, .value = value});
}

/* What is of the card stands for each of its MIG devices. */
static void put(const struct sampler *sampler, int metric, double value)
{
    for (size_t device = 0; device < sampler->set->devices.count; device++)
        if (sampler->set->devices.items[device].card == sampler->card)
            put_for(sampler, device, metric, value);
}

#define READ(sampler, name, ...)                                                                   \
    (NVML((sampler)->nvidia, name, (sampler)->handle, __VA_ARGS__) == NV_SUCCESS)

static bool read_field(const struct sampler *sampler, unsigned id, unsigned scope, double *ret)
{
    nvml_field field = {id, .scopeId = scope};
    if (!READ(sampler, DeviceGetFieldValues, 1, &field) || field.nvmlReturn != NV_SUCCESS)
        return false;
    *ret = field.valueType == NV_VALUE_TYPE_DOUBLE           ? field.value.dVal
           : field.valueType == NV_VALUE_TYPE_UNSIGNED_INT   ? field.value.uiVal
           : field.valueType == NV_VALUE_TYPE_SIGNED_INT     ? field.value.siVal
           : field.valueType == NV_VALUE_TYPE_UNSIGNED_SHORT ? field.value.usVal
                                                             : (double)field.value.ullVal;
    return true;
}

static void sample_sensors(const struct sampler *sampler)
{
    unsigned value;
    unsigned long long energy;
    double temperature;
    if (READ(sampler, DeviceGetClockInfo, NV_CLOCK_SM, &value))
        put(sampler, SM_CLOCK, value);
    if (READ(sampler, DeviceGetClockInfo, NV_CLOCK_MEM, &value))
        put(sampler, MEM_CLOCK, value);
    if (READ(sampler, DeviceGetTemperature, NV_TEMPERATURE_GPU, &value))
        put(sampler, GPU_TEMP, value);
    if (read_field(sampler, NV_FI_DEV_MEMORY_TEMP, 0, &temperature))
        put(sampler, MEMORY_TEMP, temperature);
    if (READ(sampler, DeviceGetPowerUsage, &value))
        put(sampler, POWER, value / 1000.0);
    if (READ(sampler, DeviceGetTotalEnergyConsumption, &energy))
        put(sampler, ENERGY, (double)energy);
}

static void sample_use(const struct sampler *sampler)
{
    nvml_utilization use;
    unsigned value, period;
    double sent, received;
    if (READ(sampler, DeviceGetUtilizationRates, &use)) {
        put(sampler, GPU_UTIL, use.gpu);
        put(sampler, COPY_UTIL, use.memory);
    }
    if (READ(sampler, DeviceGetEncoderUtilization, &value, &period))
        put(sampler, ENC_UTIL, value);
    if (READ(sampler, DeviceGetDecoderUtilization, &value, &period))
        put(sampler, DEC_UTIL, value);
    if (read_field(sampler, NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, UINT_MAX, &sent) &&
        read_field(sampler, NV_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, UINT_MAX, &received))
        put(sampler, NVLINK, sent + received);

    nvml_features features = {0};
    bool is_licensed = false;
    if (!READ(sampler, DeviceGetGridLicensableFeatures_v4, &features))
        return;
    for (size_t i = 0;
         i < LESSER(features.licensableFeaturesCount, COUNT_OF(features.gridLicensableFeatures));
         i++)
        is_licensed |= features.gridLicensableFeatures[i].featureState != 0;
    put(sampler, LICENCE, is_licensed);
}

static void sample_errors(const struct sampler *sampler)
{
    unsigned value, corrected, uncorrected, pending, failed;
    unsigned long long count;
    if (READ(sampler, DeviceGetPcieReplayCounter, &value))
        put(sampler, REPLAYS, value);
    if (READ(sampler, DeviceGetTotalEccErrors, NV_MEMORY_ERROR_TYPE_CORRECTED, NV_VOLATILE_ECC,
             &count))
        put(sampler, ECC_SINGLE, (double)count);
    if (sampler->reading->uncorrectable >= 0)
        put(sampler, ECC_DOUBLE, (double)sampler->reading->uncorrectable);
    if (READ(sampler, DeviceGetRemappedRows, &corrected, &uncorrected, &pending, &failed)) {
        put(sampler, ROWS_CORRECTABLE, corrected);
        put(sampler, ROWS_UNCORRECTABLE, uncorrected);
        put(sampler, REMAP_FAILURE, failed);
    }
}

static void sample_memory(const struct sampler *sampler, size_t device)
{
    nvml_memory_v2 memory = {.version = NV_MEMORY_V2};
    if (NVML(sampler->nvidia, DeviceGetMemoryInfo_v2, sampler->nvidia->devices.items[device].handle,
             &memory) != NV_SUCCESS)
        return;
    put_for(sampler, device, FB_FREE, (double)(memory.free >> 20));
    put_for(sampler, device, FB_USED, (double)(memory.used >> 20));
    put_for(sampler, device, FB_RESERVED, (double)(memory.reserved >> 20));
}

static void put_profile(const struct sampler *sampler, nvml_gpm_sample before, nvml_gpm_sample now)
{
    static const struct {
        unsigned id;
        int metric;
        double scale;
    } wanted[] = {
        {NV_GPM_METRIC_GRAPHICS_UTIL, ENGINE_ACTIVE, 0.01},
        {NV_GPM_METRIC_ANY_TENSOR_UTIL, TENSOR_ACTIVE, 0.01},
        {NV_GPM_METRIC_DRAM_BW_UTIL, DRAM_ACTIVE, 0.01},
        {NV_GPM_METRIC_PCIE_TX_PER_SEC, PCIE_TX, MIB},
        {NV_GPM_METRIC_PCIE_RX_PER_SEC, PCIE_RX, MIB},
    };
    nvml_gpm_request request = {NV_GPM_METRICS_GET_VERSION, COUNT_OF(wanted), before,
                                .sample2 = now};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        request.metrics[i].metricId = wanted[i].id;
    if (NVML(sampler->nvidia, GpmMetricsGet, &request) != NV_SUCCESS)
        return;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (request.metrics[i].nvmlReturn == NV_SUCCESS)
            put(sampler, wanted[i].metric, request.metrics[i].value * wanted[i].scale);
}

/* Hopper and later give averages between two samples. False for a card that has none. */
static bool sample_profile(const struct sampler *sampler)
{
    nvml_gpm_sample *last = &sampler->nvidia->cards.items[sampler->card].last_sample, now;
    if (NVML(sampler->nvidia, GpmSampleAlloc, &now) != NV_SUCCESS)
        return false;
    bool is_taken = READ(sampler, GpmSampleGet, now);
    if (is_taken && *last)
        put_profile(sampler, *last, now);

    nvml_gpm_sample spent = is_taken ? *last : now;
    *last = is_taken ? now : *last;
    if (spent)
        NVML(sampler->nvidia, GpmSampleFree, spent);
    return is_taken;
}

void nvidia_sample(const struct gpu_set *set, size_t card, struct gpu_reading *reading)
{
    const struct nvidia *nvidia = set->state;
    const struct sampler sampler = {set, nvidia, card, nvidia->cards.items[card].handle, reading};
    sample_sensors(&sampler);
    sample_use(&sampler);
    sample_errors(&sampler);
    for (size_t device = 0; device < set->devices.count; device++)
        if (set->devices.items[device].card == card)
            sample_memory(&sampler, device);

    unsigned kilobytes;
    if (nvidia->cards.items[card].is_partitioned || sample_profile(&sampler))
        return;
    if (READ(&sampler, DeviceGetPcieThroughput, NV_PCIE_UTIL_TX_BYTES, &kilobytes))
        put(&sampler, PCIE_TX, kilobytes * 1024.0);
    if (READ(&sampler, DeviceGetPcieThroughput, NV_PCIE_UTIL_RX_BYTES, &kilobytes))
        put(&sampler, PCIE_RX, kilobytes * 1024.0);
}
