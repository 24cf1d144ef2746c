/* The tree of queues in a partition. */
#pragma once

#include "model/queue/parse/reader.h"

/* Fills in the file's `root` and `by_path`. */
void conf_queues(struct conf_reader *reader, struct queue_file *file, const struct tree *partition);
