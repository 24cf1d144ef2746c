/* Resources as queues count them: a share of a GPU is its fraction of a card. */
#pragma once

#include "model/quota/quota.h"
#include "model/resources.h"

struct host;
struct pod;
struct allocation;

enum {
    MOST_DEVICE_CLASSES = 8
};

/* What one pod counts for. */
struct footprint {
    struct resources resources; /* with the vendors' cards in thousandths */
    struct gpu_amounts shares;
    struct amount classes[MOST_DEVICE_CLASSES]; /* of the devices that it has through claims */
    size_t class_count;
};

/* A sum of footprints. Zeroed, it is empty. */
struct holdings {
    struct usage usage;
    struct gpu_amounts shares;
};

/* A guarantee or a maximum of one resource. */
struct cap {
    const char *name; /* Kubernetes': cpu, not vcore */
    wide milli;
    int position; /* private */
};

/* A resource that is not listed has no cap. */
struct caps {
    struct cap *items;
    size_t count;
};

/* Borrows the name. */
struct cap cap_make(const char *name, wide milli);
struct cap cap_of_fixed(size_t position);
bool cap_is_of_cards(const struct cap *cap);

/* NULL if the resource is not listed. */
const struct cap *caps_find(struct caps caps, const char *name);

/* On `host`, which may be NULL, with those cards. Where the size of a card decides and none is
 * given, it is the host's smallest; and where the host lists none, the share counts as whole. */
struct footprint footprint_of(const struct pod *pod, const struct host *host,
                              struct allocation allocation);

/* With cards of that size, by vendor; 0 if it is unknown. */
struct footprint footprint_on_cards(const struct pod *pod, const int32_t mib[VENDOR_COUNT]);

/* What a known node offers. */
struct footprint footprint_of_node(const struct host *host);

/* `sign` is 1 or -1. */
void holdings_add(struct holdings *holdings, const struct footprint *footprint, int sign);
void holdings_free(struct holdings *holdings);

/* Of the cap's resource, in thousandths. */
wide holdings_milli(const struct holdings *holdings, const struct cap *cap);

/* Adds every resource of which there is any, with its amount. The names are borrowed. */
void holdings_list(const struct holdings *holdings, struct tally *tally);
