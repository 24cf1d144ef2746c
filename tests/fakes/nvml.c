/* A fake libnvidia-ml for tests. Each answer is a file, read at each call, in the directory that is
 * named like the library with ".d" after it: KEY for the system, CARD/KEY and CARD/migN/KEY for
 * devices. A missing file means "not supported".
 *
 * In any of those directories, a file "error" holds a code for every call, "KEY.error" one for the
 * calls that read KEY, and a file "hang" stops every call for as long as it exists. Lines of "CARD
 * TYPE DATA" in the FIFO "events" are events. "held" is locked from nvmlInit to nvmlShutdown. */
#include "../../src/gpu/nvidia/nvml.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DECLARE(name, ...) unsigned nvml##name(__VA_ARGS__);
NVML_FUNCTIONS(DECLARE)
const char *nvmlErrorString(unsigned code);
unsigned nvmlInitWithFlags(unsigned flags);

enum {
    MOST_CARDS = 32,
    MIG_PLACES = 7,
    LONGEST_VALUE = 128
};

struct nvmlDevice_st {
    char directory[16];
};

struct nvmlEventSet_st {
    int fd, is_spoiled;
};

struct nvmlGpmSample_st {
    nvml_device device;
};

static struct nvmlDevice_st devices[MOST_CARDS][1 + MIG_PLACES];
static char home[PATH_MAX / 2];
static int held = -1;

static int open_file(nvml_device device, const char *key, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s/%s", home, device ? device->directory : ".", key);
    return open(path, flags | O_CLOEXEC, 0644);
}

static int read_text(nvml_device device, const char *key, char text[LONGEST_VALUE])
{
    int fd = open_file(device, key, O_RDONLY);
    ssize_t length = fd < 0 ? 0 : read(fd, text, LONGEST_VALUE - 1);
    text[length > 0 ? length : 0] = '\0';
    return fd >= 0 && close(fd) == 0;
}

static unsigned obstacle(nvml_device device)
{
    char text[LONGEST_VALUE];
    while (read_text(device, "hang", text))
        usleep(10 * 1000);
    return read_text(device, "error", text) ? (unsigned)strtoul(text, NULL, 10) : NV_SUCCESS;
}

__attribute__((format(scanf, 3, 4))) static unsigned answer(nvml_device device, const char *key,
                                                            const char *format, ...)
{
    char text[LONGEST_VALUE];
    unsigned code = held < 0 ? NV_ERROR_UNINITIALIZED : obstacle(device);
    snprintf(text, sizeof(text), "%s.error", key);
    if (!code && read_text(device, text, text))
        code = (unsigned)strtoul(text, NULL, 10);
    if (code || !read_text(device, key, text))
        return code ? code : NV_ERROR_NOT_SUPPORTED;
    va_list targets;
    va_start(targets, format);
    vsscanf(text, format, targets); /* NOLINT(cert-err34-c): the tests write these files */
    va_end(targets);
    return NV_SUCCESS;
}

#define KEY(format, ...) key_of((char[32]){0}, format, __VA_ARGS__)

__attribute__((format(printf, 2, 3))) static const char *key_of(char key[32], const char *format,
                                                                ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(key, 32, format, arguments);
    va_end(arguments);
    return key;
}

static int card_of(nvml_device device)
{
    return (int)((device - devices[0]) / (1 + MIG_PLACES));
}

static unsigned answer_text(nvml_device device, const char *key, char *text, unsigned size)
{
    char whole[LONGEST_VALUE] = "";
    unsigned code = answer(device, key, "%127[^\n]", whole);
    if (code == NV_SUCCESS)
        snprintf(text, size, "%s", whole);
    return code;
}

static unsigned answer_pci(nvml_device device, const char *key, nvml_pci *pci)
{
    answer(device, key, "%x:%x:%x", &pci->domain, &pci->bus, &pci->device);
    return answer_text(device, key, pci->busId, sizeof(pci->busId));
}

unsigned nvmlInit_v2(void)
{
    Dl_info library;
    char path[PATH_MAX];
    dladdr(devices, &library);
    snprintf(home, sizeof(home), "%.2000s.d", realpath(library.dli_fname, path) ? path : "");
    for (int card = 0; card < MOST_CARDS; card++)
        for (int place = 0; place <= MIG_PLACES; place++)
            snprintf(devices[card][place].directory, sizeof(devices[0][0].directory),
                     place ? "%d/mig%d" : "%d", card, place - 1);
    unsigned code = obstacle(NULL);
    if (code == NV_SUCCESS && (held = open_file(NULL, "held", O_RDONLY)) < 0)
        return NV_ERROR_DRIVER_NOT_LOADED;
    if (code == NV_SUCCESS)
        flock(held, LOCK_SH);
    return code;
}

unsigned nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return nvmlInit_v2();
}

unsigned nvmlShutdown(void)
{
    close(held);
    held = -1;
    return NV_SUCCESS;
}

const char *nvmlErrorString(unsigned code)
{
    return code == NV_SUCCESS                   ? "Success"
           : code == NV_ERROR_GPU_IS_LOST       ? "GPU is lost"
           : code == NV_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded"
                                                : "Unknown Error";
}

unsigned nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml_device *device)
{
    if (index >= MOST_CARDS)
        return NV_ERROR_INVALID_ARGUMENT;
    *device = devices[index];
    return obstacle(*device);
}

unsigned nvmlDeviceGetMigDeviceHandleByIndex(nvml_device card, unsigned place, nvml_device *device)
{
    char text[LONGEST_VALUE];
    *device = card + 1 + place;
    return place < MIG_PLACES && read_text(*device, "uuid", text) ? NV_SUCCESS : NV_ERROR_NOT_FOUND;
}

unsigned nvmlDeviceGetMemoryInfo_v2(nvml_device device, nvml_memory_v2 *memory)
{
    if (memory->version != NV_MEMORY_V2)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    return answer(device, "memory", "%llu %llu %llu %llu", &memory->total, &memory->reserved,
                  &memory->free, &memory->used);
}

unsigned nvmlDeviceGetGpuFabricInfoV(nvml_device device, nvml_fabric *fabric)
{
    char digits[33] = "";
    if ((fabric->version & 0xffffff) < sizeof(*fabric))
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    unsigned code = answer(device, "fabric", "%32s %u", digits, &fabric->cliqueId);
    for (size_t i = 0; i < sizeof(fabric->clusterUuid); i++)
        fabric->clusterUuid[i] =
            (unsigned char)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    fabric->status = NV_SUCCESS;
    fabric->state = NV_GPU_FABRIC_STATE_COMPLETED;
    return code;
}

unsigned nvmlDeviceGetAttributes_v2(nvml_device device, nvml_attributes *has)
{
    return answer(device, "attributes", "%u %u %u %u %u %u %u %u %llu", &has->multiprocessorCount,
                  &has->sharedCopyEngineCount, &has->sharedDecoderCount, &has->sharedEncoderCount,
                  &has->sharedJpegCount, &has->sharedOfaCount, &has->gpuInstanceSliceCount,
                  &has->computeInstanceSliceCount, &has->memorySizeMB);
}

unsigned nvmlDeviceGetFieldValues(nvml_device device, int count, nvml_field *fields)
{
    for (nvml_field *field = fields; field < fields + count; field++) {
        field->valueType = NV_VALUE_TYPE_UNSIGNED_LONG_LONG;
        field->nvmlReturn =
            answer(device, KEY("field%u", field->fieldId), "%llu", &field->value.ullVal);
    }
    return obstacle(device);
}

unsigned nvmlDeviceGetGridLicensableFeatures_v4(nvml_device device, nvml_features *features)
{
    features->isGridLicenseSupported = 1;
    features->licensableFeaturesCount = 1;
    return answer(device, "licensed", "%u", &features->gridLicensableFeatures[0].featureState);
}

/* Each of the files KIND0, KIND1 and so on has "PID BYTES PERCENT". */
static unsigned list_processes(nvml_device device, const char *kind, unsigned *count,
                               nvml_process *list)
{
    unsigned found = 0;
    while (found < *count && answer(device, KEY("%s%u", kind, found), "%u %llu", &list[found].pid,
                                    &list[found].usedGpuMemory) == NV_SUCCESS)
        found++;
    *count = found;
    return obstacle(device);
}

unsigned nvmlDeviceGetProcessUtilization(nvml_device device, nvml_process_sample *samples,
                                         unsigned *count, unsigned long long since_us)
{
    unsigned found = 0;
    while (found < *count && answer(device, KEY("compute%u", found), "%u %*u %u",
                                    &samples[found].pid, &samples[found].smUtil) == NV_SUCCESS)
        samples[found++].timeStamp = since_us + 1;
    *count = found;
    return found ? NV_SUCCESS : NV_ERROR_NOT_FOUND;
}

unsigned nvmlGpmSampleAlloc(nvml_gpm_sample *sample)
{
    *sample = calloc(1, sizeof(**sample));
    return NV_SUCCESS;
}

unsigned nvmlGpmSampleFree(nvml_gpm_sample sample)
{
    free(sample);
    return NV_SUCCESS;
}

unsigned nvmlGpmSampleGet(nvml_device device, nvml_gpm_sample sample)
{
    sample->device = device;
    return answer(device, "gpm1", "%*s");
}

unsigned nvmlGpmMetricsGet(nvml_gpm_request *request)
{
    if (request->version != NV_GPM_METRICS_GET_VERSION || request->sample1 == request->sample2)
        return NV_ERROR_INVALID_ARGUMENT;
    for (nvml_gpm_metric *metric = request->metrics;
         metric < request->metrics + request->numMetrics; metric++)
        metric->nvmlReturn =
            answer(request->sample2->device, KEY("gpm%u", metric->metricId), "%lf", &metric->value);
    return NV_SUCCESS;
}

unsigned nvmlEventSetCreate(nvml_event_set *set)
{
    *set = calloc(1, sizeof(**set));
    (*set)->fd = open_file(NULL, "events", O_RDWR);
    return NV_SUCCESS;
}

unsigned nvmlEventSetFree(nvml_event_set set)
{
    close(set->fd);
    free(set);
    return NV_SUCCESS;
}

unsigned nvmlDeviceRegisterEvents(nvml_device device, unsigned long long types, nvml_event_set set)
{
    (void)types;
    unsigned code = answer(device, "subscription", "%*s");
    set->is_spoiled |= code == NV_ERROR_UNKNOWN;
    return set->is_spoiled ? NV_ERROR_UNKNOWN : code == NV_ERROR_NOT_SUPPORTED ? NV_SUCCESS : code;
}

unsigned nvmlEventSetWait_v2(nvml_event_set set, nvml_event *event, unsigned timeout_ms)
{
    if (poll(&(struct pollfd){set->fd, .events = POLLIN}, 1, (int)timeout_ms) < 1)
        return NV_ERROR_TIMEOUT;
    char line[LONGEST_VALUE] = "", *end = line;
    while (end < line + sizeof(line) - 1 && read(set->fd, end, 1) == 1 && *end != '\n')
        end++;
    *event = (nvml_event){devices[strtoul(line, &end, 10) % MOST_CARDS], .gpuInstanceId = UINT_MAX,
                          UINT_MAX};
    event->eventType = strtoull(end, &end, 10);
    event->eventData = strtoull(end, NULL, 10);
    return NV_SUCCESS;
}

/* The rest each read one file. */
/* clang-format off */
#define D nvml_device device
unsigned nvmlSystemGetDriverVersion(char *text, unsigned size) { return answer_text(NULL, "driver", text, size); }
unsigned nvmlSystemGetCudaDriverVersion(int *version) { return answer(NULL, "cuda", "%d", version); }
unsigned nvmlDeviceGetCount_v2(unsigned *count) { return answer(NULL, "count", "%u", count); }
unsigned nvmlDeviceGetUUID(D, char *text, unsigned size) { return answer_text(device, "uuid", text, size); }
unsigned nvmlDeviceGetName(D, char *text, unsigned size) { return answer_text(device, "name", text, size); }
unsigned nvmlDeviceGetMinorNumber(D, unsigned *minor) { return answer(device, "minor", "%u", minor); }
unsigned nvmlDeviceGetPciInfo_v3(D, nvml_pci *pci) { return answer_pci(device, "pci", pci); }
unsigned nvmlDeviceGetCudaComputeCapability(D, int *major, int *minor) { return answer(device, "capability", "%d %d", major, minor); }
unsigned nvmlDeviceGetVirtualizationMode(D, unsigned *mode) { return answer(device, "virtualization", "%u", mode); }
unsigned nvmlDeviceGetMemoryInfo(D, nvml_memory *m) { return answer(device, "memory", "%llu %*u %llu %llu", &m->total, &m->free, &m->used); }
unsigned nvmlDeviceGetTopologyCommonAncestor(D, nvml_device other, unsigned *level) { return answer(device, KEY("level%d", card_of(other)), "%u", level); }
unsigned nvmlDeviceGetNvLinkState(D, unsigned link, unsigned *up) { *up = 1; return answer(device, KEY("link%u", link), "%*s"); }
unsigned nvmlDeviceGetNvLinkRemotePciInfo_v2(D, unsigned link, nvml_pci *pci) { return answer_pci(device, KEY("link%u", link), pci); }
unsigned nvmlDeviceGetNvLinkRemoteDeviceType(D, unsigned link, unsigned *type) { (void)link; return answer(device, "link-type", "%u", type); }
unsigned nvmlDeviceGetP2PStatus(D, nvml_device other, unsigned index, unsigned *status) { (void)other, (void)index; return answer(device, "p2p", "%u", status); }
unsigned nvmlDeviceGetMigMode(D, unsigned *mode, unsigned *pending) { return answer(device, "mig", "%u %u", mode, pending); }
unsigned nvmlDeviceGetMaxMigDeviceCount(D, unsigned *count) { *count = MIG_PLACES; return obstacle(device); }
unsigned nvmlDeviceGetGpuInstanceId(D, unsigned *id) { return answer(device, "instance", "%u", id); }
unsigned nvmlDeviceGetComputeInstanceId(D, unsigned *id) { return answer(device, "instance", "%*u %u", id); }
unsigned nvmlDeviceGetClockInfo(D, unsigned type, unsigned *mhz) { return answer(device, KEY("clock%u", type), "%u", mhz); }
unsigned nvmlDeviceGetTemperature(D, unsigned sensor, unsigned *degrees) { return answer(device, KEY("temperature%u", sensor), "%u", degrees); }
unsigned nvmlDeviceGetPowerUsage(D, unsigned *milliwatts) { return answer(device, "power", "%u", milliwatts); }
unsigned nvmlDeviceGetTotalEnergyConsumption(D, unsigned long long *mj) { return answer(device, "energy", "%llu", mj); }
unsigned nvmlDeviceGetPcieReplayCounter(D, unsigned *count) { return answer(device, "replays", "%u", count); }
unsigned nvmlDeviceGetPcieThroughput(D, unsigned way, unsigned *rate) { return answer(device, KEY("throughput%u", way), "%u", rate); }
unsigned nvmlDeviceGetUtilizationRates(D, nvml_utilization *use) { return answer(device, "utilization", "%u %u", &use->gpu, &use->memory); }
unsigned nvmlDeviceGetEncoderUtilization(D, unsigned *use, unsigned *period) { *period = 1; return answer(device, "encoder", "%u", use); }
unsigned nvmlDeviceGetDecoderUtilization(D, unsigned *use, unsigned *period) { *period = 1; return answer(device, "decoder", "%u", use); }
unsigned nvmlDeviceGetTotalEccErrors(D, unsigned type, unsigned since, unsigned long long *count) { return answer(device, KEY("ecc%u-%u", type, since), "%llu", count); }
unsigned nvmlDeviceGetRemappedRows(D, unsigned *c, unsigned *u, unsigned *pending, unsigned *failed) { return answer(device, "rows", "%u %u %u %u", c, u, pending, failed); }
unsigned nvmlDeviceGetComputeRunningProcesses_v3(D, unsigned *count, nvml_process *list) { return list_processes(device, "compute", count, list); }
unsigned nvmlDeviceGetGraphicsRunningProcesses_v3(D, unsigned *count, nvml_process *list) { return list_processes(device, "graphics", count, list); }
unsigned nvmlDeviceGetSupportedEventTypes(D, unsigned long long *types) { *types = NV_EVENT_XID | NV_EVENT_DOUBLE_BIT_ECC; return obstacle(device); }
/* clang-format on */
