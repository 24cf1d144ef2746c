#pragma once

#include "model/decode.h"

enum taint_effect {
    EFFECT_NO_SCHEDULE,
    EFFECT_PREFER_NO_SCHEDULE,
    EFFECT_NO_EXECUTE,
    EFFECT_ANY
};

struct taint {
    symbol key, value;
    enum taint_effect effect;
};

struct toleration {
    symbol key, value; /* no key means any */
    enum taint_effect effect;
    bool any_value;
};

struct tolerations {
    struct toleration *items;
    size_t count;
};

struct taint taint_decode(struct decoder *decoder, const struct tree *item);
struct toleration toleration_decode(struct decoder *decoder, const struct tree *item);
bool tolerations_cover(struct tolerations tolerations, const struct taint *taint);
bool tolerations_cover_cordon(struct tolerations tolerations);
