/* The properties of a queue or a template. As in YuniKorn, a bad value stands for the default. */
#pragma once

#include "model/queue/parse/reader.h"

/* The map under "properties", with a remark made on each entry that has no effect. */
const struct tree *conf_properties(struct conf_reader *reader, const struct tree *parent);

/* Lays `properties`, which may be NULL, over what was inherited. */
void queue_terms_apply(struct queue_terms *terms, const struct tree *properties);
