/* Text in base64, as Kubernetes carries certificates, keys and patches. */
#pragma once

#include "base/arena.h"

const char *base64_encode(struct arena *arena, const char *text);

/* Empty if `encoded` is NULL or damaged. */
const char *base64_decode(struct arena *arena, const char *encoded);
