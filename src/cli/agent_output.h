/* What `berth agent --inspect` prints. Each returns the exit status. */
#pragma once

#include "agent/agent.h"

int agent_print_text(const struct inspection inspections[VENDOR_COUNT]);
int agent_write_json(const struct inspection inspections[VENDOR_COUNT]);
