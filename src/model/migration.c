#include "model/migration.h"

#include "base/text.h"

/* clang-format off */
static const struct migrated_type {
    const char *source, *id_field, *plugin, *driver;
    const char *zone_key; /* the driver's own label for zones, if it has one */
} TYPES[] = {
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com",
     "topology.ebs.csi.aws.com/zone"},
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io",
     "topology.gke.io/zone"},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org",
     "topology.cinder.csi.openstack.org/zone"},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com", NULL},
    {"portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com", NULL},
};
/* clang-format on */

static const struct migrated_type *type_of(const struct tree *source)
{
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (tree_get(source, TYPES[i].source))
            return &TYPES[i];
    return NULL;
}

struct csi_disk migration_decode_disk(struct decoder *decoder, const struct tree *source)
{
    const struct migrated_type *type = type_of(source);
    if (!type)
        return (struct csi_disk){0};
    return (struct csi_disk){
        decode_intern(decoder, type->driver),
        decode_required(decoder, decode_map(decoder, source, type->source), type->id_field),
    };
}

const char *migration_driver_of(symbol provisioner)
{
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (symbol_is(provisioner, TYPES[i].plugin))
            return TYPES[i].driver;
    return NULL;
}

/* False if no requirement has that key. */
static bool rename_key(struct decoder *decoder, struct node_selector *selector, const char *from,
                       const char *to)
{
    bool found = false;
    FOR_EACH (term, selector->terms) {
        FOR_EACH (requirement, term->labels) {
            if (symbol_is(requirement->key, from)) {
                requirement->key = decode_intern(decoder, to);
                found = true;
            }
        }
    }
    return found;
}

static void require_zones(struct decoder *decoder, struct node_selector *selector, const char *key,
                          struct texts zones)
{
    struct requirement added = {.key = decode_intern(decoder, key), .test = TEST_IN};
    SPAN_ALLOC(&decoder->arena, added.values, zones.count);
    for (size_t i = 0; i < zones.count; i++)
        added.values.items[i] = decode_intern(decoder, zones.items[i]);

    if (!selector->present)
        SPAN_ALLOC(&decoder->arena, selector->terms, 1);
    selector->present = true;
    FOR_EACH (term, selector->terms)
        *requirements_lengthen(&decoder->arena, &term->labels, 1) = added;
}

/* The zone moves to the driver's key: from the affinity if it is there, or else from a label. */
static void translate_zone(struct decoder *decoder, struct node_selector *affinity,
                           struct labels labels, const char *key)
{
    if (rename_key(decoder, affinity, ZONE_LABEL, key))
        return;

    const struct label *zone = labels_find_text(labels, ZONE_LABEL);
    const struct label *old_zone = labels_find_text(labels, OLD_ZONE_LABEL);
    bool renamed = rename_key(decoder, affinity, OLD_ZONE_LABEL, key);
    if (renamed || (old_zone && !zone))
        rename_key(decoder, affinity, OLD_REGION_LABEL, REGION_LABEL);
    if (!renamed && (zone || old_zone))
        require_zones(decoder, affinity, key,
                      text_split(&decoder->catalog->scratch,
                                 symbol_text((zone ? zone : old_zone)->value), '_'));
}

void migration_decode_volume(struct decoder *decoder, const struct tree *spec,
                             struct volume *volume)
{
    const struct migrated_type *type = type_of(spec);
    if (!type || !type->zone_key)
        return;
    volume->migrated.plugin = type->plugin;
    volume->migrated.affinity =
        node_selector_decode(decoder, tree_get(spec, "nodeAffinity"), "required");
    translate_zone(decoder, &volume->migrated.affinity, volume->meta.labels, type->zone_key);
}
