/* Capacity as bars. Each use has a glyph of its own, so they read the same without colour. */
#pragma once

#include "cli/top/canvas.h"
#include "explain/overview/overview.h"

#define COLOUR_HEADING "1"
#define COLOUR_FAINT "2"
#define COLOUR_ALARM "1;31"

/* Takes NULL. */
const char *team_colour(const struct team *team);
const char *use_colour(enum use use);
const char *use_glyph(const struct canvas *canvas, enum use use);

void bar_put_totals(struct canvas *canvas, const struct use_totals *totals, int width);

/* Holders in their teams' colours, and neighbours in different shades. */
void bar_put_card(struct canvas *canvas, const struct card_view *card, int width);

struct cards_text {
    char text[32];
};

/* As a number of cards: 8, 2.5, 0.25. */
struct cards_text milli_as_cards(int64_t milli);
