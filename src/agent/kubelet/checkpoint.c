#include "agent/kubelet/checkpoint.h"

#include "device_plugin.pb-c.h"
#include "format/base64.h"
#include "format/json.h"
#include "gpu/sysroot.h"

/* They are in a list for each NUMA node. */
static struct texts read_ids(struct arena *arena, const struct tree *lists)
{
    AUTO_VEC struct text_list ids = {0};
    TREE_FOR_EACH (list, lists)
        TREE_FOR_EACH (id, list)
            if (id->text)
                VEC_PUSH(ids, id->text);
    struct texts result;
    SPAN_COPY(arena, result, ids);
    return result;
}

static int read_entry(struct arena *arena, const struct tree *item, struct checkpoint_entry *ret)
{
    *ret = (struct checkpoint_entry){
        tree_text_at(item, "PodUID"), tree_text_at(item, "ContainerName"),
        tree_text_at(item, "ResourceName"), .ids = read_ids(arena, tree_get(item, "DeviceIDs"))};
    TREE_FOR_EACH (list, tree_get(item, "DeviceIDs"))
        ret->has_zone |= list->key && !text_equal(list->key, "-1");
    size_t length;
    const char *reply = base64_decode(arena, text_or(tree_text_at(item, "AllocResp"), ""), &length);
    if (!ret->pod_uid || !ret->container || !ret->resource || !reply)
        return -1;

    Plugin__Edits *edits = plugin__edits__unpack(NULL, length, (const uint8_t *)reply);
    if (!edits)
        return -1;
    SPAN_ALLOC(arena, ret->cdi_devices, edits->n_cdi_devices);
    for (size_t i = 0; i < edits->n_cdi_devices; i++)
        ret->cdi_devices.items[i] = arena_strdup(arena, edits->cdi_devices[i]->name);
    plugin__edits__free_unpacked(edits, NULL);
    return 0;
}

static int parse(struct checkpoint *checkpoint, struct error *err)
{
    struct tree *file;
    if (json_parse(&checkpoint->arena, checkpoint->text, &file, err) < 0)
        return -1;
    if (!tree_get(file, "Data"))
        return error_set(err, "it has no \"Data\"");
    TREE_FOR_EACH (item, tree_at(file, "Data.PodDeviceEntries")) {
        struct checkpoint_entry entry;
        if (read_entry(&checkpoint->arena, item, &entry) < 0)
            return error_set(err, "an entry has a form that berth does not know");
        VEC_PUSH(checkpoint->entries, entry);
    }
    return 0;
}

int checkpoint_refresh(struct checkpoint *checkpoint, const char *directory, struct error *err)
{
    SCOPED(checkpoint_free) struct checkpoint next = {0};
    struct sysroot root = {"", &next.arena};
    const char *path = arena_printf(&next.arena, "%s/kubelet_internal_checkpoint", directory);
    next.text = sysroot_read(root, "%s", path);
    if (!next.text && sysroot_has(root, "%s", path))
        return error_set(err, "cannot read %s", path);
    if (text_equal(next.text, checkpoint->text))
        return 0;
    if (next.text && parse(&next, err) < 0)
        return error_prefix(err, "%s", path);

    struct checkpoint last = *checkpoint;
    *checkpoint = next;
    next = last;
    return 0;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    VEC_FREE(checkpoint->entries);
    arena_free(&checkpoint->arena);
}

const struct checkpoint_entry *checkpoint_find(const struct checkpoint *checkpoint,
                                               const char *pod_uid, const char *container,
                                               const char *resource)
{
    FOR_EACH (entry, checkpoint->entries)
        if (text_equal(entry->pod_uid, pod_uid) && text_equal(entry->container, container) &&
            text_equal(entry->resource, resource))
            return entry;
    return NULL;
}
