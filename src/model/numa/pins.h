/* What a kubelet may pin to NUMA zones for a pod: devices and, if the pod is Guaranteed, whole
 * CPUs, memory and huge pages. Which of these a node does pin is for its topology to say. */
#pragma once

#include "model/resources.h"

struct pinned_container {
    symbol name;
    bool is_init; /* a plain one, whose resources the later containers take over */
    SPAN(struct amount) amounts;
};

/* The containers that have any, in the order that they start. */
struct pins {
    struct pinned_container *items;
    size_t count;
};

struct pins pins_decode(struct decoder *decoder, const struct tree *pod_spec);

/* CPU in thousandths, and the rest in whole units. */
int64_t pinned_amount(const char *resource, wide milli);

/* Huge pages too. */
bool resource_is_memory(const char *name);
