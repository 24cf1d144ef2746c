/* The records that HAMi keeps on nodes and pods. */
#pragma once

#include "format/json_writer.h"
#include "model/gpu/inventory.h"

#define HAMI_REGISTER_ANNOTATION "hami.io/node-nvidia-register"
#define HAMI_SCORE_ANNOTATION "hami.io/node-nvidia-score"
#define HAMI_CORDON_ANNOTATION "hami.io/device-cordon"
#define HAMI_ALLOCATED_ANNOTATION "hami.io/vgpu-devices-allocated"

/* Reads a node's register, in the JSON of HAMi 2.8 or the text before it, as a list of maps. */
int hami_parse_cards(struct arena *arena, const char *text, struct tree **ret, struct error *err);
struct card hami_decode_card(struct decoder *decoder, const struct tree *item);
void hami_write_card(struct json_writer *json, const struct card *card);

/* Reads a node's pair scores, passing over cards that it lacks. False if they are damaged. */
bool hami_parse_links(struct arena *arena, const char *text, const struct inventory *inventory,
                      struct links links);

/* Reads a pod's record as a list in the form of berth's own. NULL if it does not suit `spec`. */
const struct tree *hami_parse_grants(struct arena *arena, const char *text,
                                     const struct tree *spec);
