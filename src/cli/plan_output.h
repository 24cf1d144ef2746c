#pragma once

#include "control/plan.h"

void plan_print_text(const struct plan *plan, const struct cluster *cluster,
                     const struct gpu_totals before[VENDOR_COUNT]);
void plan_print_json(const struct plan *plan, const struct cluster *cluster);

size_t plan_count_placed(const struct plan *plan);
