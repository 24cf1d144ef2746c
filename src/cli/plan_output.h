#pragma once

#include "cli/plan_rollouts.h"

size_t plan_count_placed(const struct plan *plan);
void plan_print_json(const struct plan *plan, const struct cluster *cluster,
                     struct rollout_reports rollouts);
void plan_print_text(const struct plan *plan, const struct cluster *cluster,
                     struct rollout_reports rollouts, const struct gpu_totals before[VENDOR_COUNT]);
