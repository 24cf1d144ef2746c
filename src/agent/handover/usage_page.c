/* The metrics of each container's share, under berth's names and under HAMi's. */
#include "agent/state.h"
#include "base/log.h"
#include "net/metrics.h"

#define MIB(count) ((double)(count) * (1 << 20))

enum figure {
    MEMORY_USED,
    MEMORY_LIMIT,
    CORES_USED,
    CORES_LIMIT,
    FIGURE_COUNT
};

/* clang-format off */
static const struct family {
    const char *name, *help;
    enum figure figure;
    double unit; /* HAMi's ratios are percentages */
} FAMILIES[] = {
    {"berth_container_gpu_memory_used_bytes", "Memory that a container uses of a card.", MEMORY_USED, 1},
    {"berth_container_gpu_memory_limit_bytes", "Memory that it was granted.", MEMORY_LIMIT, 1},
    {"berth_container_gpu_cores_used_ratio", "The part of the time that it keeps the card busy.", CORES_USED, 100},
    {"berth_container_gpu_cores_limit_ratio", "The part that it was granted, or 0 for no limit.", CORES_LIMIT, 100},
    {"hami_vgpu_memory_used_bytes", "Memory that a container uses of a card.", MEMORY_USED, 1},
    {"hami_vgpu_memory_limit_bytes", "Memory that it was granted.", MEMORY_LIMIT, 1},
    {"hami_container_device_utilization_ratio", "The time that it keeps the card busy, in percent.", CORES_USED, 1},
};
/* clang-format on */

struct row {
    const struct holding *holding;
    const struct share *share;
    int64_t position;             /* among its container's cards */
    double figures[FIGURE_COUNT]; /* negative where unknown */
};

struct rows {
    struct row *items;
    size_t count, capacity;
};

static void add_rows(struct rows *rows, const struct supply *supply, const struct holding *holding)
{
    size_t start = rows->count;
    FOR_EACH (device, hardware_set(supply->hardware)->devices) {
        FOR_EACH (share, holding->shares) {
            if (!text_equal(share->uuid, device->uuid))
                continue;
            struct usage_figures used = usage_of(supply, device, holding, share);
            struct row row = {holding,
                              share,
                              0,
                              {(double)used.memory_bytes, MIB(share->memory_mib), used.busy_percent,
                               share->cores}};
            for (size_t i = start; i < rows->count; i++)
                row.position += text_equal(rows->items[i].share->container, share->container);
            if (!share->is_init || used.memory_bytes > 0)
                VEC_PUSH(*rows, row);
        }
    }
}

static void put_containers(const struct agent *agent, struct buffer *out)
{
    AUTO_VEC struct rows rows = {0};
    FOR_EACH_SUPPLY (supply, agent)
        FOR_EACH (holding, agent->handover.books.holdings)
            if (offers_have_driver(supply))
                add_rows(&rows, supply, *holding);

    for (const struct family *family = FAMILIES; family < FAMILIES + COUNT_OF(FAMILIES); family++) {
        struct metric metric = metric_begin(out, family->name, METRIC_GAUGE, family->help);
        FOR_EACH (row, rows)
            if (row->figures[family->figure] >= 0)
                metric_sample(metric, row->figures[family->figure] / family->unit, "namespace",
                              row->holding->ns, "pod", row->holding->name, "container",
                              row->share->container, "vdevice_index", LOG_INT(row->position),
                              "device_uuid", row->share->uuid, NULL);
    }
}

/* Two of the vendor's own figures, under HAMi's names. */
static void put_hosts(const struct agent *agent, struct metric metric, bool of_memory)
{
    FOR_EACH_SUPPLY (supply, agent) {
        const struct gpu_set *set = hardware_set(supply->hardware);
        const char *source =
            of_memory ? supply->backend->used_mib_metric : supply->backend->busy_metric;
        for (size_t card = 0; offers_have_driver(supply) && card < set->cards.count; card++)
            FOR_EACH (sample, hardware_reading(supply->hardware, card)->samples)
                if (text_equal(sample->metric->name, source))
                    metric_sample(metric, of_memory ? MIB(sample->value) : sample->value, "node",
                                  agent->options->node_name, "device_index",
                                  LOG_INT(set->cards.items[card].index), "device_uuid",
                                  set->devices.items[sample->device].uuid, "device_type",
                                  set->cards.items[card].model, NULL);
    }
}

void usage_put_metrics(const struct agent *agent, struct buffer *out)
{
    put_containers(agent, out);
    put_hosts(agent,
              metric_begin(out, "hami_host_gpu_memory_used_bytes", METRIC_GAUGE,
                           "Memory in use on a card."),
              true);
    put_hosts(agent,
              metric_begin(out, "hami_host_gpu_utilization_ratio", METRIC_GAUGE,
                           "The time that a card is busy, in percent."),
              false);
}
