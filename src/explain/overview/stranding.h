/* Free capacity is stranded if no pod of a size that the cluster now has, running or waiting, could
 * use it, though one could if the node were empty. */
#pragma once

#include "explain/overview/lots.h"

/* A pod's CPU and memory, and the cards that one of its containers asks for. */
struct size {
    const char *resource;
    struct gpu_ask ask;
    int64_t cpu_milli, memory_bytes;
};

struct sizes {
    struct size *items;
    size_t count, capacity;
};

/* Leaves out those that fit nowhere that another does not. They borrow from the cluster. */
void sizes_gather(const struct cluster *cluster, struct sizes *sizes);

/* Sets `is_stranded`. Returns what is lacking, or NULL if nothing is stranded. */
const char *stranding_mark(const struct host *host, const struct sizes *sizes, struct lots *lots);
