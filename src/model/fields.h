/* The fields of pods and nodes that berth knows, so that one it does not is never ignored in
 * silence. */
#pragma once

#include "model/decode.h"

#define KAI_GANG_ANNOTATION "pod-group-name"

/* In the order of how little can still be said of the pod. */
enum gap {
    GAP_NONE,
    GAP_GANG,   /* of a sort that berth does not run; it can be judged alone */
    GAP_SHARE,  /* it can be judged on all but the part of a card that it asks in KAI's way */
    GAP_CLAIMS, /* only for `overlooks`: pods are judged on all but their ResourceClaims */
    GAP_OTHER,
};

struct unsupported {
    enum gap gap;
    const char *text;
};

/* The worst constraint of the pod that berth cannot judge. In a hand-written pod, a scheduling
 * field that is misspelt or misplaced is a fault instead. */
struct unsupported fields_find_unsupported(struct decoder *decoder, const struct tree *pod);

/* The same check of a hand-written node's spelling. */
void fields_check_node(struct decoder *decoder, const struct tree *node);

/* Whether `key` is a field of a pod's spec that bears on scheduling. */
bool fields_is_scheduling(const char *key);
