/* Taints, and the tolerations that cover them. */
#pragma once

#include "model/decode.h"

#define CORDON_TAINT "node.kubernetes.io/unschedulable"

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

const char *taint_effect_name(enum taint_effect effect);

/* Whether it reports a state of the node, such as starting or leaving, and is no reservation. */
bool taint_is_transient(const struct taint *taint);
bool taint_marks_control_plane(const struct taint *taint);
