#include "cli/top/canvas.h"

#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/terminal.h"

struct screen screen_measure(void)
{
    const char *locale = text_or(getenv("LC_ALL"), text_or(getenv("LC_CTYPE"), getenv("LANG")));
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    return (struct screen){window.ws_col, window.ws_row, terminal_has_colour(),
                           text_mentions_any(locale, WORDS("UTF-8", "utf8"))};
}

void canvas_free(struct canvas *canvas)
{
    buffer_free(&canvas->text);
}

/* Terminals differ, so whatever some would draw wide counts as wide: all from U+1000 up, but for
 * the ellipsis and the blocks that bars are made of. */
static int width_at(const char *text)
{
    bool is_block = text_starts_with(text, "\xe2\x96") && (unsigned char)text[2] < 0xa0;
    return (unsigned char)*text < 0xe1 || is_block || text_starts_with(text, "…") ? 1 : 2;
}

/* The length in bytes of as much of a printable text as fits. */
static size_t measure(const char *text, int room, int *ret_width)
{
    size_t length = 0;
    int width = 0;
    while (text[length] && width_at(text + length) <= room - width) {
        width += width_at(text + length);
        length += GREATER(text_utf8_length(text + length), 1);
    }
    *ret_width = width;
    return length;
}

int canvas_width_of(const char *text)
{
    SCOPED(buffer_free) struct buffer printable = {0};
    text_put_printable(&printable, text);
    int width;
    measure(buffer_text(&printable), INT_MAX, &width);
    return width;
}

static int room_left(const struct canvas *canvas)
{
    return canvas->screen.columns ? canvas->screen.columns - canvas->column : INT_MAX;
}

static void put_within(struct canvas *canvas, const char *colour, int room, const char *raw)
{
    SCOPED(buffer_free) struct buffer printable = {0};
    text_put_printable(&printable, raw);
    const char *text = buffer_text(&printable);
    room = LESSER(room, room_left(canvas));
    if (room <= 0 || !*text)
        return;

    int width;
    size_t length = measure(text, room, &width);
    bool is_cut = text[length];
    if (is_cut)
        length = measure(text, room - 1, &width);
    bool is_coloured = colour && canvas->screen.has_colour;
    if (is_coloured)
        buffer_printf(&canvas->text, "\033[%sm", colour);
    buffer_append(&canvas->text, text, length);
    if (is_cut)
        buffer_puts(&canvas->text, canvas->screen.has_unicode ? "…" : ">");
    if (is_coloured)
        buffer_puts(&canvas->text, "\033[0m");
    canvas->column += width + is_cut;
}

void canvas_put(struct canvas *canvas, const char *colour, const char *format, ...)
{
    SCOPED(buffer_free) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    put_within(canvas, colour, INT_MAX, buffer_text(&text));
}

static void pad_to(struct canvas *canvas, int column)
{
    for (; canvas->column < column && room_left(canvas) > 0; canvas->column++)
        buffer_putc(&canvas->text, ' ');
}

void canvas_cell(struct canvas *canvas, const char *colour, int width, const char *text)
{
    int end = canvas->column + abs(width);
    if (width < 0)
        pad_to(canvas, end - canvas_width_of(text));
    put_within(canvas, colour, end - canvas->column, text);
    pad_to(canvas, end);
}

void canvas_end_line(struct canvas *canvas)
{
    struct buffer *text = &canvas->text;
    while (text->length > 0 && text->bytes[text->length - 1] == ' ')
        buffer_truncate(text, text->length - 1);
    buffer_putc(text, '\n');
    canvas->column = 0;
    canvas->lines++;
}

void canvas_paragraph(struct canvas *canvas, const char *colour, int indent, int most_lines,
                      const char *text)
{
    SCOPED(buffer_free) struct buffer printable = {0};
    text_put_printable(&printable, text);
    for (char *rest = printable.bytes; rest; most_lines--) {
        pad_to(canvas, indent);
        size_t length = measure(rest, room_left(canvas), &(int){0});
        char *space = most_lines > 1 && rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
        if (space)
            *space = '\0';
        put_within(canvas, colour, INT_MAX, rest);
        canvas_end_line(canvas);
        rest = space ? space + 1 : NULL;
    }
}

void canvas_append(struct canvas *canvas, const struct canvas *more)
{
    buffer_puts(&canvas->text, buffer_text(&more->text));
    canvas->lines += more->lines;
}
