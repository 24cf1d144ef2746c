/* The objects that decide where a pod's volumes can be. */
#pragma once

#include "base/text.h"
#include "model/object.h"

#define SELECTED_NODE_ANNOTATION "volume.kubernetes.io/selected-node"

enum access_mode {
    ACCESS_ONE_NODE = 1 << 0,
    ACCESS_MANY_READERS = 1 << 1,
    ACCESS_MANY_WRITERS = 1 << 2,
    ACCESS_ONE_POD = 1 << 3,
};

/* What a claim asks and a volume offers. */
struct volume_traits {
    symbol class_name, attributes_class;
    int64_t bytes;
    unsigned access_modes;
    bool is_block;
};

/* A disk as a CSI driver knows it. Both are NULL for what counts against no attach limit. */
struct csi_disk {
    symbol driver, handle;
};

struct claim {
    struct object meta;
    struct volume_traits traits;
    struct selector selector;
    symbol volume_name, selected_node;
    symbol owner_name, owner_uid;
    bool bound, lost;
    bool anticipated; /* it is yet to be created */
};

struct volume {
    struct object meta;
    struct volume_traits traits;
    struct node_selector affinity;
    struct csi_disk disk;
    const char *claim_key, *claim_uid; /* the claim that it is bound or reserved to, if any */
    bool available, is_csi;

    /* For a built-in type: the affinity on a node where a CSI driver has taken over. */
    struct {
        const char *plugin;
        struct node_selector affinity;
    } migrated;
};

struct storage_class {
    struct object meta;
    symbol provisioner; /* NULL if it cannot provision */
    symbol driver;      /* the CSI driver that serves the provisioner */
    struct node_selector topologies;
    bool waits_for_pod, is_default;
};

struct attach_limit {
    symbol driver;
    int32_t count;
};

struct csi_node {
    struct object meta;
    SPAN(struct attach_limit) limits;
    struct texts migrated_plugins;
};

struct csi_driver {
    struct object meta;
    bool reports_capacity;
};

struct csi_capacity {
    struct object meta;
    symbol class_name;
    struct selector nodes;
    int64_t largest_bytes; /* negative if it offers nothing */
};

struct attachment {
    struct object meta;
    symbol node_name, volume_name, driver;
};

void claim_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void volume_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void storage_class_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void csi_node_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void csi_driver_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void csi_capacity_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void attachment_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

bool volume_is_reserved_for(const struct volume *volume, const struct claim *claim);
