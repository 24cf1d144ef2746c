#include "cli/top/bars.h"

#include <inttypes.h>
#include <stdio.h>

struct segment {
    int64_t milli;
    const char *glyph, *colour;
};

struct segments {
    struct segment *items;
    size_t count, capacity;
};

const char *team_colour(const struct team *team)
{
    /* Legible on light and on dark, and none is the yellow of stranded or the red of out. */
    static const char *const colours[] = {"38;5;33",  "38;5;35",  "38;5;170", "38;5;37",
                                          "38;5;166", "38;5;105", "38;5;106", "38;5;211"};
    return team ? colours[team->position % COUNT_OF(colours)] : NULL;
}

const char *use_colour(enum use use)
{
    static const char *const colours[USE_COUNT] = {NULL, COLOUR_FAINT, COLOUR_FAINT, "33", "31"};
    return colours[use];
}

const char *use_glyph(const struct canvas *canvas, enum use use)
{
    static const char *const glyphs[2][USE_COUNT] = {{"#", ".", "-", "~", "x"},
                                                     {"█", "·", "-", "░", "×"}};
    return glyphs[canvas->screen.has_unicode][use];
}

static void add_segment(struct segments *segments, struct segment segment)
{
    if (segment.milli > 0)
        VEC_PUSH(*segments, segment);
}

/* If there is room, even the smallest segment shows. */
static void put_segments(struct canvas *canvas, const struct segments *segments, int width)
{
    wide whole = 0, so_far = 0;
    FOR_EACH (segment, *segments)
        whole += segment->milli;
    int drawn = 0, left = (int)LESSER(segments->count, INT16_MAX);
    bool shows_all = left <= width;
    FOR_EACH (segment, *segments) {
        so_far += segment->milli;
        left--;
        int end = (int)((so_far * width + whole / 2) / GREATER(whole, 1));
        if (shows_all)
            end = LESSER(GREATER(end, drawn + 1), width - left);
        SCOPED(buffer_free) struct buffer run = {0};
        for (; drawn < end; drawn++)
            buffer_puts(&run, segment->glyph);
        canvas_put(canvas, segment->colour, "%s", buffer_text(&run));
    }
}

void bar_put_totals(struct canvas *canvas, const struct use_totals *totals, int width)
{
    static const enum use order[USE_COUNT] = {USE_HELD, USE_SPARE, USE_IDLE, USE_STRANDED, USE_OUT};
    AUTO_VEC struct segments segments = {0};
    for (const enum use *use = order; use < order + USE_COUNT; use++)
        add_segment(&segments, (struct segment){totals->milli[*use], use_glyph(canvas, *use),
                                                use_colour(*use)});
    put_segments(canvas, &segments, width);
}

void bar_put_card(struct canvas *canvas, const struct card_view *card, int width)
{
    const char *const shades[] = {use_glyph(canvas, USE_HELD),
                                  canvas->screen.has_unicode ? "▓" : "="};
    AUTO_VEC struct segments segments = {0};
    FOR_EACH (holder, card->holders)
        add_segment(&segments, (struct segment){holder->milli, shades[segments.count % 2],
                                                card->fault ? use_colour(USE_OUT)
                                                            : team_colour(holder->team)});
    add_segment(&segments, (struct segment){1000 - card->held_milli, use_glyph(canvas, card->rest),
                                            use_colour(card->rest)});
    put_segments(canvas, &segments, width);
}

struct cards_text milli_as_cards(int64_t milli)
{
    struct cards_text number;
    int64_t hundredths = GREATER((milli + 5) / 10, milli > 0);
    int length = snprintf(number.text, sizeof(number.text), "%" PRId64 ".%02d", hundredths / 100,
                          (int)(hundredths % 100));
    while (number.text[length - 1] == '0')
        length--;
    number.text[length - (number.text[length - 1] == '.')] = '\0';
    return number;
}
