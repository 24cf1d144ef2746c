/* plan --defragment: its flags, and its part of the output. */
#pragma once

#include "cli/snapshot.h"
#include "control/plan.h"
#include "explain/defragment/defragment.h"

/* Zeroed, it is ready for its flags. */
struct plan_moves {
    bool is_wanted;
    struct defragment_options options;
    struct defragmentation found;
};

const struct flag *plan_moves_flags(struct arena *arena, struct plan_moves *moves);

/* After the flags are parsed, and before the snapshot is loaded. */
int plan_moves_prepare(struct plan_moves *moves, const struct plan_options *options,
                       struct snapshot *snapshot, struct error *err);

/* For the pods that the plan leaves waiting. What it finds borrows from the inquiry. */
void plan_moves_find(struct plan_moves *moves, const struct plan *plan, struct inquiry *inquiry,
                     const struct snapshot *snapshot);
void plan_moves_free(struct plan_moves *moves);

/* Adds fields to the open object. */
void plan_moves_write(struct json_writer *json, const struct defragmentation *found);
void plan_moves_print(const struct defragmentation *found, const struct cluster *cluster);
