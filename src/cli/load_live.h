#pragma once

#include "cli/progress.h"
#include "kube/reflector.h"
#include "model/intake/intake.h"

/* Where a kind is to be listed and, once it has been, from where a watch would go on. */
struct listing_place {
    enum kind kind;
    struct texts versions;        /* of the API: this one, then those left to try */
    const char *ns;               /* NULL for all */
    const char *resource_version; /* NULL unless it has been listed */
};

struct listing_place listing_place_first(struct arena *arena, enum kind kind);

/* After a refusal: on to another version, or to the namespace `fallback`. False if neither helps.
 */
bool listing_place_advance(struct listing_place *place, int status, const char *fallback);

/* With no callback yet. */
struct reflector_options listing_place_options(const struct listing_place *place);

struct live_order {
    struct kube_client *client;
    enum kind_need depth;
    const char *fallback;
    enum kind_state *seen;        /* out, by kind */
    struct listing_place *places; /* likewise, of those that were listed; they are in `arena` */
    struct arena *arena;
};

/* Lists, once, every kind that is needed up to `depth`. A kind that may not be listed everywhere is
 * listed in the namespace `fallback`. Fails only if there are no pods to be had, or no answer about
 * nodes. */
int load_live(struct intake *intake, struct progress *progress, struct live_order order,
              struct error *err);
