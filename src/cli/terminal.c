#include "cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

__attribute__((format(printf, 2, 0))) static void
put_printable(struct buffer *out, const char *format, va_list arguments)
{
    SCOPED(buffer_free) struct buffer raw = {0};
    buffer_vprintf(&raw, format, arguments);
    text_put_printable(out, raw.bytes);
}

void terminal_complain(const char *label, const char *text)
{
    SCOPED(buffer_free) struct buffer line = {0};
    text_put_printable(&line, text);
    fprintf(stderr, "berth: %s%s\n", label, buffer_text(&line));
}

static int width_of(const char *text)
{
    int characters = 0;
    for (; *text; text++)
        characters += (*text & 0xc0) != 0x80;
    return characters;
}

bool terminal_is_smart(void)
{
    return isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");
}

bool terminal_has_colour(void)
{
    return terminal_is_smart() && !text_or(getenv("NO_COLOR"), NULL);
}

__attribute__((format(printf, 2, 0))) static void print_line(enum style style, const char *format,
                                                             va_list arguments)
{
    static const char *const codes[] = {
        [STYLE_HEADING] = "1", [STYLE_ALARM] = "1;31", [STYLE_COMMAND] = "36", [STYLE_FAINT] = "2"};
    SCOPED(buffer_free) struct buffer line = {0};
    put_printable(&line, format, arguments);
    if (style != STYLE_PLAIN && terminal_has_colour())
        printf("\033[%sm%s\033[0m\n", codes[style], buffer_text(&line));
    else
        puts(buffer_text(&line));
}

void terminal_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(STYLE_PLAIN, format, arguments);
    va_end(arguments);
}

void terminal_styled(enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(style, format, arguments);
    va_end(arguments);
}

void terminal_paragraph(const char *label, const char *text)
{
    enum {
        NARROWEST = 30
    };
    SCOPED(buffer_free) struct buffer printable = {0};
    text_put_printable(&printable, text);
    struct winsize window = {0};
    int indent = width_of(label);
    size_t room =
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col >= indent + NARROWEST
            ? (size_t)(window.ws_col - indent)
            : SIZE_MAX;

    fputs(label, stdout);
    const char *rest = buffer_text(&printable);
    for (const char *space; strlen(rest) > room && (space = memrchr(rest, ' ', room + 1));
         rest = space + 1)
        printf("%.*s\n%*s", (int)(space - rest), rest, indent, "");
    puts(rest);
}

const char *terminal_age(struct arena *arena, int64_t age_ms)
{
    int64_t minutes = age_ms / 60000, hours = minutes / 60;
    if (minutes < 2)
        return arena_printf(arena, "%" PRId64 "s", age_ms / 1000);
    if (minutes < 120)
        return arena_printf(arena, "%" PRId64 "m", minutes);
    return hours < 48 ? arena_printf(arena, "%" PRId64 "h", hours)
                      : arena_printf(arena, "%" PRId64 "d", hours / 24);
}

struct table table_begin(const char *const *headings)
{
    struct table table = {0};
    for (; headings[table.columns]; table.columns++)
        table_cell(&table, "%s", headings[table.columns]);
    return table;
}

void table_cell(struct table *table, const char *format, ...)
{
    SCOPED(buffer_free) struct buffer cell = {0};
    va_list arguments;
    va_start(arguments, format);
    put_printable(&cell, format, arguments);
    va_end(arguments);
    VEC_PUSH(table->cells, arena_strdup(&table->arena, buffer_text(&cell)));
}

void table_print(const struct table *table)
{
    enum {
        GAP = 3
    };
    AUTO_FREE int *widths = xcalloc(table->columns, sizeof(*widths));
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->columns] =
            GREATER(widths[i % table->columns], width_of(table->cells.items[i]));

    int padding = 0; /* put off until a cell follows, so that no line ends in spaces */
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        printf("%*s%s", *cell ? padding : 0, "", cell);
        padding = (*cell ? 0 : padding) + widths[i % table->columns] - width_of(cell) + GAP;
        if ((i + 1) % table->columns == 0) {
            putchar('\n');
            padding = 0;
        }
    }
}

void table_free(struct table *table)
{
    arena_free(&table->arena);
    VEC_FREE(table->cells);
}
