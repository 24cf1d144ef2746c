/* One vendor's GPUs on this node. Any call of a backend's may hang, so none is for the loop. */
#pragma once

#include <stdatomic.h>

#include "gpu/check.h"
#include "gpu/sysroot.h"
#include "model/gpu/vendor.h"

enum {
    NO_NUMA_NODE = -1,
    GPU_MOST_METRIC_LABELS = 10,
    GPU_MOST_UNITS = 1024,
};

/* A physical card. Faults are of cards. */
struct gpu_card {
    const char *uuid, *model, *bus_id;
    int index, numa;
};

/* The compute units that a mask can select, in groups that go together. Zero if it takes none. */
struct gpu_compute {
    int units, group;
};

/* What a container can be given: a whole card, a MIG device or a partition. */
struct gpu_device {
    const char *id; /* for the kubelet, and the same as the vendor's own plugin uses */
    const char *uuid, *resource;
    size_t card;
    int64_t memory_mib;
    struct gpu_compute compute;
    struct texts nodes;                                        /* its own, under /dev */
    const char *metric_labels[2 * GPU_MOST_METRIC_LABELS + 1]; /* names and values, then NULL */
};

struct gpu_label {
    const char *key, *value;
};

struct gpu_mount {
    const char *host_path, *container_path;
};

/* What discovery found. It does not change afterwards, and any thread may read it. */
struct gpu_set {
    const struct gpu_backend *backend;
    struct checks checks; /* up to STAGE_LIBRARY; none if there is no sign of this vendor */
    VEC(struct gpu_card) cards;
    VEC(struct gpu_device) devices;
    int *closeness;          /* of each two cards, higher being better; see gpu_closeness */
    bool is_provisional;     /* something was missing that may yet appear */
    bool may_be_for_display; /* all that is on the bus could be a console or an integrated GPU */
    VEC(struct gpu_label) labels;

    /* What every container gets beside its devices' own nodes. */
    const char *dev_root; /* where the host has /dev: "", or a driver container's root */
    struct text_list common_nodes;
    VEC(struct gpu_mount) mounts;

    /* Private. */
    struct arena arena;
    struct sysroot root;
    void *state;
};

struct gpu_metric {
    const char *name, *help;
    bool is_counter;
};

struct gpu_sample {
    const struct gpu_metric *metric;
    size_t device;
    double value;
    struct gpu_label label; /* one more, if it has a key */
};

struct gpu_process {
    size_t device;
    int64_t pid, memory_bytes;
    int busy_percent;
    const char *container_id; /* NULL outside any */
};

/* One look at one card. Zeroed, it is empty and ready. */
struct gpu_reading {
    bool is_stale;      /* the driver or the partitions have changed, so the rest means nothing */
    const char *fault;  /* why it cannot be used now, or NULL */
    const char *defect; /* why it needs repair, or NULL */
    int64_t uncorrectable; /* errors since the driver was loaded; -1 if that is unknown */
    VEC(struct gpu_sample) samples;
    VEC(struct gpu_process) processes;
    bool knows_busy; /* of those */
    struct arena arena;
};

/* A fault that the driver reported as it happened. */
struct gpu_event {
    size_t card;
    int code; /* an Xid, or 0 */
    bool is_applications, is_uncorrectable;
    char text[80];
};

struct gpu_options {
    const char *root; /* as in struct sysroot */
    bool may_prepare; /* to make device nodes and their links */
    bool may_load_modules;
    bool hides_profiles; /* MIG's "single" strategy */
};

struct gpu_backend {
    enum vendor vendor;
    const char *title;
    const struct gpu_metric *metrics; /* ends with an empty one */
    /* Its exporter's names for what only the agent knows; each may be NULL. */
    const char *last_event_metric, *health_metric, *count_metric;
    const char *used_mib_metric, *busy_metric; /* among its metrics */
    int64_t context_mib; /* what a container's contexts may take, beside all that it allocates */
    const char *const *host_labels;  /* what its exporter calls the node's name */
    const char *visibility_variable; /* that its container runtime obeys, or NULL */

    void (*discover)(struct gpu_set *set, const struct gpu_options *options);
    void (*release)(struct gpu_set *set); /* optional */

    /* For one card at a time, but for different cards at once. */
    void (*probe)(const struct gpu_set *set, size_t card, bool with_metrics,
                  struct gpu_reading *reading);

    /* Optional. Returns false once `stop` is set, or if no event can come. */
    bool (*await_event)(const struct gpu_set *set, const atomic_bool *stop, struct gpu_event *ret);
};

extern const struct gpu_backend GPU_NVIDIA, GPU_AMD;
extern const struct gpu_backend *const GPU_BACKENDS[]; /* by vendor */

struct gpu_set *gpu_discover(const struct gpu_backend *backend, const struct gpu_options *options);

/* Lets go of the driver. The set can still be read, but no longer probed. */
void gpu_release(struct gpu_set *set);

/* Of a set that has been released. Takes NULL. */
void gpu_set_free(struct gpu_set *set);

void gpu_probe(const struct gpu_set *set, size_t card, bool with_metrics,
               struct gpu_reading *reading);
void gpu_reading_free(struct gpu_reading *reading);

/* Whether its cards can be handed out, as far as the driver goes. Takes NULL. */
bool gpu_set_works(const struct gpu_set *set);

/* NULL if there is none. */
const struct gpu_device *gpu_find_device(const struct gpu_set *set, const char *id);

static inline int *gpu_closeness(const struct gpu_set *set, size_t a, size_t b)
{
    return &set->closeness[a * set->cards.count + b];
}

/* For the backends. */

#define gpu_text(set, ...) arena_printf(&(set)->arena, __VA_ARGS__)

void gpu_check(struct gpu_set *set, enum stage stage, enum check_status status, const char *fix,
               const char *format, ...) PRINTF_LIKE(5);

/* Makes the value one that a label may have. Passes over a key that none may. */
void gpu_label(struct gpu_set *set, const char *key, const char *format, ...) PRINTF_LIKE(3);

/* Sets a device's own nodes, or its metrics' labels, from a list that ends with NULL. */
void gpu_set_nodes(struct gpu_set *set, struct gpu_device *device, const char *const *nodes);
void gpu_add_metric_labels(struct gpu_device *device, const char *const *pairs);

/* Checks that the common and the devices' nodes exist. */
void gpu_check_nodes(struct gpu_set *set, const char *fix);
