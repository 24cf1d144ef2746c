#include "format/yaml_stream.h"

#include <yaml.h>

#include "base/map.h"
#include "base/text.h"
#include "format/utf8.h"
#include "format/yaml_scalar.h"

/* Aliases multiply: a few lines can stand for a billion nodes. So what anchors, aliases and merges
 * copy is bounded by the size of the text, and what is kept for a document's anchors outright. */
enum {
    ITEM_MAX_NODES = 1 << 20,
    FREELY_COPIED_BYTES = 64 << 20,
    COPIED_BYTES_PER_BYTE = 1000,
    MOST_ANCHORED_BYTES = 512 << 20,
    MOST_TAG_DIRECTIVES = 100, /* libyaml compares each with all before it */
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    struct input *input;
    uint32_t first_line, lines_read;
    const struct item_sink *sink;
    struct error *err;
    struct item_list list;
    struct arena document_arena, item_arena;
    struct map anchors;  /* to copies in document_arena, since an anchor outlives its item */
    size_t nodes, bytes; /* of the current item */
    uint64_t supplied_bytes, copied_bytes;
    size_t anchored_bytes; /* of the current document */
    size_t pending_bytes;  /* supplied since the last event; libyaml may be holding them all */
};

static int read_node(struct reader *reader, struct arena *arena, int depth, struct tree **ret);

static void reader_free(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    item_list_free(&reader->list);
    arena_free(&reader->document_arena);
    arena_free(&reader->item_arena);
    map_free(&reader->anchors);
}

static int check_appetite(const struct reader *reader)
{
    if (reader->pending_bytes > ITEM_MAX_BYTES)
        return error_set(reader->err, "line %u: a value is larger than %d MiB",
                         reader->lines_read + 1, ITEM_MAX_BYTES >> 20);
    if (reader->parser.tag_directives.top - reader->parser.tag_directives.start >
        MOST_TAG_DIRECTIVES)
        return error_set(reader->err, "line %u: more than %d %%TAG directives",
                         reader->lines_read + 1, MOST_TAG_DIRECTIVES);
    return 0;
}

/* Passes over the byte order marks of files that were joined. */
static int peek_text(struct reader *reader, const char **ret_bytes, size_t *ret_length)
{
    static const char mark[] = "\xef\xbb\xbf";
    while (input_peek(reader->input, ret_bytes, ret_length, reader->err) == 0) {
        if (!text_starts_with(*ret_bytes, mark))
            return 0;
        input_consume(reader->input, strlen(mark));
    }
    return -1;
}

/* libyaml's read handler. It is given a line at a time, because it reports bad encoding when it
 * reads, and with no line of its own. */
static int supply(void *context, unsigned char *buffer, size_t size, size_t *ret_length)
{
    struct reader *reader = context;
    if (reader->lines_read + 1 < reader->first_line) { /* so that it counts as the file does */
        *ret_length = LESSER(size, reader->first_line - 1 - reader->lines_read);
        reader->lines_read += (uint32_t)*ret_length;
        memset(buffer, '\n', *ret_length);
        return 1;
    }

    const char *bytes;
    size_t length;
    if (check_appetite(reader) < 0 || peek_text(reader, &bytes, &length) < 0)
        return 0;

    length = LESSER(length, size);
    const char *line_end = memchr(bytes, '\n', length);
    *ret_length = line_end ? (size_t)(line_end - bytes) + 1 : length;
    reader->lines_read += line_end != NULL;
    reader->supplied_bytes += *ret_length;
    reader->pending_bytes += *ret_length;
    memcpy(buffer, bytes, *ret_length);
    input_consume(reader->input, *ret_length);
    return 1;
}

static int explain_failure(const struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR && text_equal(problem, "input error"))
        return -1;
    if (parser->error == YAML_READER_ERROR)
        return error_set(reader->err, "line %u: not UTF-8 text: %s", GREATER(reader->lines_read, 1),
                         problem);

    size_t line = parser->problem_mark.line + 1;
    bool at_tab = parser->buffer.pointer < parser->buffer.last && *parser->buffer.pointer == '\t';
    if (strstr(problem, "tab character") || (parser->error == YAML_SCANNER_ERROR && at_tab))
        return error_set(reader->err, "line %zu: a tab is used for indentation; YAML needs spaces",
                         line);
    if (parser->context && parser->context_mark.line + 1 != line)
        return error_set(reader->err, "line %zu: bad YAML: %s, %s from line %zu", line, problem,
                         parser->context, parser->context_mark.line + 1);
    return error_set(reader->err, "line %zu: bad YAML: %s", line, problem);
}

static int advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    reader->pending_bytes = 0;
    return yaml_parser_parse(&reader->parser, &reader->event) ? 0 : explain_failure(reader);
}

static uint32_t current_line(const struct reader *reader)
{
    return (uint32_t)reader->event.start_mark.line + 1;
}

static int charge(struct reader *reader, int depth, size_t bytes)
{
    reader->bytes += bytes;
    if (depth > TREE_MAX_DEPTH)
        return error_set(reader->err, "line %u: nested too deeply", current_line(reader));
    if (++reader->nodes > ITEM_MAX_NODES || reader->bytes > ITEM_MAX_BYTES)
        return error_set(reader->err, "line %u: an object is too large, with its aliases expanded",
                         current_line(reader));
    return 0;
}

static int charge_tree(struct reader *reader, int depth, const struct tree *tree)
{
    size_t bytes = (tree->text ? strlen(tree->text) : 0) + (tree->key ? strlen(tree->key) : 0);
    if (charge(reader, depth, bytes) < 0)
        return -1;
    TREE_FOR_EACH (child, tree)
        if (charge_tree(reader, depth + 1, child) < 0)
            return -1;
    return 0;
}

static size_t bytes_in_copy(const struct tree *tree)
{
    size_t bytes = sizeof(*tree) + strlen(text_or(tree->text, "")) + strlen(text_or(tree->key, ""));
    TREE_FOR_EACH (child, tree)
        bytes += bytes_in_copy(child);
    return bytes;
}

static int charge_copy(struct reader *reader, size_t bytes)
{
    reader->copied_bytes += bytes;
    if (reader->copied_bytes > FREELY_COPIED_BYTES + reader->supplied_bytes * COPIED_BYTES_PER_BYTE)
        return error_set(reader->err, "line %u: anchors and aliases repeat too much",
                         current_line(reader));
    return 0;
}

static int keep_anchor(struct reader *reader, const char *name, const struct tree *tree)
{
    size_t bytes = strlen(name) + bytes_in_copy(tree);
    reader->anchored_bytes += bytes;
    if (reader->anchored_bytes > MOST_ANCHORED_BYTES)
        return error_set(reader->err, "line %u: a document's anchors hold over %d MiB",
                         current_line(reader), MOST_ANCHORED_BYTES >> 20);
    if (charge_copy(reader, bytes) < 0)
        return -1;
    map_put(&reader->anchors, name, tree_copy(&reader->document_arena, tree));
    return 0;
}

static int read_alias(struct reader *reader, struct arena *arena, int depth, struct tree **ret)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct tree *target = map_get(&reader->anchors, name);
    if (!target)
        return error_set(reader->err, "line %u: the alias *%s has no anchor &%s before it",
                         current_line(reader), name, name);
    if (charge_tree(reader, depth, target) < 0 || charge_copy(reader, bytes_in_copy(target)) < 0)
        return -1;
    *ret = tree_copy(arena, target);
    return 0;
}

static char *scalar_text(const struct reader *reader, struct arena *arena)
{
    size_t length = reader->event.data.scalar.length;
    char *text = arena_strndup(arena, (const char *)reader->event.data.scalar.value, length);
    utf8_replace_nul(text, length);
    return text;
}

static struct tree *read_scalar(const struct reader *reader, struct arena *arena)
{
    struct tree *scalar =
        tree_new(arena, TREE_STRING, scalar_text(reader, arena), current_line(reader));
    const char *tag = (const char *)reader->event.data.scalar.tag;
    bool plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (tag ? !text_equal(tag, YAML_STR_TAG) : plain)
        yaml_scalar_resolve(arena, scalar);
    return scalar;
}

static int read_sequence(struct reader *reader, struct arena *arena, int depth, struct tree *list)
{
    while (advance(reader) == 0) {
        struct tree *item;
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (read_node(reader, arena, depth + 1, &item) < 0)
            break;
        tree_append(list, NULL, item);
    }
    return -1;
}

static int read_items(struct reader *reader, const struct tree *head)
{
    item_list_begin(&reader->list, head);
    while (advance(reader) == 0) {
        struct tree *item;
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        arena_reset(&reader->item_arena);
        reader->nodes = reader->bytes = 0;
        if (read_node(reader, &reader->item_arena, 1, &item) < 0 ||
            item_list_add(&reader->list, reader->sink, item, &reader->item_arena, reader->err) < 0)
            break;
    }
    return -1;
}

/* The keys of a map under construction, and what it is to merge in at its end. */
struct fields {
    struct tree *map;
    struct map index; /* only once the map is too long to search */
    VEC(const struct tree *) merges;
};

static void fields_free(struct fields *fields)
{
    map_free(&fields->index);
    VEC_FREE(fields->merges);
}

static const struct tree *fields_find(struct fields *fields, const char *key)
{
    if (fields->index.count > 0)
        return map_get(&fields->index, key);
    TREE_FOR_EACH (child, fields->map)
        if (strcmp(child->key, key) == 0)
            return child;
    return NULL;
}

static void fields_add(struct fields *fields, const char *key, struct tree *value)
{
    enum {
        LONGEST_SEARCH = 32
    };
    tree_append(fields->map, key, value);
    if (fields->map->count < LONGEST_SEARCH)
        return;
    for (struct tree *new = fields->index.count ? value : fields->map->first; new; new = new->next)
        map_put(&fields->index, new->key, new);
}

/* A map's own keys win over merged ones, and earlier merges over later ones. */
static int merge(struct reader *reader, struct arena *arena, struct fields *fields,
                 const struct tree *source)
{
    if (source->type != TREE_MAP && source->type != TREE_LIST)
        return error_set(reader->err, "line %u: << needs a map or a list of maps", source->line);
    TREE_FOR_EACH (child, source) {
        if (source->type == TREE_LIST) {
            if (merge(reader, arena, fields, child) < 0)
                return -1;
        } else if (!fields_find(fields, child->key)) {
            if (charge_copy(reader, bytes_in_copy(child)) < 0)
                return -1;
            fields_add(fields, child->key, tree_copy(arena, child));
        }
    }
    return 0;
}

static int read_field(struct reader *reader, struct arena *arena, int depth, struct fields *fields)
{
    uint32_t line = current_line(reader);
    if (reader->event.type != YAML_SCALAR_EVENT)
        return error_set(reader->err,
                         "line %u: a key is not plain text; is this a template with {{ }} in it? "
                         "Render it first",
                         line);

    const char *key = scalar_text(reader, arena);
    const struct tree *earlier = fields_find(fields, key);
    if (earlier && depth == 0)
        return error_set(reader->err,
                         "line %u: \"%s\" is already set on line %u; is a \"---\" missing between "
                         "two objects?",
                         line, key, earlier->line);

    struct tree *value;
    if (charge(reader, depth, strlen(key)) < 0 || advance(reader) < 0)
        return -1;
    if (depth == 0 && text_equal(key, "items") && reader->event.type == YAML_SEQUENCE_START_EVENT) {
        fields_add(fields, key, tree_new(arena, TREE_LIST, NULL, line));
        return read_items(reader, fields->map);
    }
    if (read_node(reader, arena, depth + 1, &value) < 0)
        return -1;

    value->line = line;
    if (text_equal(key, "<<")) {
        VEC_PUSH(fields->merges, value);
    } else if (earlier) { /* the last one wins, as in kubectl; Helm charts rely on it */
        if (charge_tree(reader, depth, fields->map) < 0)
            return -1;
        tree_set(fields->map, key, value);
    } else {
        fields_add(fields, key, value);
    }
    return 0;
}

static int read_mapping(struct reader *reader, struct arena *arena, int depth, struct tree *map)
{
    SCOPED(fields_free) struct fields fields = {.map = map};
    for (;;) {
        if (advance(reader) < 0)
            return -1;
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            break;
        if (read_field(reader, arena, depth, &fields) < 0)
            return -1;
    }
    FOR_EACH (source, fields.merges)
        if (merge(reader, arena, &fields, *source) < 0)
            return -1;
    return 0;
}

static const char *current_anchor(const struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return (const char *)event->data.mapping_start.anchor;
}

/* Reads the node that the current event starts, and stops on its last event. */
static int read_node(struct reader *reader, struct arena *arena, int depth, struct tree **ret)
{
    yaml_event_type_t type = reader->event.type;
    if (type == YAML_ALIAS_EVENT)
        return read_alias(reader, arena, depth, ret);
    if (charge(reader, depth, type == YAML_SCALAR_EVENT ? reader->event.data.scalar.length : 0) < 0)
        return -1;

    const char *anchor = arena_strdup(&reader->document_arena, current_anchor(reader));
    if (type == YAML_SCALAR_EVENT) {
        *ret = read_scalar(reader, arena);
    } else {
        bool is_map = type == YAML_MAPPING_START_EVENT;
        *ret = tree_new(arena, is_map ? TREE_MAP : TREE_LIST, NULL, current_line(reader));
        if ((is_map ? read_mapping : read_sequence)(reader, arena, depth, *ret) < 0)
            return -1;
    }
    return anchor ? keep_anchor(reader, anchor, *ret) : 0;
}

static int read_document(struct reader *reader)
{
    map_free(&reader->anchors);
    arena_reset(&reader->document_arena);
    reader->nodes = reader->bytes = reader->anchored_bytes = 0;

    struct tree *document = NULL;
    if (advance(reader) < 0)
        return -1;
    if (reader->event.type == YAML_SEQUENCE_START_EVENT) {
        if (read_items(reader, NULL) < 0)
            return -1;
    } else if (read_node(reader, &reader->document_arena, 0, &document) < 0) {
        return -1;
    }
    /* A syntax error just after a document is often why the document looks wrong. */
    if (advance(reader) < 0)
        return -1;

    const struct tree *items = tree_get(document, "items");
    if (!document || (items && items->type == TREE_LIST && items->count == 0))
        return item_list_end(&reader->list, reader->sink, document, reader->err);
    if (document->type == TREE_NULL)
        return 0;
    return reader->sink->item(reader->sink->context, document, reader->err);
}

int yaml_stream_read(struct input *input, uint32_t first_line, const struct item_sink *sink,
                     struct error *err)
{
    SCOPED(reader_free)
    struct reader reader = {.input = input, .first_line = first_line, .sink = sink, .err = err};
    if (!yaml_parser_initialize(&reader.parser))
        return error_set(err, "out of memory");
    yaml_parser_set_input(&reader.parser, supply, &reader);
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);

    while (advance(&reader) == 0) {
        if (reader.event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (reader.event.type == YAML_DOCUMENT_START_EVENT && read_document(&reader) < 0)
            break;
    }
    return -1;
}

struct first_document {
    struct arena *arena;
    const struct tree *tree;
};

static int keep_first(void *context, const struct tree *item, struct error *err)
{
    (void)err;
    struct first_document *first = context;
    if (!first->tree)
        first->tree = tree_copy(first->arena, item);
    return 0;
}

int yaml_parse(struct arena *arena, const char *text, const struct tree **ret, struct error *err)
{
    AUTO(input_close) struct input *input = input_from_text(text);
    struct first_document first = {.arena = arena};
    int result =
        yaml_stream_read(input, 1, &(struct item_sink){keep_first, .context = &first}, err);
    *ret = first.tree;
    return result;
}

const struct tree *yaml_parse_text(struct arena *arena, const char *text)
{
    const struct tree *tree;
    yaml_parse(arena, text, &tree, &(struct error){0});
    return tree;
}
