/* Keeps one vendor's driver open and its cards probed, all off the loop. It looks again whenever
 * the driver is absent, has changed, or has been let go of. */
#pragma once

#include "gpu/gpu.h"
#include "net/loop.h"

struct hardware;

struct hardware_hooks {
    void (*on_discovery)(void *context, struct hardware *hardware);
    void (*on_reading)(void *context, struct hardware *hardware, size_t card,
                       const struct gpu_reading *reading);
    void (*on_event)(void *context, struct hardware *hardware, const struct gpu_event *event);
    loop_callback *on_change; /* of what the other functions here return */
    void *context;
};

struct hardware_settings {
    struct gpu_options gpu;
    bool takes_metrics;
    int64_t interval_ms;
    int64_t patience_ms; /* with a call, before it counts as hung */
};

/* It starts let go. */
struct hardware *hardware_new(struct loop *loop, const struct gpu_backend *backend,
                              struct hardware_settings settings, struct hardware_hooks hooks);

/* Only when it is closed. */
void hardware_free(struct hardware *hardware);

/* A new discovery follows when that ends. */
void hardware_let_go(struct hardware *hardware, bool lets_go);

/* Has it discover anew in a while, and not only probe. */
void hardware_doubt(struct hardware *hardware);

/* The last discovery's, or NULL. It lasts until the next. */
const struct gpu_set *hardware_set(const struct hardware *hardware);

/* The last of a card of that set; it may be empty. */
const struct gpu_reading *hardware_reading(const struct hardware *hardware, size_t card);

bool hardware_is_closed(const struct hardware *hardware);

/* Whether opening or closing the driver has hung. */
bool hardware_is_stuck(const struct hardware *hardware);

/* Whether discovery, and the first probe of each card, have ended or hung. */
bool hardware_is_settled(const struct hardware *hardware);
