/* `berth top --watch`. A terminal is redrawn in place; anything else gets each frame that differs.
 */
#pragma once

#include "cli/top/view.h"

/* `flags` is a snapshot that is never loaded. Returns when it is interrupted. */
int top_watch(const struct top_view *view, const struct snapshot *flags, struct error *err);
