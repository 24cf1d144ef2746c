#include "format/file.h"

#include "base/text.h"
#include "format/input.h"
#include "format/json_stream.h"
#include "format/yaml_stream.h"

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

static bool is_table_heading(const char *text)
{
    size_t length = strcspn(text, "\r\n");
    return (text_starts_with(text, "NAME ") || text_starts_with(text, "NAMESPACE ")) &&
           !memchr(text, ':', length);
}

/* Catches what is often saved in place of objects, and would fail later with a baffling error. */
static int refuse_near_miss(const char *text, size_t length, struct error *err)
{
    static const char advice[] = "save objects with `kubectl get ... -o yaml`";
    const char *start = skip_space(text);
    if (is_table_heading(start))
        return error_set(err, "line 1: this is kubectl's table output; %s", advice);
    if (text_starts_with(start, "Name: ") || text_starts_with(start, "Name:\t"))
        return error_set(err, "line 1: this is `kubectl describe` output; %s", advice);
    if (text_starts_with(text, "PK\3\4") || (length > 262 && memcmp(text + 257, "ustar", 5) == 0))
        return error_set(err, "this is an archive; unpack it and give the directory");
    return 0;
}

static int read_json(struct input *input, const struct item_sink *sink, struct error *err)
{
    AUTO(json_stream_free) struct json_stream *stream = json_stream_new(*sink);
    for (;;) {
        const char *bytes;
        size_t length;
        if (input_peek(input, &bytes, &length, err) < 0)
            return -1;
        if (length == 0)
            return json_stream_finish(stream, err);
        if (json_stream_feed(stream, bytes, length, err) < 0)
            return -1;
        input_consume(input, length);
    }
}

static int read_items(const char *path, const struct item_sink *sink, struct error *err)
{
    AUTO(input_close) struct input *input = NULL;
    const char *start;
    size_t length;
    if (input_open(path, &input, err) < 0 || input_peek(input, &start, &length, err) < 0 ||
        refuse_near_miss(start, length, err) < 0)
        return -1;
    return (looks_like_json(start) ? read_json : yaml_stream_read)(input, sink, err);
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
