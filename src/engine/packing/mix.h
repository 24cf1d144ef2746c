/* A sample of the GPU pods that have been seen, of a fixed size. Each pod has one slot, which
 * follows from its name, and stays until a later pod takes that. So the past fades, a pod is never
 * in it twice, and a scheduler that starts afresh can fill it from the cluster in one pass. */
#pragma once

#include "model/node.h"
#include "model/pod/pod.h"

enum {
    MIX_SLOTS = 4096,
    MIX_CONSTRAINTS = 32,
};

/* How much of each card. A whole card is 100 percent and 100 cores. */
struct portion {
    int32_t memory_mib;
    uint8_t memory_percent, cores;
};

struct sample {
    uint64_t constraint; /* the identity of what confines it to some nodes, or 0 */
    float cpu_milli, memory_bytes;
    struct portion portion;
    uint16_t cards; /* none in an empty slot */
    uint8_t vendor;
};

struct constraint {
    uint64_t identity;
    const struct pod *pod; /* one that has it */
    uint64_t last_seen;
};

/* Zeroed, it is empty. */
struct mix {
    SPAN(struct sample) samples;
    struct constraint constraints[MIX_CONSTRAINTS]; /* those seen most lately */
    uint64_t seen;
};

size_t mix_slot_of(const struct pod *pod);

/* The pod must ask for cards. */
void mix_add(struct mix *mix, const struct pod *pod);
void mix_free(struct mix *mix);

bool portion_is_whole(struct portion portion);

/* Whether the node's labels, and the models of its cards, suit the pod. */
bool constraint_admits(const struct pod *pod, const struct node *node);
