#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/cdi.h"
#include "agent/handover/limiter.h"
#include "agent/state.h"
#include "gpu/choice.h"

#define SETTINGS_SUFFIX ".limits" /* after the spec's name; the runtime passes over such a file */

void tickets_issue(struct supply *supply, struct handout *handout)
{
    uint64_t random[2];
    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        abort();
    VEC_PUSH(handout->cdi_devices,
             cdi_device_name(handout->arena, hardware_set(supply->hardware), NULL));
    VEC_PUSH(handout->cdi_devices,
             arena_printf(handout->arena, TICKET_KIND "=%016" PRIx64 "%016" PRIx64, random[0],
                          random[1]));
}

static const struct share *find_share(const struct holding *holding, const char *container,
                                      const struct gpu_device *device)
{
    FOR_EACH (share, holding->shares)
        if (text_equal(share->container, container) && text_equal(share->uuid, device->uuid))
            return share;
    return NULL;
}

static const char *find_slot(struct texts slots, const struct gpu_device *device)
{
    const char *lowest = NULL;
    FOR_EACH (slot, slots) {
        assert(*slot);
        if (slot_is_of(*slot, device->id) && (!lowest || strverscmp(*slot, lowest) < 0))
            lowest = *slot;
    }
    return lowest;
}

/* The kubelet admits pods by age, and their containers in order. */
static const struct tenant *guess_next(const struct supply *supply, size_t count,
                                       const char **ret_container)
{
    const struct handover *handover = &supply->agent->handover;
    const struct tenant *oldest = NULL;
    FOR_EACH (tenant, handover->tenants.list) {
        const struct applicant *applicant = &(*tenant)->applicant;
        FOR_EACH (ask, applicant->pod->shape->gpus.asks) {
            if (ask->vendor != supply->backend->vendor ||
                checkpoint_find(&handover->checkpoint, applicant->uid, ask->container->text,
                                VENDORS[ask->vendor].count))
                continue;
            if ((size_t)ask->count == count &&
                (!oldest || pod_compare_age(applicant->pod, oldest->applicant.pod) < 0))
                oldest = *tenant, *ret_container = ask->container->text;
            break;
        }
    }
    return oldest;
}

static bool is_recorded(struct allocation record, const char *container,
                        const struct gpu_device *device)
{
    FOR_EACH (grant, record)
        if (symbol_is(grant->container, container) && symbol_is(grant->uuid, device->uuid))
            return true;
    return false;
}

/* Of the devices that the next container was granted, or has on record; failing that, of those that
 * are idle. The kubelet offers only slots of the zone that it has chosen. */
static void list_candidates(const struct supply *supply, size_t count, struct texts available,
                            struct text_list *ids)
{
    const struct books *books = &supply->agent->handover.books;
    const char *container = NULL;
    const struct tenant *next = guess_next(supply, count, &container);
    const struct holding *holding = next ? books_find(books, next->applicant.uid) : NULL;
    const struct gpu_set *set = hardware_set(supply->hardware);
    FOR_EACH (device, set->devices)
        if (next && find_slot(available, device) &&
            (holding ? find_share(holding, container, device) != NULL
                     : is_recorded(next->applicant.pod->allocation, container, device)))
            VEC_PUSH(*ids, device->id);
    if (holding || ids->count > 0)
        return;
    FOR_EACH (device, set->devices)
        if (find_slot(available, device) && books_load_on(books, device->uuid).holders == 0)
            VEC_PUSH(*ids, device->id);
}

void tickets_prefer(struct supply *supply, struct texts available, size_t count,
                    struct text_list *chosen)
{
    const struct gpu_set *set = hardware_set(supply->hardware);
    checkpoint_refresh(&supply->agent->handover.checkpoint, supply->agent->plugin_directory,
                       &(struct error){0});

    AUTO_VEC struct text_list candidates = {0}, devices = {0};
    FOR_EACH (device, set->devices)
        if (find_slot(text_list_view(chosen), device))
            VEC_PUSH(devices, device->id);
    size_t required = devices.count;
    list_candidates(supply, count, available, &candidates);
    gpu_choose(set, text_list_view(&candidates), required + count - LESSER(chosen->count, count),
               &devices);
    for (size_t i = required; i < devices.count; i++)
        VEC_PUSH(*chosen, find_slot(available, gpu_find_device(set, devices.items[i])));
}

/* Drivers number a container's cards in the order of the set. Returns how many it has. */
static size_t make_edits(struct supply *supply, const struct holding *holding,
                         const char *container, struct cdi_edits *edits, bool *ret_is_limited)
{
    struct agent *agent = supply->agent;
    SCOPED(buffer_free) struct buffer masks = {0};
    const struct share *limited = NULL;
    size_t count = 0;
    FOR_EACH (device, hardware_set(supply->hardware)->devices) {
        const struct share *share = find_share(holding, container, device);
        if (!share)
            continue;
        FOR_EACH (node, device->nodes)
            text_list_add_once(&edits->nodes, *node);
        if (share->units)
            buffer_printf(&masks, "%s%zu:%s", masks.length ? ";" : "", count, share->units);
        if (!share->is_whole && supply->backend->vendor == VENDOR_NVIDIA) {
            limited = share;
            VEC_PUSH(edits->variables,
                     arena_printf(&agent->pass, "CUDA_DEVICE_MEMORY_LIMIT_%zu=%dm", count,
                                  GREATER(share->memory_mib, 1)));
        }
        count++;
    }

    if (masks.length)
        VEC_PUSH(edits->variables, arena_printf(&agent->pass, "HSA_CU_MASK=%s", masks.bytes));
    if (limited)
        VEC_PUSH(edits->variables,
                 arena_printf(&agent->pass, "CUDA_DEVICE_SM_LIMIT=%d", limited->cores));
    *ret_is_limited = limited;
    return count;
}

int tickets_redeem(struct agent *agent, const struct checkpoint_entry *entry, struct error *err)
{
    enum vendor vendor = VENDOR_NVIDIA;
    vendor_suffix(entry->resource, &vendor);
    struct supply *supply = &agent->supplies[vendor];
    if (!offers_have_driver(supply) || !agent->runtime.facts.cdi_directory)
        return error_set(err, GPUS_NOT_READY);

    SCOPED(cdi_edits_free) struct cdi_edits edits = {0};
    const struct holding *holding = books_find(&agent->handover.books, entry->pod_uid);
    bool is_limited;
    if (make_edits(supply, holding, entry->container, &edits, &is_limited) != entry->ids.count)
        return error_set(err, "the driver no longer reports a card of %s/%s", holding->ns,
                         holding->name);

    const char *directory = agent->runtime.facts.cdi_directory;
    const char *settings = arena_printf(&agent->pass, "%s/%s" SETTINGS_SUFFIX, directory,
                                        cdi_ticket_file(&agent->pass, ticket_of(entry)));
    if (is_limited && agent->options->uses_limiter &&
        limiter_add_edits(agent_root(agent), agent->options->state_directory, settings, &edits,
                          err) < 0)
        return -1;
    return cdi_write_ticket(hardware_set(supply->hardware), directory, ticket_of(entry), &edits,
                            err);
}

static bool belongs_to_any(const char *file, const struct text_list *specs)
{
    FOR_EACH (spec, *specs)
        if (text_starts_with(file, *spec))
            return true;
    return false;
}

int tickets_update(struct agent *agent, struct error *err)
{
    struct handover *handover = &agent->handover;
    if (!agent->runtime.facts.cdi_directory)
        return 0;
    const char *directory =
        sysroot_locate(agent_root(agent), "%s", agent->runtime.facts.cdi_directory);
    struct texts files = sysroot_list((struct sysroot){"", &agent->pass}, "%s", directory);

    FOR_EACH (holding, handover->books.holdings)
        free(MOVE((*holding)->spec_failure));

    int result = 0;
    AUTO_VEC struct text_list kept = {0};
    FOR_EACH (entry, handover->checkpoint.entries) {
        struct holding *holding =
            ticket_of(entry) ? books_find(&handover->books, entry->pod_uid) : NULL;
        if (!holding || holding->missed_from)
            continue;
        const char *file = cdi_ticket_file(&agent->pass, ticket_of(entry));
        if ((texts_contain(files, file) && !handover->specs_are_stale) ||
            tickets_redeem(agent, entry, err) == 0) {
            VEC_PUSH(kept, file);
        } else {
            holding->spec_failure =
                holding->spec_failure ? holding->spec_failure : xstrdup(err->message);
            result = -1;
        }
    }
    handover->specs_are_stale = false;

    /* Until the pods are known, one that the books lack may yet be found running. */
    FOR_EACH (file, files)
        if (handover->tenants.is_whole && text_starts_with(*file, TICKET_FILE_PREFIX) &&
            !belongs_to_any(*file, &kept))
            unlink(arena_printf(&agent->pass, "%s/%s", directory, *file));
    return result;
}
