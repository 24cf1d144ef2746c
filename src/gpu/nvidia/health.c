#include <stdio.h>

#include "gpu/nvidia/nvidia.h"

enum {
    WAIT_MS = 500, /* which is how long letting go can take */
    XID_DOUBLE_BIT = 48,
};

/* clang-format off */
static const struct xid {
    int code;
    enum { TRANSIENT, APPLICATIONS, UNCORRECTABLE } kind;
    const char *meaning;
} XIDS[] = {
    {13, APPLICATIONS, "a graphics engine exception"}, {31, APPLICATIONS, "a page fault"},
    {43, APPLICATIONS, "a program was stopped"}, {45, APPLICATIONS, "a clean-up"},
    {68, APPLICATIONS, "a video decoder exception"}, {109, APPLICATIONS, "a context switch timed out"},
    {48, UNCORRECTABLE, "a double-bit ECC error"}, {64, UNCORRECTABLE, "a row could not be remapped"},
    {95, UNCORRECTABLE, "an uncontained ECC error"}, {140, UNCORRECTABLE, "an unrecovered ECC error"},
    {63, TRANSIENT, "a row is to be remapped"}, {74, TRANSIENT, "an NVLink error"},
    {79, TRANSIENT, "the card has fallen off the bus"}, {92, TRANSIENT, "many single-bit ECC errors"},
    {94, TRANSIENT, "a contained ECC error"}, {119, TRANSIENT, "the firmware timed out"},
    {120, TRANSIENT, "a firmware error"},
};
/* clang-format on */

/* Returns how many cards it has. An unknown error spoils the set, so it starts over without that
 * card. */
static size_t make_event_set(struct nvidia *nvidia, bool *is_left_out)
{
    size_t subscribed = 0;
    if (NVML(nvidia, EventSetCreate, &nvidia->events) != NV_SUCCESS)
        nvidia->events = NULL;
    for (size_t card = 0; nvidia->events && card < nvidia->cards.count; card++) {
        nvml_device handle = nvidia->cards.items[card].handle;
        unsigned long long types = 0;
        NVML(nvidia, DeviceGetSupportedEventTypes, handle, &types);
        types &= NV_EVENT_XID | NV_EVENT_DOUBLE_BIT_ECC;
        if (!types || is_left_out[card])
            continue;
        unsigned code = NVML(nvidia, DeviceRegisterEvents, handle, types, nvidia->events);
        if (code == NV_ERROR_UNKNOWN) {
            is_left_out[card] = true;
            NVML(nvidia, EventSetFree, nvidia->events);
            return make_event_set(nvidia, is_left_out);
        }
        subscribed += code == NV_SUCCESS;
    }
    return subscribed;
}

void nvidia_subscribe(struct gpu_set *set)
{
    struct nvidia *nvidia = set->state;
    size_t subscribed =
        make_event_set(nvidia, arena_alloc(&set->arena, nvidia->cards.count, sizeof(bool)));
    if (subscribed < nvidia->cards.count)
        gpu_check(set, STAGE_LIBRARY, CHECK_WARNING, NULL,
                  "%zu of the cards report no Xids, so their faults may go unseen",
                  nvidia->cards.count - subscribed);
}

static void describe(const nvml_event *event, struct gpu_event *ret)
{
    struct xid xid = {event->eventType == NV_EVENT_XID ? (int)event->eventData : XID_DOUBLE_BIT,
                      TRANSIENT, NULL};
    for (size_t i = 0; i < COUNT_OF(XIDS); i++)
        if (XIDS[i].code == xid.code)
            xid = XIDS[i];
    ret->code = xid.code;
    ret->is_applications = xid.kind == APPLICATIONS;
    ret->is_uncorrectable = xid.kind == UNCORRECTABLE;
    snprintf(ret->text, sizeof(ret->text), "Xid %d%s%s", xid.code, xid.meaning ? ", " : "",
             text_or(xid.meaning, ""));
}

/* A wait that fails names no card, so it is left to the probes to find which. */
bool nvidia_await_event(const struct gpu_set *set, const atomic_bool *stop, struct gpu_event *ret)
{
    const struct nvidia *nvidia = set->state;
    while (nvidia->events && !*stop) {
        nvml_event event;
        unsigned code = NVML(nvidia, EventSetWait_v2, nvidia->events, &event, WAIT_MS);
        if (code != NV_SUCCESS && code != NV_ERROR_TIMEOUT)
            return false;
        for (ret->card = 0; code == NV_SUCCESS && ret->card < nvidia->cards.count; ret->card++) {
            if (nvidia->cards.items[ret->card].handle == event.device) {
                describe(&event, ret);
                return true;
            }
        }
    }
    return false;
}

static bool has_driver_changed(const struct gpu_set *set, struct arena *arena)
{
    const struct nvidia *nvidia = set->state;
    struct sysroot root = {set->root.path, arena};
    return !text_equal(nvidia_module_version(root), nvidia->module_version) ||
           (nvidia->library_path && !sysroot_has(root, "%s", nvidia->library_path));
}

void nvidia_probe(const struct gpu_set *set, size_t card, bool with_metrics,
                  struct gpu_reading *reading)
{
    const struct nvidia *nvidia = set->state;
    const struct nvidia_card *own = &nvidia->cards.items[card];
    nvml_memory memory;
    unsigned code = NVML(nvidia, DeviceGetMemoryInfo, own->handle, &memory);
    const char *layout = nvidia_describe_layout(nvidia, own->handle, &reading->arena);
    reading->is_stale = code == NV_ERROR_UNINITIALIZED || code == NV_ERROR_DRIVER_NOT_LOADED ||
                        (layout && !text_equal(layout, own->layout)) ||
                        has_driver_changed(set, &reading->arena);
    if (reading->is_stale)
        return;

    if (nvml_has_failed(code)) {
        reading->fault =
            arena_printf(&reading->arena, "the driver says: %s", nvidia_error(nvidia, code));
        return;
    }

    unsigned long long errors;
    unsigned corrected, uncorrected, pending = 0, failed = 0;
    if (NVML(nvidia, DeviceGetTotalEccErrors, own->handle, NV_MEMORY_ERROR_TYPE_UNCORRECTED,
             NV_VOLATILE_ECC, &errors) == NV_SUCCESS)
        reading->uncorrectable = (int64_t)LESSER(errors, INT64_MAX);
    NVML(nvidia, DeviceGetRemappedRows, own->handle, &corrected, &uncorrected, &pending, &failed);
    if (failed)
        reading->defect = "a row of its memory could not be remapped";
    if (pending)
        reading->fault = "a row of its memory waits for a reset to be remapped";
    nvidia_list_processes(set, card, reading);
    if (with_metrics)
        nvidia_sample(set, card, reading);
}
