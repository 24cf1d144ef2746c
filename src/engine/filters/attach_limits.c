/* How many volumes a CSI driver can attach to one node. */
#include "engine/filter.h"

struct disk {
    symbol driver;
    const void *identity; /* its handle or, until it has one, its claim */
};

struct disks {
    struct disk *items;
    size_t count, capacity;
};

static bool disks_contain(const struct disks *disks, struct disk wanted)
{
    FOR_EACH (disk, *disks)
        if (disk->driver == wanted.driver && disk->identity == wanted.identity)
            return true;
    return false;
}

static void disks_add(struct disks *disks, struct disk disk)
{
    if (disk.driver && disk.identity && !disks_contain(disks, disk))
        VEC_PUSH(*disks, disk);
}

static struct disk disk_of_claim(const struct cluster *cluster, const struct claim *claim)
{
    const struct volume *volume =
        cluster_get(cluster, KIND_VOLUME, symbol_text(claim->volume_name));
    if (volume)
        return (struct disk){volume->disk.driver, volume->disk.handle};

    const struct storage_class *storage =
        cluster_get(cluster, KIND_STORAGE_CLASS, symbol_text(claim->traits.class_name));
    return (struct disk){storage ? storage->driver : NULL, claim};
}

static void add_pod(struct disks *disks, const struct cluster *cluster, const struct pod *pod)
{
    if (!pod->volumes)
        return;
    FOR_EACH (wanted, pod->volumes->claims) {
        const struct claim *claim = cluster_get(cluster, KIND_CLAIM, wanted->key->text);
        if (claim)
            disks_add(disks, disk_of_claim(cluster, claim));
    }
    FOR_EACH (disk, pod->volumes->attached)
        disks_add(disks, (struct disk){disk->driver, disk->handle});
}

/* A volume stays attached for a while after its pod has gone. */
static void add_attachments(struct disks *disks, const struct cluster *cluster, symbol node_name)
{
    INDEX_FOR_EACH (const struct attachment, attachment, &cluster->attachments, node_name->text) {
        const struct volume *volume =
            cluster_get(cluster, KIND_VOLUME, symbol_text(attachment->volume_name));
        if (volume && volume->is_csi)
            disks_add(disks, (struct disk){attachment->driver, volume->disk.handle});
    }
}

static const void *prepare(struct query *query)
{
    AUTO_VEC struct disks found = {0};
    add_pod(&found, query->cluster, query->pod);
    if (found.count == 0 || !query_needs(query, KIND_CSI_NODE) ||
        !query_needs(query, KIND_ATTACHMENT) || !query_needs(query, KIND_CLAIM) ||
        !query_needs(query, KIND_VOLUME))
        return NULL;

    struct disks *wanted = ARENA_NEW(query->arena, struct disks);
    SPAN_COPY(query->arena, *wanted, found);
    return wanted;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    const struct csi_node *csi = cluster_get(query->cluster, KIND_CSI_NODE, host->name->text);
    if (!csi)
        return;

    AUTO_VEC struct disks in_use = {0};
    FOR_EACH (resident, host->residents)
        add_pod(&in_use, query->cluster, resident->pod);

    /* Kubernetes counts a volume that is attached but unused both as attached and as new. */
    const struct disks *wanted = prepared;
    struct disks before_attachments = in_use;
    add_attachments(&in_use, query->cluster, host->name);
    before_attachments.items = in_use.items;

    FOR_EACH (limit, csi->limits) {
        int64_t attached = 0, added = 0;
        FOR_EACH (disk, in_use)
            attached += disk->driver == limit->driver;
        FOR_EACH (disk, *wanted)
            added += disk->driver == limit->driver && !disks_contain(&before_attachments, *disk);
        if (added > 0 && attached + added > limit->count)
            refuse(judgement, (struct refusal){REASON_ATTACH_LIMIT, symbol_text(limit->driver),
                                               .asked = added, .total = limit->count,
                                               .free = GREATER(limit->count - attached, 0)});
    }
}

const struct filter FILTER_ATTACH_LIMITS = {.prepare = prepare, .check = check};
