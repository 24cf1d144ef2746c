#include "agent/cdi.h"

#include "format/json_writer.h"

#define DRIVER_DEVICE "driver"

struct spec {
    const struct gpu_set *set;
    struct arena arena;
    struct buffer out;
    struct json_writer json;
};

void cdi_edits_free(struct cdi_edits *edits)
{
    VEC_FREE(edits->nodes);
    VEC_FREE(edits->variables);
    VEC_FREE(edits->mounts);
}

static const char *vendor_kind(struct arena *arena, const struct gpu_set *set)
{
    return arena_printf(arena, "berth.dev/%s", VENDORS[set->backend->vendor].name);
}

static const char *short_name(struct arena *arena, const struct gpu_device *device)
{
    char *name = arena_strdup(arena, device ? device->uuid : DRIVER_DEVICE);
    for (char *colon; (colon = strchr(name, ':'));)
        *colon = '-';
    return name;
}

const char *cdi_device_name(struct arena *arena, const struct gpu_set *set,
                            const struct gpu_device *device)
{
    return arena_printf(arena, "%s=%s", vendor_kind(arena, set), short_name(arena, device));
}

const char *cdi_ticket_file(struct arena *arena, const char *ticket)
{
    return arena_printf(arena, TICKET_FILE_PREFIX "%s.json", ticket);
}

static void write_mount(struct json_writer *json, struct gpu_mount mount, const char *type,
                        const char *const *options)
{
    json_begin_object(json, NULL);
    json_string(json, "hostPath", mount.host_path);
    json_string(json, "containerPath", mount.container_path);
    if (type)
        json_string(json, "type", type);
    json_begin_array(json, "options");
    while (*options)
        json_string(json, NULL, *options++);
    json_end_array(json);
    json_end_object(json);
}

static void write_edits(struct spec *spec, const struct cdi_edits *edits)
{
    struct json_writer *json = &spec->json;
    json_begin_object(json, "containerEdits");
    json_begin_array(json, "deviceNodes");
    FOR_EACH (node, edits->nodes) {
        json_begin_object(json, NULL);
        json_string(json, "path", *node);
        json_string(json, "hostPath",
                    arena_printf(&spec->arena, "%s%s", spec->set->dev_root, *node));
        json_string(json, "permissions", "rw");
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "mounts");
    FOR_EACH (mount, edits->mounts)
        write_mount(json, *mount, NULL, WORDS("ro", "nosuid", "nodev", "bind"));
    if (edits->scratch_directory)
        write_mount(json, (struct gpu_mount){"tmpfs", edits->scratch_directory}, "tmpfs",
                    WORDS("nosuid", "nodev", "noexec", "size=1m", "mode=1777"));
    json_end_array(json);
    json_strings(json, "env", &edits->variables);
    json_end_object(json);
}

static void write_device(struct spec *spec, const char *name, const struct cdi_edits *edits)
{
    json_begin_object(&spec->json, NULL);
    json_string(&spec->json, "name", name);
    write_edits(spec, edits);
    json_end_object(&spec->json);
}

static void begin(struct spec *spec, const char *kind)
{
    spec->json.out = &spec->out;
    json_begin_object(&spec->json, NULL);
    json_string(&spec->json, "cdiVersion", "0.5.0");
    json_string(&spec->json, "kind", kind);
    json_begin_array(&spec->json, "devices");
}

static int finish(struct spec *spec, const char *directory, const char *file, struct error *err)
{
    json_end_object(&spec->json);
    struct sysroot root = {spec->set->root.path, &spec->arena};
    const char *path = arena_printf(&spec->arena, "%s/%s", directory, file);
    int result = sysroot_write(root, path, spec->out.bytes, false, err);
    buffer_free(&spec->out);
    arena_free(&spec->arena);
    return result;
}

int cdi_write_vendor(const struct gpu_set *set, const char *directory, struct error *err)
{
    struct spec spec = {.set = set};
    begin(&spec, vendor_kind(&spec.arena, set));
    write_device(&spec, DRIVER_DEVICE, &(struct cdi_edits){.nodes = set->common_nodes});
    FOR_EACH (device, set->devices)
        write_device(
            &spec, short_name(&spec.arena, device),
            &(struct cdi_edits){.nodes = {device->nodes.items, .count = device->nodes.count}});
    json_end_array(&spec.json);

    /* CUDA images say "all", and the vendor's runtime, if it is there, would obey. */
    const char *visibility = set->backend->visibility_variable;
    const char *variable = arena_printf(&spec.arena, "%s=void", text_or(visibility, ""));
    write_edits(&spec,
                &(struct cdi_edits){set->common_nodes,
                                    {&variable, .count = visibility ? 1 : 0},
                                    .mounts = {set->mounts.items, .count = set->mounts.count}});
    return finish(&spec, directory,
                  arena_printf(&spec.arena, "berth-%s.json", VENDORS[set->backend->vendor].name),
                  err);
}

int cdi_write_ticket(const struct gpu_set *set, const char *directory, const char *ticket,
                     const struct cdi_edits *edits, struct error *err)
{
    struct spec spec = {.set = set};
    begin(&spec, TICKET_KIND);
    write_device(&spec, ticket, edits);
    json_end_array(&spec.json);
    return finish(&spec, directory, cdi_ticket_file(&spec.arena, ticket), err);
}
