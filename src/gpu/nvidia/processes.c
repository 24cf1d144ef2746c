/* Which processes use a card. The driver shows only those in the caller's PID namespace. */
#include <time.h>

#include "gpu/nvidia/nvidia.h"

enum {
    MOST_PROCESSES = 1024, /* of one device */
    BUSY_WINDOW_S = 5,
};

static struct gpu_process *find_process(struct gpu_reading *reading, size_t device, unsigned pid)
{
    FOR_EACH (process, reading->processes)
        if (process->device == device && process->pid == pid)
            return process;
    return NULL;
}

/* One that both computes and draws is in both lists, with all its memory in each. */
static void add_processes(const struct nvidia *nvidia, size_t device, bool that_draw,
                          struct gpu_reading *reading)
{
    nvml_process list[MOST_PROCESSES];
    nvml_device handle = nvidia->devices.items[device].handle;
    unsigned count = COUNT_OF(list);
    unsigned code = that_draw
                        ? NVML(nvidia, DeviceGetGraphicsRunningProcesses_v3, handle, &count, list)
                        : NVML(nvidia, DeviceGetComputeRunningProcesses_v3, handle, &count, list);
    for (unsigned i = 0; code == NV_SUCCESS && i < count; i++)
        if (list[i].usedGpuMemory <= INT64_MAX && !find_process(reading, device, list[i].pid))
            VEC_PUSH(reading->processes,
                     (struct gpu_process){device, list[i].pid,
                                          .memory_bytes = (int64_t)list[i].usedGpuMemory});
}

/* A process with no sample in the window has been idle. */
static void add_activity(const struct nvidia *nvidia, size_t device, struct gpu_reading *reading)
{
    nvml_process_sample samples[MOST_PROCESSES];
    unsigned count = COUNT_OF(samples);
    unsigned long long since_us = (unsigned long long)(time(NULL) - BUSY_WINDOW_S) * 1000000;
    unsigned code = NVML(nvidia, DeviceGetProcessUtilization, nvidia->devices.items[device].handle,
                         samples, &count, since_us);
    reading->knows_busy = code == NV_SUCCESS || code == NV_ERROR_NOT_FOUND;
    for (unsigned i = 0; code == NV_SUCCESS && i < count; i++) {
        struct gpu_process *process = find_process(reading, device, samples[i].pid);
        if (process)
            process->busy_percent = (int)LESSER(samples[i].smUtil, 100);
    }
}

void nvidia_list_processes(const struct gpu_set *set, size_t card, struct gpu_reading *reading)
{
    for (size_t device = 0; device < set->devices.count; device++) {
        if (set->devices.items[device].card != card)
            continue;
        add_processes(set->state, device, false, reading);
        add_processes(set->state, device, true, reading);
        add_activity(set->state, device, reading);
    }
}
