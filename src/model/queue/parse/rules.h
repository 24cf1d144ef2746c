/* The placement rules of a partition. */
#pragma once

#include "model/queue/parse/reader.h"

/* Fills in the file's `rules` and `patterns`. Its queues must have been read without fault. */
void conf_rules(struct conf_reader *reader, struct queue_file *file, const struct tree *partition);
