#include "format/csv.h"

#include "format/input.h"

enum {
    MOST_MIB = 512,
    SAMPLED_LINES = 32
};

struct reader {
    struct arena *arena;
    const char *next;
    size_t line;
    char separator;
    struct buffer cell;
    struct text_list cells;
};

static void reader_free(struct reader *reader)
{
    buffer_free(&reader->cell);
    VEC_FREE(reader->cells);
}

static int read_text(const char *path, struct buffer *out, struct error *err)
{
    AUTO(input_close) struct input *input = NULL;
    if (input_open(path, &input, err) < 0)
        return -1;

    const char *bytes;
    for (size_t length = 1; length > 0; input_consume(input, length)) {
        if (input_peek(input, &bytes, &length, err) < 0)
            return -1;
        if (memchr(bytes, '\0', length))
            return error_set(err, "this is not text; save it as CSV");
        if (out->length + length > (size_t)MOST_MIB << 20)
            return error_set(err, "it is over %d MiB", MOST_MIB);
        buffer_append(out, bytes, length);
    }
    return 0;
}

static size_t count_lines_with(const char *text, char separator)
{
    size_t count = 0;
    for (size_t line = 0; *text && line < SAMPLED_LINES; line++) {
        size_t length = strcspn(text, "\r\n");
        count += memchr(text, separator, length) != NULL;
        text += length + strspn(text + length, "\r\n");
    }
    return count;
}

/* A comma loses a tie, since it may be a decimal mark. */
static char find_separator(const char *text)
{
    char best = ',';
    for (const char *other = "|\t;"; *other; other++)
        if (count_lines_with(text, *other) >= GREATER(count_lines_with(text, best), 1))
            best = *other;
    return best;
}

/* Of the space, tab or no-break space at `text`; 0 if there is none. */
static size_t blank_length(const char *text)
{
    if (text[0] == '\xc2' && text[1] == '\xa0')
        return 2;
    return *text == ' ' || *text == '\t';
}

static char take(struct reader *reader)
{
    char c = *reader->next++;
    reader->line += c == '\n' || (c == '\r' && *reader->next != '\n');
    return c;
}

static int read_quoted(struct reader *reader, struct error *err)
{
    size_t line = reader->line;
    for (reader->next++; *reader->next;) {
        char c = take(reader);
        if (c == '"' && *reader->next != '"')
            return 0;
        reader->next += c == '"';
        buffer_putc(&reader->cell, c);
    }
    return error_set(err, "line %zu, column %zu: the quote is never closed", line,
                     reader->cells.count + 1);
}

static const char *copy_trimmed(struct arena *arena, const char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    size_t length = 0;
    for (size_t at = 0; text[at];) {
        size_t blank = blank_length(text + at);
        at += GREATER(blank, 1);
        length = blank ? length : at;
    }
    return arena_strndup(arena, text, length);
}

static int read_cell(struct reader *reader, struct error *err)
{
    buffer_truncate(&reader->cell, 0);
    reader->next += strspn(reader->next, " ");
    if (*reader->next == '"' && read_quoted(reader, err) < 0)
        return -1;

    size_t length = strcspn(reader->next, (char[]){reader->separator, '\r', '\n', '\0'});
    buffer_append(&reader->cell, reader->next, length);
    reader->next += length;
    VEC_PUSH(reader->cells, copy_trimmed(reader->arena, buffer_text(&reader->cell)));
    return 0;
}

/* Empty cells at its end are dropped, so a blank row has none. */
static int read_row(struct reader *reader, struct csv_row *ret, struct error *err)
{
    ret->line = reader->line;
    reader->cells.count = 0;
    do {
        if (read_cell(reader, err) < 0)
            return -1;
    } while (*reader->next && take(reader) == reader->separator);

    while (reader->cells.count > 0 && !*reader->cells.items[reader->cells.count - 1])
        reader->cells.count--;
    SPAN_COPY(reader->arena, ret->cells, reader->cells);
    return 0;
}

int csv_read(struct arena *arena, const char *path, struct csv *ret, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (read_text(path, &text, err) < 0)
        return -1;

    SCOPED(reader_free)
    struct reader reader = {arena, buffer_text(&text), .line = 1,
                            .separator = find_separator(buffer_text(&text))};
    AUTO_VEC VEC(struct csv_row) rows = {0};
    while (*reader.next) {
        struct csv_row row;
        if (read_row(&reader, &row, err) < 0)
            return -1;
        if (row.cells.count > 0)
            VEC_PUSH(rows, row);
    }
    SPAN_COPY(arena, ret->rows, rows);
    ret->separator = reader.separator;
    return 0;
}
