/* One JSON document that the page fetches again when its version changes. */
#pragma once

#include "base/buffer.h"

#include <string.h>

/* Zeroed, it has yet to be made. */
struct part {
    struct buffer json;
    int64_t version;
};

/* Takes the buffer. The version moves only if the text is new. */
static inline void part_publish(struct part *part, struct buffer *json)
{
    part->version += strcmp(buffer_text(&part->json), buffer_text(json)) != 0;
    buffer_free(&part->json);
    part->json = *json;
    *json = (struct buffer){0};
}
