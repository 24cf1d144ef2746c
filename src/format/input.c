#include "format/input.h"

#include "base/text.h"
#include "format/source.h"
#include "format/utf8.h"

enum {
    BLOCK_BYTES = 64 * 1024
};

enum encoding {
    ENCODING_UNKNOWN,
    ENCODING_UTF8,
    ENCODING_UTF16_LE,
    ENCODING_UTF16_BE
};

struct input {
    struct source *file; /* NULL for a text */
    enum encoding encoding;
    struct buffer text;
    size_t consumed;
    size_t raw_length; /* between reads, the start of a UTF-16 character */
    unsigned char raw[BLOCK_BYTES];
};

int input_open(const char *path, struct input **ret, struct error *err)
{
    struct source *file;
    if (source_open(path, &file, err) < 0)
        return -1;
    *ret = NEW(struct input);
    (*ret)->file = file;
    return 0;
}

struct input *input_from_text(const char *text)
{
    struct input *input = NEW(struct input);
    buffer_puts(&input->text, text);
    return input;
}

void input_close(struct input *input)
{
    if (input->file)
        source_close(input->file);
    buffer_free(&input->text);
    free(input);
}

/* With no mark, UTF-16 shows in the zero half of its first character. */
static enum encoding detect_encoding(const unsigned char *bytes, size_t length)
{
    if (length < 2)
        return ENCODING_UTF8;
    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] != 0 && bytes[1] == 0))
        return ENCODING_UTF16_LE;
    if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (bytes[0] == 0 && bytes[1] != 0))
        return ENCODING_UTF16_BE;
    return ENCODING_UTF8;
}

static int refill(struct input *input, struct error *err)
{
    int count = source_read(input->file, input->raw + input->raw_length,
                            (unsigned)(BLOCK_BYTES - input->raw_length), err);
    if (count < 0)
        return -1;
    input->raw_length += (size_t)count;

    bool first = input->encoding == ENCODING_UNKNOWN;
    if (first)
        input->encoding = detect_encoding(input->raw, input->raw_length);

    size_t used = input->raw_length;
    buffer_truncate(&input->text, 0);
    if (input->encoding == ENCODING_UTF8)
        buffer_append(&input->text, input->raw, used);
    else
        used =
            utf8_from_utf16(&input->text, input->raw, used, input->encoding == ENCODING_UTF16_BE);
    input->raw_length -= used;
    memmove(input->raw, input->raw + used, input->raw_length);
    if (input->text.length == 0 && input->raw_length > 0)
        return error_set(err, "the UTF-16 text ends in the middle of a character");

    input->consumed = first && text_starts_with(buffer_text(&input->text), "\xef\xbb\xbf") ? 3 : 0;
    return 0;
}

int input_peek(struct input *input, const char **ret_bytes, size_t *ret_length, struct error *err)
{
    if (input->file && input->consumed == input->text.length && refill(input, err) < 0)
        return -1;
    *ret_bytes = buffer_text(&input->text) + input->consumed;
    *ret_length = input->text.length - input->consumed;
    return 0;
}

void input_consume(struct input *input, size_t length)
{
    assert(length <= input->text.length - input->consumed);

    input->consumed += length;
}
