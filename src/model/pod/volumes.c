#include "model/pod/volumes.h"

#include "model/migration.h"

struct volume_reader {
    struct decoder *decoder;
    const struct object *pod;
    VEC(struct pod_claim) claims;
    VEC(struct pod_disk) disks;
    VEC(struct csi_disk) attached;
};

static void volume_reader_free(struct volume_reader *reader)
{
    VEC_FREE(reader->claims);
    VEC_FREE(reader->disks);
    VEC_FREE(reader->attached);
}

static const char *text_of(struct decoder *decoder, const struct tree *source, const char *key)
{
    return text_or(decode_text(decoder, source, key), "");
}

static void add_claim(struct volume_reader *reader, const struct tree *volume)
{
    struct decoder *decoder = reader->decoder;
    struct arena *scratch = &decoder->catalog->scratch;
    const struct tree *source = decode_map(decoder, volume, "persistentVolumeClaim");
    bool ephemeral = decode_map(decoder, volume, "ephemeral");
    if (!source && !ephemeral)
        return;

    const char *ns = reader->pod->ns->text;
    const char *name = source ? symbol_text(decode_required(decoder, source, "claimName"))
                              : arena_printf(scratch, "%s-%s", reader->pod->name,
                                             text_of(decoder, volume, "name"));
    symbol key = decode_intern(decoder, arena_printf(scratch, "%s/%s", ns, name));
    VEC_PUSH(reader->claims, (struct pod_claim){key, key->text + strlen(ns) + 1, !source});
}

static void add_disk(struct volume_reader *reader, const struct tree *source, bool can_share,
                     const char *name)
{
    struct decoder *decoder = reader->decoder;
    const char *identity = arena_printf(&decoder->catalog->scratch, "%s %s", source->key, name);
    VEC_PUSH(reader->disks, (struct pod_disk){
                                decode_intern(decoder, identity),
                                can_share && decode_bool(decoder, source, "readOnly"),
                            });
}

static void add_disks(struct volume_reader *reader, const struct tree *volume)
{
    struct decoder *decoder = reader->decoder;
    const struct tree *source;
    if ((source = decode_map(decoder, volume, "gcePersistentDisk")))
        add_disk(reader, source, true, text_of(decoder, source, "pdName"));
    if ((source = decode_map(decoder, volume, "awsElasticBlockStore")))
        add_disk(reader, source, false, text_of(decoder, source, "volumeID"));
    if ((source = decode_map(decoder, volume, "iscsi")))
        add_disk(reader, source, true, text_of(decoder, source, "iqn"));

    /* Two images are the same if they also have a monitor in common. Long names are cut, since each
     * monitor repeats them. */
    source = decode_map(decoder, volume, "rbd");
    TREE_FOR_EACH (monitor, decode_list(decoder, source, "monitors")) {
        const char *pool = text_of(decoder, source, "pool");
        add_disk(reader, source, true,
                 arena_printf(&decoder->catalog->scratch, "%s %.128s/%.128s",
                              text_of(decoder, monitor, NULL), text_or(pool, "rbd"),
                              text_of(decoder, source, "image")));
    }
}

const struct pod_volumes *pod_volumes_decode(struct decoder *decoder, const struct tree *spec,
                                             const struct object *pod)
{
    SCOPED(volume_reader_free) struct volume_reader reader = {.decoder = decoder, .pod = pod};
    TREE_FOR_EACH (volume, decode_maps(decoder, spec, "volumes")) {
        add_claim(&reader, volume);
        add_disks(&reader, volume);
        struct csi_disk disk = migration_decode_disk(decoder, volume);
        if (disk.driver)
            VEC_PUSH(reader.attached, disk);
    }
    if (reader.claims.count + reader.disks.count + reader.attached.count == 0)
        return NULL;

    struct pod_volumes *volumes = ARENA_NEW(&decoder->arena, struct pod_volumes);
    SPAN_COPY(&decoder->arena, volumes->claims, reader.claims);
    SPAN_COPY(&decoder->arena, volumes->disks, reader.disks);
    SPAN_COPY(&decoder->arena, volumes->attached, reader.attached);
    return volumes;
}
