/* Parses on one core while another uses what was parsed. */
#pragma once

#include "format/items.h"

typedef int item_reader(const void *context, const struct item_sink *sink, struct error *err);

/* Has the result of `reader(context, sink, err)`, and the sink gets the same calls, on this thread.
 * But the reader runs on another, and some way ahead. It is waited for even if the sink fails, so
 * it must not be one that blocks, as on a pipe. Nor does it see the sink's own error. */
int read_ahead(item_reader *reader, const void *context, const struct item_sink *sink,
               struct error *err);
