#include "format/file.h"

#include "base/text.h"
#include "format/input.h"
#include "format/json_stream.h"
#include "format/near_miss.h"
#include "format/read_ahead.h"
#include "format/yaml_stream.h"

enum {
    READ_AHEAD_BYTES = 1 << 20 /* a smaller file is not worth a thread */
};

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* YAML may start with a brace too, but does not quote its first key. */
static bool looks_like_json(const char *text)
{
    text = skip_space(text);
    if (*text == '[')
        text = skip_space(text + 1);
    return *text == '{' && strchr("\"}", *skip_space(text + 1));
}

static int read_json(struct input *input, const struct item_sink *sink, struct error *err)
{
    AUTO(json_stream_free) struct json_stream *stream = json_stream_new(*sink);
    for (;;) {
        const char *bytes;
        size_t length, used;
        uint32_t line;
        if (input_peek(input, &bytes, &length, err) < 0)
            return -1;
        if (length == 0)
            return json_stream_finish(stream, err);
        if (json_stream_feed(stream, bytes, length, err) == 0) {
            input_consume(input, length);
            continue;
        }
        if (!json_stream_met_yaml(stream, &used, &line))
            return -1;
        input_consume(input, used);
        return yaml_stream_read(input, line, sink, err);
    }
}

struct opened {
    struct input *input;
    bool is_json;
};

static int read_opened(const void *context, const struct item_sink *sink, struct error *err)
{
    const struct opened *file = context;
    return file->is_json ? read_json(file->input, sink, err)
                         : yaml_stream_read(file->input, 1, sink, err);
}

struct stat file_status(const char *path)
{
    struct stat status;
    return !text_equal(path, "-") && stat(path, &status) == 0 ? status : (struct stat){0};
}

static bool is_large_file(const char *path)
{
    struct stat status = file_status(path);
    return S_ISREG(status.st_mode) && status.st_size >= READ_AHEAD_BYTES;
}

static int read_items(const char *path, const struct item_sink *sink, struct error *err)
{
    AUTO(input_close) struct input *input = NULL;
    const char *start;
    size_t length;
    if (input_open(path, &input, err) < 0 || input_peek(input, &start, &length, err) < 0 ||
        near_miss_check(start, length, err) < 0)
        return -1;

    const char *hint = near_miss_hint(start);
    struct opened file = {input, looks_like_json(start)};
    int result = is_large_file(path) ? read_ahead(read_opened, &file, sink, err)
                                     : read_opened(&file, sink, err);
    return result < 0 && hint ? error_set(err, "%s (%s)", err->message, hint) : result;
}

const char *file_display_name(const char *path)
{
    return text_equal(path, "-") ? "standard input" : path;
}

int file_read_items(const char *path, const struct item_sink *sink, struct error *err)
{
    if (read_items(path, sink, err) >= 0)
        return 0;
    if (text_starts_with(err->message, "line "))
        return error_set(err, "%s:%s", file_display_name(path), err->message + strlen("line "));
    return error_prefix(err, "%s", file_display_name(path));
}
