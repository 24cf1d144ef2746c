#pragma once

#include "cli/plan_moves.h"
#include "cli/plan_rollouts.h"

size_t plan_count_placed(const struct plan *plan);

/* `moves` is NULL unless they were asked for. */
void plan_print_json(const struct plan *plan, const struct cluster *cluster,
                     struct rollout_reports rollouts, const struct defragmentation *moves);
void plan_print_text(const struct plan *plan, const struct cluster *cluster,
                     struct rollout_reports rollouts, const struct gpu_totals before[VENDOR_COUNT]);
