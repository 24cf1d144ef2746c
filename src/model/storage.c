#include "model/storage.h"

#include "base/text.h"
#include "model/migration.h"

static struct volume_traits decode_traits(struct decoder *decoder, const struct tree *tree,
                                          const struct tree *spec, const struct tree *sizes)
{
    const char *const *modes =
        WORDS("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod");
    const struct tree *old_class =
        object_annotation(decoder, tree, "volume.beta.kubernetes.io/storage-class");

    struct volume_traits traits = {
        .class_name = old_class ? decode_symbol(decoder, old_class, NULL)
                                : decode_symbol(decoder, spec, "storageClassName"),
        .attributes_class = decode_symbol(decoder, spec, "volumeAttributesClassName"),
        .bytes = quantity_units(decode_quantity(decoder, sizes, "storage")),
        .is_block = decode_choice(decoder, spec, "volumeMode", WORDS("Filesystem", "Block"), 0),
    };
    TREE_FOR_EACH (mode, decode_list(decoder, spec, "accessModes"))
        traits.access_modes |= 1U << decode_choice(decoder, mode, NULL, modes, 0);
    return traits;
}

void claim_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct claim *claim = (struct claim *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    const struct tree *resources = decode_map(decoder, spec, "resources");
    const char *phase = tree_text_at(tree, "status.phase");

    claim->traits = decode_traits(decoder, tree, spec, decode_map(decoder, resources, "requests"));
    claim->selector = selector_decode(decoder, spec, "selector");
    claim->volume_name = decode_symbol(decoder, spec, "volumeName");
    claim->selected_node =
        decode_symbol(decoder, object_annotation(decoder, tree, SELECTED_NODE_ANNOTATION), NULL);
    claim->owner_name = decode_symbol(decoder, object_controller(tree), "name");
    claim->owner_uid = decode_symbol(decoder, object_controller(tree), "uid");
    claim->lost = text_equal(phase, "Lost");
    claim->anticipated = !object_was_stored(tree) && !phase && !claim->volume_name;

    /* Nobody writes the controller's annotation by hand. */
    bool completed = object_annotation(decoder, tree, "pv.kubernetes.io/bind-completed") ||
                     (!object_was_stored(tree) && !text_equal(phase, "Pending"));
    claim->bound = claim->volume_name && completed;
}

void volume_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct volume *volume = (struct volume *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    const struct tree *csi = decode_map(decoder, spec, "csi");
    const struct tree *claim = decode_map(decoder, spec, "claimRef");
    const char *phase = tree_text_at(tree, "status.phase");

    volume->traits = decode_traits(decoder, tree, spec, decode_map(decoder, spec, "capacity"));
    volume->affinity =
        node_selector_decode(decoder, decode_map(decoder, spec, "nodeAffinity"), "required");
    volume->is_csi = csi != NULL;
    volume->available = !phase || text_equal(phase, "Available");
    volume->disk = csi ? (struct csi_disk){decode_symbol(decoder, csi, "driver"),
                                           decode_symbol(decoder, csi, "volumeHandle")}
                       : migration_decode_disk(decoder, spec);
    migration_decode_volume(decoder, spec, volume);
    if (claim) {
        volume->claim_key = arena_printf(&decoder->arena, "%s/%s",
                                         symbol_text(decode_symbol(decoder, claim, "namespace")),
                                         symbol_text(decode_symbol(decoder, claim, "name")));
        volume->claim_uid = symbol_text(decode_symbol(decoder, claim, "uid"));
    }
}

bool volume_is_reserved_for(const struct volume *volume, const struct claim *claim)
{
    return text_equal(volume->claim_key, claim->meta.key) &&
           (!*volume->claim_uid || text_equal(volume->claim_uid, claim->meta.uid));
}

static struct requirement decode_topology_label(struct decoder *decoder, const struct tree *item)
{
    return (struct requirement){decode_required(decoder, item, "key"), TEST_IN,
                                decode_symbols(decoder, item, "values")};
}

static struct node_term decode_topology(struct decoder *decoder, const struct tree *item)
{
    struct node_term term = {0};
    DECODE_EACH(decoder, term.labels, decode_maps(decoder, item, "matchLabelExpressions"),
                decode_topology_label);
    return term;
}

void storage_class_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct storage_class *storage = (struct storage_class *)object;
    const struct tree *is_default =
        object_annotation(decoder, tree, "storageclass.kubernetes.io/is-default-class");

    storage->is_default = is_default && text_equal(is_default->text, "true");
    storage->waits_for_pod = decode_choice(decoder, tree, "volumeBindingMode",
                                           WORDS("Immediate", "WaitForFirstConsumer"), 0);
    DECODE_EACH(decoder, storage->topologies.terms, decode_maps(decoder, tree, "allowedTopologies"),
                decode_topology);
    storage->topologies.present = storage->topologies.terms.count > 0;

    storage->driver = decode_symbol(decoder, tree, "provisioner");
    if (!symbol_is(storage->driver, "kubernetes.io/no-provisioner"))
        storage->provisioner = storage->driver;
    if (migration_driver_of(storage->provisioner))
        storage->driver = decode_intern(decoder, migration_driver_of(storage->provisioner));
}

static struct attach_limit decode_attach_limit(struct decoder *decoder, const struct tree *item)
{
    return (struct attach_limit){
        decode_required(decoder, item, "name"),
        decode_count(decoder, decode_map(decoder, item, "allocatable"), "count", INT32_MAX),
    };
}

void csi_node_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct csi_node *node = (struct csi_node *)object;
    const struct tree *drivers = decode_maps(decoder, decode_map(decoder, tree, "spec"), "drivers");
    const struct tree *migrated =
        object_annotation(decoder, tree, "storage.alpha.kubernetes.io/migrated-plugins");
    DECODE_EACH(decoder, node->limits, drivers, decode_attach_limit);
    node->migrated_plugins = text_split(&decoder->arena, migrated ? migrated->text : "", ',');
}

void csi_driver_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    ((struct csi_driver *)object)->reports_capacity =
        decode_bool(decoder, decode_map(decoder, tree, "spec"), "storageCapacity");
}

void csi_capacity_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct csi_capacity *capacity = (struct csi_capacity *)object;
    const char *size = tree_get(tree, "maximumVolumeSize") ? "maximumVolumeSize" : "capacity";
    capacity->class_name = decode_symbol(decoder, tree, "storageClassName");
    capacity->nodes = selector_decode(decoder, tree, "nodeTopology");
    capacity->largest_bytes =
        tree_get(tree, size) ? quantity_units(decode_quantity(decoder, tree, size)) : -1;
}

void attachment_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct attachment *attachment = (struct attachment *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    attachment->node_name = decode_symbol(decoder, spec, "nodeName");
    attachment->driver = decode_symbol(decoder, spec, "attacher");
    attachment->volume_name =
        decode_symbol(decoder, decode_map(decoder, spec, "source"), "persistentVolumeName");
}
