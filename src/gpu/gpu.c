#include "gpu/gpu.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    LONGEST_LABEL = 63,
    CONTAINER_ID_LENGTH = 64,
};

const struct gpu_backend *const GPU_BACKENDS[] = {
    [VENDOR_NVIDIA] = &GPU_NVIDIA,
    [VENDOR_AMD] = &GPU_AMD,
};

_Static_assert(COUNT_OF(GPU_BACKENDS) == VENDOR_COUNT, "every vendor has a backend");

struct gpu_set *gpu_discover(const struct gpu_backend *backend, const struct gpu_options *options)
{
    struct gpu_set *set = NEW(struct gpu_set);
    *set = (struct gpu_set){backend, .dev_root = "", .root = {options->root, &set->arena}};
    backend->discover(set, options);
    return set;
}

void gpu_release(struct gpu_set *set)
{
    if (set->backend->release)
        set->backend->release(set);
}

void gpu_set_free(struct gpu_set *set)
{
    if (!set)
        return;
    VEC_FREE(set->checks);
    VEC_FREE(set->cards);
    VEC_FREE(set->devices);
    VEC_FREE(set->labels);
    VEC_FREE(set->common_nodes);
    VEC_FREE(set->mounts);
    arena_free(&set->arena);
    free(set);
}

static const char *find_missing(const struct gpu_set *set, struct arena *arena,
                                const char *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!sysroot_has((struct sysroot){set->root.path, arena}, "%s%s", set->dev_root, nodes[i]))
            return nodes[i];
    return NULL;
}

/* Every runtime names a container's cgroup by its ID. False if the process has ended. */
static bool find_container(struct sysroot root, struct gpu_process *process)
{
    const char *groups = sysroot_read(root, "/proc/%" PRId64 "/cgroup", process->pid);
    const char *pods =
        groups ? strstr(groups, "kubepods") : NULL; /* the node may be a container too */
    for (const char *next = pods ? pods : groups; next && *next && !process->container_id;) {
        size_t digits = strspn(next, "0123456789abcdef");
        if (digits == CONTAINER_ID_LENGTH)
            process->container_id = arena_strndup(root.arena, next, digits);
        next += GREATER(digits, 1);
    }
    return groups;
}

void gpu_probe(const struct gpu_set *set, size_t card, bool with_metrics,
               struct gpu_reading *reading)
{
    reading->uncorrectable = -1;
    set->backend->probe(set, card, with_metrics, reading);
    for (size_t i = reading->processes.count; i-- > 0;)
        if (!find_container((struct sysroot){set->root.path, &reading->arena},
                            &reading->processes.items[i]))
            VEC_REMOVE(reading->processes, i);
    if (gpu_set_works(set) &&
        find_missing(set, &reading->arena, set->common_nodes.items, set->common_nodes.count))
        reading->is_stale = true;
    FOR_EACH (device, set->devices) {
        const char *missing =
            device->card == card && !reading->fault
                ? find_missing(set, &reading->arena, device->nodes.items, device->nodes.count)
                : NULL;
        if (missing)
            reading->fault = arena_printf(&reading->arena, "%s is missing", missing);
    }
}

void gpu_reading_free(struct gpu_reading *reading)
{
    VEC_FREE(reading->samples);
    VEC_FREE(reading->processes);
    arena_free(&reading->arena);
    *reading = (struct gpu_reading){0};
}

bool gpu_set_works(const struct gpu_set *set)
{
    return set && set->cards.count > 0 && checks_allow(&set->checks);
}

const struct gpu_device *gpu_find_device(const struct gpu_set *set, const char *id)
{
    FOR_EACH (device, set->devices)
        if (text_equal(device->id, id))
            return device;
    return NULL;
}

void gpu_check(struct gpu_set *set, enum stage stage, enum check_status status, const char *fix,
               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct check check = {stage, status, arena_vprintf(&set->arena, format, arguments), fix};
    va_end(arguments);

    size_t position = set->checks.count;
    while (position > 0 && set->checks.items[position - 1].stage > stage)
        position--;
    VEC_INSERT(set->checks, position, check);
}

void gpu_label(struct gpu_set *set, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *value = arena_vprintf(&set->arena, format, arguments);
    va_end(arguments);

    size_t length = 0;
    for (const char *c = value; *c && length < LONGEST_LABEL; c++) {
        char kept = (char)(*c == ' ' ? '-' : *c);
        if (isalnum((unsigned char)kept) ||
            (length > 0 && strchr("-_.", kept) && !(*c == ' ' && value[length - 1] == '-')))
            value[length++] = kept;
    }
    while (length > 0 && !isalnum((unsigned char)value[length - 1]))
        length--;
    value[length] = '\0';
    if (length > 0 && strlen(basename(key)) <= LONGEST_LABEL)
        VEC_PUSH(set->labels, (struct gpu_label){key, value});
}

void gpu_set_nodes(struct gpu_set *set, struct gpu_device *device, const char *const *nodes)
{
    struct texts given = {(const char **)nodes, 0};
    while (nodes[given.count])
        given.count++;
    SPAN_COPY(&set->arena, device->nodes, given);
}

void gpu_add_metric_labels(struct gpu_device *device, const char *const *pairs)
{
    size_t count = 0;
    while (device->metric_labels[count])
        count++;
    while (*pairs) {
        assert(count + 1 < COUNT_OF(device->metric_labels));
        device->metric_labels[count++] = *pairs++;
    }
}

void gpu_check_nodes(struct gpu_set *set, const char *fix)
{
    const char *common =
        find_missing(set, &set->arena, set->common_nodes.items, set->common_nodes.count);
    const char *first = NULL;
    size_t lacking = 0;
    FOR_EACH (device, set->devices) {
        const char *own = find_missing(set, &set->arena, device->nodes.items, device->nodes.count);
        first = text_or(first, own);
        lacking += own != NULL;
    }
    set->is_provisional |= lacking > 0;
    if (common || first)
        gpu_check(set, STAGE_DEVICE_NODES,
                  common || lacking == set->devices.count ? CHECK_FAILED : CHECK_WARNING, fix,
                  "%s%s is missing", set->dev_root, text_or(common, first));
    else
        gpu_check(set, STAGE_DEVICE_NODES, CHECK_PASSED, NULL, "all are under %s/dev",
                  set->dev_root);
}
