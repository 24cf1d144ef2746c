#pragma once

#include "control/replay/summary.h"

void simulate_print_text(const struct replay *replay, const struct summary *summary,
                         bool lists_jobs);
void simulate_print_json(const struct replay *replay, const struct summary *summary,
                         bool lists_jobs);
