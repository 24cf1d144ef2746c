/* What the files of the NVIDIA backend share. */
#pragma once

#include "gpu/gpu.h"
#include "gpu/nvidia/nvml.h"

struct nvml {
    void *library;
    const char *(*ErrorString)(unsigned);
#define DECLARE(name, ...) unsigned (*name)(__VA_ARGS__);
    NVML_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Calls a function that an older driver may lack. */
#define NVML(nvidia, name, ...)                                                                    \
    ((nvidia)->nvml.name ? (nvidia)->nvml.name(__VA_ARGS__) : NV_ERROR_FUNCTION_NOT_FOUND)

/* Whether a call went wrong, as opposed to asking for what is not to be had. A card in MIG mode
 * keeps its total from those without privilege. */
static inline bool nvml_has_failed(unsigned code)
{
    return code != NV_SUCCESS && code != NV_ERROR_NOT_SUPPORTED && code != NV_ERROR_NO_PERMISSION &&
           code != NV_ERROR_FUNCTION_NOT_FOUND;
}

struct nvidia_card {
    nvml_device handle;
    unsigned minor;
    int64_t memory_mib;
    bool is_mig_capable, is_partitioned;
    const char *layout;          /* from nvidia_describe_layout */
    nvml_gpm_sample last_sample; /* only this card's probe touches it */
};

/* In step with the set's devices. */
struct nvidia_device {
    nvml_device handle;
    const char *profile; /* such as 1g.10gb; NULL for a whole card */
    nvml_attributes attributes;
};

struct nvidia {
    struct nvml nvml;
    bool is_initialised;
    const char *driver_root;    /* "", or a driver container's */
    const char *library_path;   /* the host's path of the very file; NULL if the loader found it */
    const char *module_version; /* NULL if it cannot be read */
    const char *version;
    nvml_event_set events;
    VEC(struct nvidia_card) cards;
    VEC(struct nvidia_device) devices;
};

/* driver.c */
void nvidia_locate_driver(struct gpu_set *set);
const char *nvidia_module_version(struct sysroot root);

/* Loads and starts NVML. If that fails, says why in the check. */
bool nvidia_open(struct gpu_set *set, struct check *ret_failure);
void nvidia_close(struct nvidia *nvidia);
const char *nvidia_error(const struct nvidia *nvidia, unsigned code);

/* Lists the driver's files for containers. */
void nvidia_find_mounts(struct gpu_set *set);

/* mig.c */
void nvidia_add_mig_devices(struct gpu_set *set, size_t card, const struct gpu_device *whole,
                            const struct gpu_options *options);

/* Changes whenever the card's MIG devices do. NULL if it cannot be told. */
const char *nvidia_describe_layout(const struct nvidia *nvidia, nvml_device handle,
                                   struct arena *arena);

/* links.c */
void nvidia_measure_links(struct gpu_set *set);
const char *nvidia_bus_id(struct gpu_set *set, const nvml_pci *pci);

/* labels.c */
void nvidia_make_labels(struct gpu_set *set, const struct gpu_options *options);

/* metrics.c */
extern const struct gpu_metric NVIDIA_METRICS[];
void nvidia_sample(const struct gpu_set *set, size_t card, struct gpu_reading *reading);

/* processes.c */
void nvidia_list_processes(const struct gpu_set *set, size_t card, struct gpu_reading *reading);

/* health.c */
void nvidia_subscribe(struct gpu_set *set);
void nvidia_probe(const struct gpu_set *set, size_t card, bool with_metrics,
                  struct gpu_reading *reading);
bool nvidia_await_event(const struct gpu_set *set, const atomic_bool *stop, struct gpu_event *ret);
