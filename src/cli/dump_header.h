/* The first object of a dump, which says when it was taken and what could not be read. */
#pragma once

#include "cli/snapshot.h"
#include "format/json_writer.h"

void dump_header_write(struct json_writer *json, const struct snapshot *snapshot);

/* Sets the snapshot's time, and what it has seen. */
int dump_header_read(struct snapshot *snapshot, const struct tree *header, struct error *err);
