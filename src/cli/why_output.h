#pragma once

#include "explain/why.h"
#include "format/json_writer.h"

void why_write_json(struct json_writer *json, const struct answer *answer);

/* `alike` is how many more pods of its workload have the same answer. */
void why_print_text(struct inquiry *inquiry, const struct answer *answer, size_t alike);
