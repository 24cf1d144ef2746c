#include "cli/terminal.h"

#include <stdio.h>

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

void terminal_line(const char *format, ...)
{
    SCOPED(buffer_free) struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    put_printable(&line, format, arguments);
    va_end(arguments);
    puts(buffer_text(&line));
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

static int width_of(const char *text)
{
    int characters = 0;
    for (; *text; text++)
        characters += (*text & 0xc0) != 0x80;
    return characters;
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

    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        if ((i + 1) % table->columns == 0)
            puts(cell);
        else
            printf("%s%*s", cell, widths[i % table->columns] - width_of(cell) + GAP, "");
    }
}

void table_free(struct table *table)
{
    arena_free(&table->arena);
    VEC_FREE(table->cells);
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
