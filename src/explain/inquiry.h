/* What every explanation works from, and the what-ifs that it asks of the engine. Whatever changes
 * the cluster here is to be called inside a trial. */
#pragma once

#include "engine/engine.h"
#include "model/record/owner.h"

struct inquiry {
    struct cluster *cluster;
    const struct records *records;
    struct engine *engine;
    int64_t now_ms;
    const char *kubectl; /* how suggested commands start; NULL for "kubectl" */
    struct arena arena;  /* holds all that is returned */

    size_t fix_searches;
    struct holds kept_room; /* that berth's scheduler would be holding; not in the cluster */

    /* Private. */
    VEC(const struct object *) kept;
    struct map places; /* in line, by the key of each waiting pod */
};

/* Frees the engine too. */
void inquiry_free(struct inquiry *inquiry);

#define inquiry_text(inquiry, ...) arena_printf(&(inquiry)->arena, __VA_ARGS__)

const char *inquiry_amount(struct inquiry *inquiry, const char *resource, int64_t amount);

/* "3 h 5 min" since then. */
const char *inquiry_age(struct inquiry *inquiry, int64_t then_ms);

struct owner inquiry_owner(struct inquiry *inquiry, const struct pod *pod);

/* Returns the object, as its own struct, which now lasts as long as the inquiry. */
const void *inquiry_keep(struct inquiry *inquiry, const struct object *object);

/* A pod that is not in the cluster, and lasts as long as the inquiry. */
const struct pod *inquiry_imagine(struct inquiry *inquiry, const struct tree *tree);

/* The same, from a pod or a template, unbound and under this name. */
const struct pod *inquiry_imagine_as(struct inquiry *inquiry, const struct tree *template,
                                     const char *ns, const char *name);

/* Among the pods that wait in its queue, from 1; 0 if it has no queue. */
size_t inquiry_place_in_line(struct inquiry *inquiry, const struct pod *pod);

bool inquiry_fits(struct inquiry *inquiry, const struct pod *pod);
bool inquiry_fits_on(struct inquiry *inquiry, const struct pod *pod, const struct host *host);

/* Holds room for the pod on the best node. NULL if it fits none. */
const struct hold *inquiry_place(struct inquiry *inquiry, const struct pod *pod);

/* The same, on a node that it fits. */
const struct hold *inquiry_place_on(struct inquiry *inquiry, const struct pod *pod,
                                    const struct host *host);

/* Takes the pod, and any hold of its, out of the cluster. */
void inquiry_remove(struct inquiry *inquiry, const struct pod *pod);

void inquiry_set_cordon(struct inquiry *inquiry, const struct host *host, bool cordoned);
