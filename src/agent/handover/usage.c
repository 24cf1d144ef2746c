/* What the processes on a card use, set against what was granted. */
#include <inttypes.h>

#include "agent/state.h"
#include "base/log.h"
#include "format/json.h"

enum {
    STRAY_STEP_MIB =
        256,          /* less, as of a display server, is let be; and the node is seldom written */
    SPARE_CORES = 15, /* the driver's figure for one process is a rough sample */
    READINGS_TO_BE_SURE = 2,
};

static const struct event_class OVER_SHARE = {"Warning", "GPUShareExceeded", "Measure"};

static const struct runtime_container *find_container(const struct agent *agent,
                                                      const struct gpu_process *process)
{
    return process->container_id
               ? roll_find_container(&agent->handover.roll_call.roll, process->container_id)
               : NULL;
}

struct usage_figures usage_of(const struct supply *supply, const struct gpu_device *device,
                              const struct holding *holding, const struct share *share)
{
    const struct gpu_reading *reading = hardware_reading(supply->hardware, device->card);
    size_t position = (size_t)(device - hardware_set(supply->hardware)->devices.items);
    struct usage_figures figures = {0, reading->knows_busy ? 0 : -1};
    FOR_EACH (process, reading->processes) {
        const struct runtime_container *container =
            process->device == position ? find_container(supply->agent, process) : NULL;
        if (container && text_equal(container->pod_uid, holding->uid) &&
            text_equal(container->name, share->container)) {
            figures.memory_bytes += process->memory_bytes;
            figures.busy_percent += process->busy_percent;
        }
    }
    return figures;
}

/* It starts from what an earlier agent published. */
static struct stray *find_stray(struct agent *agent, const char *uuid)
{
    FOR_EACH (stray, agent->handover.strays)
        if (text_equal(stray->uuid, uuid))
            return stray;

    struct tree *cards = NULL;
    const char *published = annotation_of(publisher_node(agent->publisher), INVENTORY_ANNOTATION);
    if (published && json_parse(&agent->pass, published, &cards, &(struct error){0}) < 0)
        cards = NULL;
    int64_t mib = tree_int_at(tree_find(cards, "uuid", uuid), "strayMiB", 0);
    VEC_PUSH(agent->handover.strays, (struct stray){xstrdup(uuid), mib, (int32_t)mib});
    return &agent->handover.strays.items[agent->handover.strays.count - 1];
}

int32_t usage_stray_mib(struct agent *agent, const char *uuid)
{
    return find_stray(agent, uuid)->lasting_mib;
}

static bool is_stray(const struct agent *agent, const struct gpu_process *process, const char *uuid)
{
    const struct runtime_container *container = find_container(agent, process);
    const struct holding *holding =
        container ? books_find(&agent->handover.books, container->pod_uid) : NULL;
    return !holding || holding_peak(holding, uuid).holders == 0;
}

/* It takes two readings to count, since a container may be newer than the last roll call. */
static void count_strays(struct supply *supply, const struct gpu_device *device)
{
    const struct gpu_set *set = hardware_set(supply->hardware);
    int64_t bytes = 0;
    FOR_EACH (process, hardware_reading(supply->hardware, device->card)->processes)
        if (&set->devices.items[process->device] == device &&
            is_stray(supply->agent, process, device->uuid))
            bytes += process->memory_bytes;

    struct stray *stray = find_stray(supply->agent, device->uuid);
    int64_t mib = LESSER(bytes >> 20, device->memory_mib), lasting = LESSER(mib, stray->last_mib);
    lasting = lasting < STRAY_STEP_MIB
                  ? 0
                  : (lasting + STRAY_STEP_MIB - 1) / STRAY_STEP_MIB * STRAY_STEP_MIB;
    stray->last_mib = mib;
    if (lasting == stray->lasting_mib)
        return;
    stray->lasting_mib = (int32_t)lasting;
    log_info("stray memory has changed", "card", device->uuid, "mib", LOG_INT(lasting));
    agent_wake(supply->agent);
}

/* Once each time that it goes over. */
static void check_share(struct supply *supply, const struct gpu_device *device,
                        const struct holding *holding, struct share *share)
{
    struct agent *agent = supply->agent;
    struct usage_figures used = usage_of(supply, device, holding, share);
    bool of_memory = used.memory_bytes >> 20 > share->memory_mib + supply->backend->context_mib;
    bool of_cores = share->cores > 0 && used.busy_percent > share->cores + SPARE_CORES;
    share->readings_over =
        of_memory || of_cores ? LESSER(share->readings_over, READINGS_TO_BE_SURE) + 1 : 0;
    if (share->readings_over != READINGS_TO_BE_SURE)
        return;
    AUTO_FREE char *note =
        of_memory
            ? xasprintf("container %s uses %" PRId64 " MiB of %s, and its share is %d MiB",
                        share->container, used.memory_bytes >> 20, share->uuid, share->memory_mib)
            : xasprintf("container %s uses %d%% of the cores of %s, and its share is %d%%",
                        share->container, used.busy_percent, share->uuid, share->cores);
    announce_on_pod(&agent->announcer, holding->ns, holding->name, NULL, OVER_SHARE, note);
}

/* A container that is not the runtime's, such as Docker's, is asked after only now and then. */
static void look_for_containers(struct agent *agent, const struct gpu_reading *reading)
{
    FOR_EACH (process, reading->processes)
        if (process->container_id && !find_container(agent, process))
            handover_call_roll(agent, agent->options->interval_ms / 2);
}

void usage_note_reading(struct supply *supply, size_t card)
{
    struct agent *agent = supply->agent;
    struct handover *handover = &agent->handover;
    if (handover->state != HANDOVER_ON)
        return;
    look_for_containers(agent, hardware_reading(supply->hardware, card));
    if (!agent_has_role(agent, AGENT_DEVICE_PLUGIN) || !handover->tenants.is_whole)
        return;

    FOR_EACH (device, hardware_set(supply->hardware)->devices) {
        if (device->card != card || !handover_covers(supply, device->resource))
            continue;
        count_strays(supply, device);
        FOR_EACH (holding, handover->books.holdings)
            FOR_EACH (share, (*holding)->shares)
                if (!share->is_whole && text_equal(share->uuid, device->uuid))
                    check_share(supply, device, *holding, share);
    }
}
