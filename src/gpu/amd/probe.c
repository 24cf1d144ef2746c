/* A card's health, and the metrics of AMD's exporter as far as sysfs has them as text. */
#include "gpu/amd/amd.h"

/* clang-format off */
enum {
    EDGE, JUNCTION, MEMORY_TEMPERATURE, POWER, AVERAGE_POWER, PACKAGE_POWER, ENERGY, GFX, UMC, CLOCK,
    VRAM, VISIBLE_VRAM = VRAM + 3, GTT = VISIBLE_VRAM + 3, /* each total, used and free */
    REPLAYS = GTT + 3, SPEED, MAX_SPEED,
    ECC_TOTAL, ECC_BLOCKS = ECC_TOTAL + 2, /* each corrected and not */
};

#define GAUGE(name, help) {name, help, false}
#define POOL(name, what) GAUGE("gpu_total_" name, "All the " what ", in MiB."), \
    GAUGE("gpu_used_" name, "The " what " in use, in MiB."), GAUGE("gpu_free_" name, "The " what " that is free, in MiB.")
#define ECC(block) GAUGE("gpu_ecc_correct_" block, "Errors that were corrected."), \
    GAUGE("gpu_ecc_uncorrect_" block, "Errors that could not be corrected.")

/* AMD's exporter has its counts as gauges too. */
const struct gpu_metric AMD_METRICS[] = {
    [EDGE] = GAUGE("gpu_edge_temperature", "Temperature at the chip's edge, in degrees Celsius."),
    [JUNCTION] = GAUGE("gpu_junction_temperature", "Temperature of its hottest spot, in degrees Celsius."),
    [MEMORY_TEMPERATURE] = GAUGE("gpu_memory_temperature", "Temperature of the memory, in degrees Celsius."),
    [POWER] = GAUGE("gpu_power_usage", "Power drawn, in watts."),
    [AVERAGE_POWER] = GAUGE("gpu_average_package_power", "The package's mean power, in watts."),
    [PACKAGE_POWER] = GAUGE("gpu_package_power", "The package's present power, in watts."),
    [ENERGY] = GAUGE("gpu_energy_consumed", "Energy used, in microjoules."),
    [GFX] = GAUGE("gpu_gfx_activity", "Use of the graphics engine, in percent."),
    [UMC] = GAUGE("gpu_umc_activity", "Use of the memory controller, in percent."),
    [CLOCK] = GAUGE("gpu_clock", "A clock's frequency, in MHz."),
    [VRAM] = POOL("vram", "memory"), POOL("visible_vram", "memory that the CPU sees"), POOL("gtt", "mappable system memory"),
    [REPLAYS] = GAUGE("pcie_replay_count", "PCIe packets that were sent again."),
    [SPEED] = GAUGE("pcie_speed", "Speed of the PCIe link, in GT/s."),
    [MAX_SPEED] = GAUGE("pcie_max_speed", "The most that it could be, in GT/s."),
    [ECC_TOTAL] = ECC("total"),
    [ECC_BLOCKS] = ECC("umc"), ECC("sdma"), ECC("gfx"), ECC("mmhub"), ECC("athub"), ECC("bif"), ECC("hdp"),
    ECC("xgmi_wafl"), ECC("df"), ECC("smn"), ECC("sem"), ECC("mp0"), ECC("mp1"), ECC("fuse"), ECC("mca"),
    ECC("vcn"), ECC("jpeg"), ECC("ih"), ECC("mpio"),
    {0},
};
/* clang-format on */

struct sampler {
    const struct gpu_set *set;
    size_t card, device; /* the card's first device speaks for it */
    struct sysroot root;
    struct gpu_reading *reading;
};

static const char *read_file(const struct sampler *sampler, const char *name)
{
    return amd_read(sampler->set, sampler->root.arena, sampler->card, name);
}

static struct texts list(const struct sampler *sampler, const char *name)
{
    const char *directory = ((const struct amd *)sampler->set->state)->directories[sampler->card];
    return directory ? sysroot_list(sampler->root, "%s/%s", directory, name) : (struct texts){0};
}

static void put(const struct sampler *sampler, int metric, double value)
{
    VEC_PUSH(sampler->reading->samples,
             (struct gpu_sample){&AMD_METRICS[metric], sampler->device, .value = value});
}

/* False if the file has no number. */
static bool put_file(const struct sampler *sampler, int metric, const char *directory,
                     const char *name, double unit)
{
    const char *text =
        text_or(read_file(sampler, arena_printf(sampler->root.arena, "%s%s", directory, name)), "");
    char *end;
    double value = strtod(text, &end);
    if (end != text)
        put(sampler, metric, value / unit);
    return end != text;
}

static void sample_sensors(const struct sampler *sampler, const char *monitor)
{
    struct arena *arena = sampler->root.arena;
    for (int sensor = 1; sensor <= 3; sensor++) {
        const char *stem = arena_printf(arena, "%stemp%d_", monitor, sensor);
        const char *label = read_file(sampler, arena_printf(arena, "%slabel", stem));
        if (words_contain(WORDS("edge", "junction", "mem"), label))
            put_file(sampler,
                     *label == 'e'   ? EDGE
                     : *label == 'j' ? JUNCTION
                                     : MEMORY_TEMPERATURE,
                     stem, "input", 1e3);
    }
    bool has_average = put_file(sampler, AVERAGE_POWER, monitor, "power1_average", 1e6);
    bool has_present = put_file(sampler, PACKAGE_POWER, monitor, "power1_input", 1e6);
    if (has_average || has_present)
        put(sampler, POWER,
            sampler->reading->samples.items[sampler->reading->samples.count - 1].value);
    put_file(sampler, ENERGY, monitor, "energy1_input", 1);

    static const char *const clocks[][2] = {{"freq1_input", "GPU_CLOCK_TYPE_SYSTEM"},
                                            {"freq2_input", "GPU_CLOCK_TYPE_MEMORY"}};
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (put_file(sampler, CLOCK, monitor, clocks[i][0], 1e6))
            sampler->reading->samples.items[sampler->reading->samples.count - 1].label =
                (struct gpu_label){"clock_type", clocks[i][1]};
}

static void sample_pool(const struct sampler *sampler, int first, const char *name)
{
    struct arena *arena = sampler->root.arena;
    int64_t total =
        sysroot_number(read_file(sampler, arena_printf(arena, "mem_info_%s_total", name)), -1);
    int64_t used =
        sysroot_number(read_file(sampler, arena_printf(arena, "mem_info_%s_used", name)), -1);
    if (total < 0 || used < 0)
        return;
    put(sampler, first, (double)(total >> 20));
    put(sampler, first + 1, (double)(used >> 20));
    put(sampler, first + 2, (double)((total >> 20) - (used >> 20)));
}

static void sample(const struct sampler *sampler)
{
    struct texts monitors = list(sampler, "hwmon");
    if (monitors.count > 0)
        sample_sensors(sampler, arena_printf(sampler->root.arena, "hwmon/%s/", monitors.items[0]));
    put_file(sampler, GFX, "", "gpu_busy_percent", 1);
    put_file(sampler, UMC, "", "mem_busy_percent", 1);
    put_file(sampler, REPLAYS, "", "pcie_replay_count", 1);
    put_file(sampler, SPEED, "", "current_link_speed", 1);
    put_file(sampler, MAX_SPEED, "", "max_link_speed", 1);
    sample_pool(sampler, VRAM, "vram");
    sample_pool(sampler, VISIBLE_VRAM, "vis_vram");
    sample_pool(sampler, GTT, "gtt");
}

/* The block whose errors a file in ras/ counts, or NULL. From MI300 on the file is aca_BLOCK. */
static const char *find_block(struct arena *arena, struct texts names, const char *name)
{
    if (text_starts_with(name, "aca_"))
        return name + strlen("aca_");
    if (!text_ends_with(name, "_err_count"))
        return NULL;
    const char *block = arena_strndup(arena, name, strlen(name) - strlen("_err_count"));
    return texts_contain(names, arena_printf(arena, "aca_%s", block)) ? NULL : block;
}

/* Each file has the lines "ue: N" and "ce: N", except during a reset: then the total is unknown. */
static void count_errors(const struct sampler *sampler, bool with_metrics)
{
    struct arena *arena = sampler->root.arena;
    int64_t corrected = 0, *uncorrectable = &sampler->reading->uncorrectable;
    struct texts names = list(sampler, "ras");
    FOR_EACH (name, names) {
        const char *block = find_block(arena, names, *name);
        const char *text = block ? read_file(sampler, arena_printf(arena, "ras/%s", *name)) : NULL;
        if (!text)
            continue;
        if (!sysroot_field(text, "ue:")) {
            *uncorrectable = -1;
            return;
        }
        int64_t own_corrected = amd_property(text, "ce:"),
                own_uncorrectable = amd_property(text, "ue:");
        corrected += own_corrected;
        *uncorrectable = GREATER(*uncorrectable, 0) + own_uncorrectable;

        block += text_starts_with(block, "pcie_") ? strlen("pcie_") : 0;
        const char *wanted = arena_printf(arena, "gpu_ecc_correct_%s", block);
        for (int metric = ECC_BLOCKS; with_metrics && AMD_METRICS[metric].name; metric += 2) {
            if (text_equal(AMD_METRICS[metric].name, wanted)) {
                put(sampler, metric, (double)own_corrected);
                put(sampler, metric + 1, (double)own_uncorrectable);
            }
        }
    }
    if (with_metrics && *uncorrectable >= 0) {
        put(sampler, ECC_TOTAL, (double)corrected);
        put(sampler, ECC_TOTAL + 1, (double)*uncorrectable);
    }
}

/* A card that has dropped off the bus reads as all ones until the kernel notices. So does any
 * virtual function. */
static bool is_off_the_bus(const struct sampler *sampler)
{
    const char *directory = ((const struct amd *)sampler->set->state)->directories[sampler->card];
    if (!directory || sysroot_has(sampler->root, "%s/physfn", directory))
        return false;
    return !sysroot_has(sampler->root, "%s", directory) ||
           text_starts_with(text_or(read_file(sampler, "config"), ""), "\xff\xff");
}

/* KFD has a directory for each process, with a file for each device that it has memory on. */
static void list_processes(const struct sampler *sampler)
{
    const struct amd *amd = sampler->set->state;
    struct texts pids = sysroot_list(sampler->root, KFD_PROCESSES);
    for (size_t device = 0; pids.count > 0 && device < sampler->set->devices.count; device++) {
        if (sampler->set->devices.items[device].card != sampler->card)
            continue;
        const char *id =
            sysroot_read(sampler->root, KFD_TOPOLOGY "/nodes/%s/gpu_id", amd->devices[device].node);
        FOR_EACH (pid, pids) {
            int64_t bytes = sysroot_number(
                sysroot_read(sampler->root, KFD_PROCESSES "/%s/vram_%s", *pid, text_or(id, "")), 0);
            if (bytes > 0)
                VEC_PUSH(
                    sampler->reading->processes,
                    (struct gpu_process){device, sysroot_number(*pid, 0), .memory_bytes = bytes});
        }
    }
}

void amd_probe(const struct gpu_set *set, size_t card, bool with_metrics,
               struct gpu_reading *reading)
{
    const struct amd *amd = set->state;
    struct sampler sampler = {set, card, 0, {set->root.path, &reading->arena}, reading};
    while (set->devices.items[sampler.device].card != card)
        sampler.device++;

    reading->is_stale =
        !text_equal(sysroot_read(sampler.root, KFD_TOPOLOGY "/generation_id"), amd->generation) ||
        !sysroot_has(sampler.root, KFD_TOPOLOGY "/nodes/%s", amd->devices[sampler.device].node);
    if (reading->is_stale)
        return;
    if (is_off_the_bus(&sampler)) {
        reading->fault = "it has fallen off the bus";
        return;
    }
    count_errors(&sampler, with_metrics);
    list_processes(&sampler);
    if (with_metrics)
        sample(&sampler);
}
