#include "cli/agent_output.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/terminal.h"
#include "format/json_writer.h"
#include "gpu/choice.h"

/* Those of the vendors that there is a sign of. */
#define FOR_EACH_FOUND(each, inspections)                                                          \
    for (const struct inspection *each = inspections; each < inspections + VENDOR_COUNT; each++)   \
        if (each->checks.count > 0)

static const struct gpu_set *set_of(const struct inspection *inspection)
{
    static const struct gpu_set none;
    return inspection->set ? inspection->set : &none;
}

static const char *describe_absence(struct arena *arena)
{
    return arena_printf(arena, "no %s GPU is on the PCI bus", vendor_list_brands(arena));
}

static bool has_any(const struct inspection inspections[VENDOR_COUNT])
{
    FOR_EACH_FOUND (each, inspections)
        return true;
    return false;
}

static int status_of(const struct inspection inspections[VENDOR_COUNT])
{
    FOR_EACH_FOUND (each, inspections)
        if (!checks_allow(&each->checks))
            return EXIT_FINDINGS;
    return EXIT_ALL_WELL;
}

static void print_devices(const struct inspection *inspection)
{
    const struct gpu_set *set = set_of(inspection);
    SCOPED(table_free)
    struct table table =
        table_begin(WORDS("CARD", "UUID", "MODEL", "MEMORY", "NUMA", "RESOURCE", "STATE"));
    FOR_EACH (device, set->devices) {
        const struct gpu_card *card = &set->cards.items[device->card];
        table_cell(&table, "%d", card->index);
        table_cell(&table, "%s", device->uuid);
        table_cell(&table, "%s", card->model);
        table_cell(&table, "%" PRId64 " MiB", device->memory_mib);
        table_cell(&table, card->numa < 0 ? "-" : "%d", card->numa);
        table_cell(&table, "%s", device->resource);
        table_cell(&table, "%s", inspection->withdrawals[device->card] ? "withdrawn" : "healthy");
    }
    if (set->devices.count > 0) {
        putchar('\n');
        table_print(&table);
    }
}

int agent_print_text(const struct inspection inspections[VENDOR_COUNT])
{
    FOR_EACH_FOUND (each, inspections) {
        terminal_styled(STYLE_HEADING, "%s", each->backend->title);
        FOR_EACH (check, each->checks) {
            terminal_styled(check->status >= CHECK_PENDING ? STYLE_ALARM : STYLE_PLAIN,
                            "  %-8s %-14s %s", check_status_name(check->status),
                            STAGES[check->stage].name, check->message);
            if (check->fix)
                terminal_paragraph("           Fix:           ", check->fix);
        }
        print_devices(each);
    }

    SCOPED(arena_free) struct arena arena = {0};
    if (!has_any(inspections))
        terminal_line("There is nothing to offer: %s.", describe_absence(&arena));
    return status_of(inspections);
}

static void write_device(struct json_writer *json, const struct inspection *inspection,
                         const struct gpu_device *device, int32_t index, const char *links)
{
    const struct gpu_set *set = inspection->set;
    const struct gpu_card *card = &set->cards.items[device->card];
    json_begin_object(json, NULL);
    json_string(json, "uuid", device->uuid);
    json_int(json, "index", index);
    json_string(json, "vendor", VENDORS[set->backend->vendor].name);
    json_string(json, "model", card->model);
    json_int(json, "memoryMiB", device->memory_mib);
    json_int(json, "numa", card->numa);
    json_int(json, "slots",
             text_equal(device->resource, VENDORS[set->backend->vendor].count)
                 ? inspection->options->slots
                 : 1);
    json_bool(json, "healthy", !inspection->withdrawals[device->card]);
    if (links)
        json_string(json, "links", links);
    json_string(json, "resource", device->resource);
    json_string(json, "id", device->id);
    json_int(json, "card", card->index);
    json_string(json, "busId", card->bus_id);
    json_strings(json, "deviceNodes",
                 &(struct text_list){device->nodes.items, .count = device->nodes.count});
    json_begin_array(json, "closeness");
    for (size_t other = 0; other < set->cards.count; other++)
        json_int(json, NULL, other == device->card ? 0 : *gpu_closeness(set, device->card, other));
    json_end_array(json);
    json_end_object(json);
}

static void write_devices(struct json_writer *json, const struct inspection *inspection,
                          int32_t *next_index)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct gpu_set *set = set_of(inspection);
    struct gpu_devices devices;
    SPAN_ALLOC(&arena, devices, set->devices.count);
    int32_t *indexes = arena_alloc(&arena, devices.count, sizeof(*indexes));
    for (size_t i = 0; i < devices.count; i++) {
        devices.items[i] = &set->devices.items[i];
        indexes[i] = (*next_index)++;
    }
    const char **links = gpu_format_links(set, devices, indexes, &arena);
    for (size_t i = 0; i < devices.count; i++)
        write_device(json, inspection, devices.items[i], indexes[i], links[i]);
}

static void write_check(struct json_writer *json, const char *vendor, const struct check *check)
{
    json_begin_object(json, NULL);
    json_string(json, "vendor", vendor);
    json_string(json, "stage", STAGES[check->stage].name);
    json_string(json, "status", check_status_name(check->status));
    json_string(json, "message", check->message);
    json_string(json, "fix", text_or(check->fix, ""));
    json_end_object(json);
}

int agent_write_json(const struct inspection inspections[VENDOR_COUNT])
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out, .indented = true};
    int32_t index = 0;
    json_begin_object(&json, NULL);
    json_begin_array(&json, "gpus");
    FOR_EACH_FOUND (each, inspections)
        write_devices(&json, each, &index);
    json_end_array(&json);

    json_begin_object(&json, "labels");
    FOR_EACH_FOUND (each, inspections)
        FOR_EACH (label, set_of(each)->labels)
            json_string(&json, label->key, label->value);
    json_end_object(&json);

    json_begin_array(&json, "checks");
    FOR_EACH_FOUND (each, inspections)
        FOR_EACH (check, each->checks)
            write_check(&json, VENDORS[each->backend->vendor].name, check);
    if (!has_any(inspections))
        write_check(
            &json, "",
            &(struct check){STAGE_PCI_DEVICE, CHECK_SKIPPED, describe_absence(&arena), NULL});
    json_end_array(&json);
    json_end_object(&json);
    puts(out.bytes);
    return status_of(inspections);
}
