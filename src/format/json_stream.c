/* Only brackets and strings are followed here; the parser checks everything inside an item.
 *
 * A document's bytes go to `outer`, except those of a list's items, which go to `item` one by one.
 * Line ends between items are counted but not kept, so lines in a list's tail are not exact. */
#include "format/json_stream.h"

#include <ctype.h>

#include "base/bytes.h"
#include "format/json.h"
#include "format/json_mend.h"

enum place {
    BETWEEN_DOCUMENTS,
    IN_DOCUMENT,
    BETWEEN_ITEMS,
    IN_ITEM,
    IN_LOGS,
};

enum {
    BLOCK_BYTES = 64
};

struct piece {
    struct buffer text;
    uint32_t first_line;
    int depth;
};

struct json_stream {
    struct item_sink sink;
    struct json_parser *parser;
    struct arena own_arena; /* for a sink that has none */
    struct item_list list;
    struct piece outer, item;
    enum place place;
    uint32_t line;
    bool in_string, escaped;
    bool is_list, needs_comma;
    bool mends;
    bool after_dashes;   /* since the last document */
    size_t logs_matched; /* of the words that end them */
    size_t used;         /* of the last feed */
};

struct json_stream *json_stream_new(struct item_sink sink)
{
    struct json_stream *stream = NEW(struct json_stream);
    stream->sink = sink;
    stream->sink.arena = sink.arena ? sink.arena : &stream->own_arena;
    stream->parser = json_parser_new();
    stream->line = 1;
    return stream;
}

void json_stream_free(struct json_stream *stream)
{
    json_parser_free(stream->parser);
    arena_free(&stream->own_arena);
    item_list_free(&stream->list);
    buffer_free(&stream->outer.text);
    buffer_free(&stream->item.text);
    free(stream);
}

void json_stream_mend_items(struct json_stream *stream)
{
    stream->mends = true;
}

static int parse(struct json_stream *stream, const struct piece *piece, struct tree **ret,
                 struct error *err)
{
    arena_reset(stream->sink.arena);
    int result = json_parser_parse(stream->parser, stream->sink.arena, piece->text.bytes,
                                   piece->text.length, piece->first_line, ret, err);
    if (result == 0 || !stream->mends)
        return result;

    SCOPED(buffer_free) struct buffer mended = {0};
    json_mend(&mended, piece->text.bytes, piece->text.length);
    return json_parser_parse(stream->parser, stream->sink.arena, mended.bytes, mended.length,
                             piece->first_line, ret, err);
}

/* Returns how far the string goes on, its closing quote included. Stops at a line end. */
static const char *skip_string(struct json_stream *stream, const char *at, const char *end)
{
    for (; at < end; at++) {
        if (stream->escaped) {
            stream->escaped = false;
        } else if (*at == '\\') {
            stream->escaped = true;
        } else if (*at == '"') {
            stream->in_string = false;
            return at + 1;
        } else if (*at == '\n') {
            break;
        }
    }
    return at;
}

/* Bit N is set if an odd number of the bits up to N are. */
static uint64_t running_parity(uint64_t bits)
{
    for (int shift = 1; shift < BLOCK_BYTES; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Follows a whole block at once. Declines, changing nothing, if follow_bytes might stop in it. */
static bool follow_block(struct json_stream *stream, struct piece *piece, const char *block)
{
    uint64_t quotes = 0, backslashes = 0, line_ends = 0, openers = 0, closers = 0;
    for (int i = 0; i < BLOCK_BYTES; i += (int)sizeof(bytes16)) {
        bytes16 bytes = bytes16_load(block + i);
        quotes |= bytes16_bits(bytes == '"') << i;
        backslashes |= bytes16_bits(bytes == '\\') << i;
        line_ends |= bytes16_bits(bytes == '\n') << i;
        openers |= bytes16_bits((bytes == '{') | (bytes == '[')) << i;
        closers |= bytes16_bits((bytes == '}') | (bytes == ']')) << i;
    }

    uint64_t escaped = stream->escaped;
    for (uint64_t left = backslashes & ~escaped; left; left &= (left - 1) & ~escaped)
        escaped |= (left & -left) << 1;
    uint64_t quoted = running_parity(quotes & ~escaped) ^ (stream->in_string ? UINT64_MAX : 0);
    if ((line_ends & quoted) || (backslashes & ~quoted))
        return false;

    int depth = piece->depth;
    for (uint64_t left = (openers | closers) & ~quoted; left; left &= left - 1) {
        bool opens = left & -left & openers;
        depth += opens ? 1 : -1;
        if (depth == 0 || (depth == 2 && opens && stream->place == IN_DOCUMENT))
            return false;
    }
    for (; line_ends; line_ends &= line_ends - 1)
        stream->line++;
    piece->depth = depth;
    stream->in_string = quoted >> (BLOCK_BYTES - 1);
    stream->escaped = (backslashes & ~escaped) >> (BLOCK_BYTES - 1);
    return true;
}

/* Returns 1 after the bracket that ends the piece or, in a document, opens a field's array. */
static int follow_bytes(struct json_stream *stream, struct piece *piece, const char **at,
                        const char *end, struct error *err)
{
    while (*at < end) {
        if (stream->in_string) {
            *at = skip_string(stream, *at, end);
            if (stream->in_string && *at < end)
                return error_set(err, "line %u: bad JSON: a string is not closed", stream->line);
            continue;
        }
        char c = *(*at)++;
        bool opens = c == '{' || c == '[', closes = c == '}' || c == ']';
        stream->in_string = c == '"';
        stream->line += c == '\n';
        piece->depth += opens - closes;
        if ((closes && piece->depth == 0) ||
            (c == '[' && piece->depth == 2 && stream->place == IN_DOCUMENT))
            return 1;
    }
    return 0;
}

static int extend(struct json_stream *stream, struct piece *piece, const char **cursor,
                  const char *end, struct error *err)
{
    const char *at = *cursor;
    for (int stop = 0; at < end && !stop;) {
        if (end - at >= BLOCK_BYTES && follow_block(stream, piece, at))
            at += BLOCK_BYTES;
        else if ((stop = follow_bytes(stream, piece, &at, at + LESSER(end - at, BLOCK_BYTES),
                                      err)) < 0)
            return -1;
    }
    buffer_append(&piece->text, *cursor, (size_t)(at - *cursor));
    *cursor = at;
    if (piece->text.length > ITEM_MAX_BYTES)
        return error_set(err, "line %u: an object is larger than %d MiB", piece->first_line,
                         ITEM_MAX_BYTES >> 20);
    return 0;
}

static void begin_piece(struct json_stream *stream, struct piece *piece, enum place place)
{
    buffer_truncate(&piece->text, 0);
    piece->first_line = stream->line;
    stream->place = place;
}

static void begin_items(struct json_stream *stream, const struct tree *head)
{
    item_list_begin(&stream->list, head);
    stream->place = BETWEEN_ITEMS;
    stream->is_list = true;
    stream->needs_comma = false;
}

static bool opens_items(const struct buffer *text)
{
    static const char key[] = "\"items\"";
    size_t end = text->length - 1;
    if (text->bytes[end] != '[')
        return false;
    while (end > 0 && (isspace((unsigned char)text->bytes[end - 1]) || text->bytes[end - 1] == ':'))
        end--;
    return end >= strlen(key) && memcmp(text->bytes + end - strlen(key), key, strlen(key)) == 0;
}

static int end_document(struct json_stream *stream, struct error *err)
{
    struct tree *document;
    if (parse(stream, &stream->outer, &document, err) < 0)
        return -1;
    stream->place = BETWEEN_DOCUMENTS;
    if (stream->is_list)
        return item_list_end(&stream->list, &stream->sink, document, err);
    return stream->sink.item(stream->sink.context, document, err);
}

static int read_document(struct json_stream *stream, const char **cursor, const char *end,
                         struct error *err)
{
    struct piece *outer = &stream->outer;
    if (extend(stream, outer, cursor, end, err) < 0)
        return -1;
    if (outer->depth == 0)
        return end_document(stream, err);
    if (outer->depth != 2 || stream->in_string || stream->is_list || !opens_items(&outer->text))
        return 0;

    struct tree *head;
    buffer_puts(&outer->text, "]}");
    if (parse(stream, outer, &head, err) < 0)
        return -1;
    buffer_truncate(&outer->text, outer->text.length - strlen("]}"));
    begin_items(stream, head);
    return 0;
}

static int read_item(struct json_stream *stream, const char **cursor, const char *end,
                     struct error *err)
{
    if (extend(stream, &stream->item, cursor, end, err) < 0)
        return -1;
    if (stream->item.depth > 0)
        return 0;

    struct tree *item;
    if (parse(stream, &stream->item, &item, err) < 0)
        return -1;
    stream->place = BETWEEN_ITEMS;
    stream->needs_comma = true;
    return item_list_add(&stream->list, &stream->sink, item, stream->sink.arena, err);
}

static int read_between_items(struct json_stream *stream, const char **cursor, struct error *err)
{
    char c = **cursor;
    if (c == ']') {
        stream->place = IN_DOCUMENT;
    } else if (c == '{' && !stream->needs_comma) {
        begin_piece(stream, &stream->item, IN_ITEM);
    } else if (c == ',' && stream->needs_comma) {
        stream->needs_comma = false;
        (*cursor)++;
    } else {
        return error_set(err, "line %u: bad JSON: expected %s in the list of items", stream->line,
                         stream->needs_comma ? "a comma" : "an object");
    }
    return 0;
}

/* From "==== START logs for ..." to the end of the line that has "==== END logs for ...". */
static void skip_logs(struct json_stream *stream, char c)
{
    static const char ending[] = " END logs for ";
    stream->line += c == '\n';
    if (ending[stream->logs_matched] != '\0') {
        stream->logs_matched =
            c == ending[stream->logs_matched] ? stream->logs_matched + 1 : c == ' ';
    } else if (c == '\n') {
        stream->logs_matched = 0;
        stream->place = BETWEEN_DOCUMENTS;
    }
}

static int read_between_documents(struct json_stream *stream, const char **cursor,
                                  struct error *err)
{
    /* Files that were joined bring their byte order marks, or have "---" between them. */
    char c = **cursor;
    if (c != '\0' && strchr("-\xef\xbb\xbf", c)) {
        stream->after_dashes |= c == '-';
        (*cursor)++;
        return 0;
    }
    if (c == '=') {
        stream->place = IN_LOGS;
        return 0;
    }
    if (c != '{' && c != '[')
        return error_set(err, "line %u: bad JSON: expected an object", stream->line);

    stream->after_dashes = false;
    stream->is_list = false;
    begin_piece(stream, &stream->outer, IN_DOCUMENT);
    if (c == '[') {
        begin_items(stream, NULL);
        buffer_putc(&stream->outer.text, *(*cursor)++);
        stream->outer.depth = 1;
    }
    return 0;
}

int json_stream_feed(struct json_stream *stream, const char *bytes, size_t length,
                     struct error *err)
{
    int result = 0;
    const char *at = bytes, *end = bytes + length;
    while (at < end && result >= 0) {
        if (stream->place == IN_ITEM)
            result = read_item(stream, &at, end, err);
        else if (stream->place == IN_DOCUMENT)
            result = read_document(stream, &at, end, err);
        else if (stream->place == IN_LOGS)
            skip_logs(stream, *at++);
        else if (isspace((unsigned char)*at))
            stream->line += *at++ == '\n';
        else if (stream->place == BETWEEN_ITEMS)
            result = read_between_items(stream, &at, err);
        else
            result = read_between_documents(stream, &at, err);
    }
    stream->used = (size_t)(at - bytes);
    return result;
}

bool json_stream_met_yaml(const struct json_stream *stream, size_t *ret_used, uint32_t *ret_line)
{
    *ret_used = stream->used;
    *ret_line = stream->line;
    return stream->after_dashes;
}

int json_stream_finish(struct json_stream *stream, struct error *err)
{
    if (stream->place == BETWEEN_DOCUMENTS)
        return 0;
    if (stream->place == IN_LOGS)
        return error_set(err, "line %u: the input ends inside a container's logs", stream->line);
    const struct piece *open = stream->place == IN_ITEM ? &stream->item : &stream->outer;
    return error_set(err, "line %u: bad JSON: the input ends inside the object from line %u",
                     stream->line, open->first_line);
}
