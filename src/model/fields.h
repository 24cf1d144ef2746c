/* The fields of pods and nodes that berth knows, so that one it does not is never ignored in
 * silence. */
#pragma once

#include "model/decode.h"

/* Names the first constraint of the pod that berth cannot judge, or returns NULL. In a hand-written
 * pod, a scheduling field that is misspelt or misplaced is a fault instead. */
const char *fields_find_unsupported(struct decoder *decoder, const struct tree *pod);

/* The same check of a hand-written node's spelling. */
void fields_check_node(struct decoder *decoder, const struct tree *node);

/* Whether `key` is a field of a pod's spec that bears on scheduling. */
bool fields_is_scheduling(const char *key);
