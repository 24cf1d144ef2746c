/* Lines of coloured text that never pass a width. Text is shown, never obeyed. */
#pragma once

#include "base/buffer.h"

struct screen {
    int columns, rows; /* 0 for no limit */
    bool has_colour, has_unicode;
};

/* Of standard output. */
struct screen screen_measure(void);

/* Zeroed but for `screen`, it is empty. */
struct canvas {
    struct screen screen;
    struct buffer text;
    int column, lines;
};

void canvas_free(struct canvas *canvas);

/* `colour` holds the parameters of an SGR sequence, or is NULL. */
void canvas_put(struct canvas *canvas, const char *colour, const char *format, ...) PRINTF_LIKE(3);

/* The same in exactly that many columns: at their left or, if `width` is negative, their right. */
void canvas_cell(struct canvas *canvas, const char *colour, int width, const char *text);

void canvas_end_line(struct canvas *canvas);

/* Whole lines, broken at spaces. The last of `most_lines` is cut short. */
void canvas_paragraph(struct canvas *canvas, const char *colour, int indent, int most_lines,
                      const char *text);

void canvas_append(struct canvas *canvas, const struct canvas *more);

/* How many columns the text takes at most. */
int canvas_width_of(const char *text);
