/* Every device that the kubelet is told of. A card that is lost, or a driver that goes away, leaves
 * its devices here as unhealthy, so the kubelet keeps their IDs. */
#pragma once

#include "agent/health.h"

struct stock_device {
    const char *id, *uuid, *resource;
    int64_t memory_mib;
    struct gpu_compute compute;
};

struct stock_card {
    struct gpu_card card;
    struct card_health *health;
    bool is_absent;  /* from the last discovery that worked */
    char *announced; /* the withdrawal that events last told of, or NULL */
    SPAN(struct stock_device) devices;
};

/* Of one vendor. Zeroed, it is empty and ready. */
struct stock {
    VEC(struct stock_card) cards; /* the set's, in its order, and then the absent */
    struct arena arena;
};

void stock_update(struct stock *stock, const struct gpu_set *set, struct health *health);
void stock_free(struct stock *stock);

/* By its UUID, its index or its bus ID, or by one of its devices; NULL if there is none. */
struct stock_card *stock_find(const struct stock *stock, const char *name);

bool stock_has_absentees(const struct stock *stock);
void stock_list_resources(const struct stock *stock, struct text_list *resources);

/* "card 3 (GPU-...)" */
const char *stock_title(const struct stock_card *card, struct arena *arena);
