#include "format/source.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

enum {
    BLOCK_BYTES = 64 * 1024,
    GZIP_WINDOW = MAX_WBITS + 16, /* zlib's way to ask for a gzip header */
    /* Even copies of one pod shrink less. Only runs of a few bytes come near gzip's best, 1,032. */
    MOST_INFLATION = 500,
    UNCHECKED_BYTES = 16 << 20,
};

enum place {
    AT_START,
    IN_PLAIN_TEXT,
    IN_MEMBER,
    AFTER_MEMBER, /* another may follow, since gzipped files can be joined */
    AT_END
};

struct source {
    int fd;
    enum place place;
    z_stream stream; /* its input is in `block`, even for plain text */
    uint64_t packed_bytes, unpacked_bytes;
    unsigned char block[BLOCK_BYTES];
};

int source_open(const char *path, struct source **ret, struct error *err)
{
    int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(err, "cannot open");
    *ret = NEW(struct source);
    (*ret)->fd = fd;
    (*ret)->stream.next_in = (*ret)->block;
    return 0;
}

void source_close(struct source *source)
{
    inflateEnd(&source->stream);
    close(source->fd);
    free(source);
}

/* Reads until that many bytes wait, or the file ends. */
static int fetch(struct source *source, unsigned wanted, struct error *err)
{
    z_stream *stream = &source->stream;
    while (stream->avail_in < wanted) {
        stream->next_in = memmove(source->block, stream->next_in, stream->avail_in);
        ssize_t count =
            read(source->fd, source->block + stream->avail_in, BLOCK_BYTES - stream->avail_in);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return error_from_errno(err, "cannot read");
        stream->avail_in += (uInt)GREATER(count, 0);
    }
    return 0;
}

/* As gzip does, it passes over what follows the last member. */
static int look_for_member(struct source *source, struct error *err)
{
    z_stream *stream = &source->stream;
    if (fetch(source, 2, err) < 0)
        return -1;
    bool is_first = source->place == AT_START;
    if (stream->avail_in < 2 || memcmp(stream->next_in, "\x1f\x8b", 2) != 0) {
        source->place = is_first ? IN_PLAIN_TEXT : AT_END;
        return 0;
    }
    source->place = IN_MEMBER;
    int status = is_first ? inflateInit2(stream, GZIP_WINDOW) : inflateReset(stream);
    return status == Z_OK ? 0 : error_set(err, "out of memory");
}

static int copy_some(struct source *source, struct error *err)
{
    z_stream *stream = &source->stream;
    if (fetch(source, 1, err) < 0)
        return -1;
    uInt count = LESSER(stream->avail_in, stream->avail_out);
    stream->next_out = mempcpy(stream->next_out, stream->next_in, count);
    stream->avail_out -= count;
    stream->next_in += count;
    stream->avail_in -= count;
    source->place = count > 0 ? IN_PLAIN_TEXT : AT_END;
    return 0;
}

static int inflate_some(struct source *source, struct error *err)
{
    z_stream *stream = &source->stream;
    if (fetch(source, 1, err) < 0)
        return -1;
    uInt waiting = stream->avail_in, room = stream->avail_out;
    int status = inflate(stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
        return error_set(err, "the gzip data is %s",
                         status == Z_BUF_ERROR ? "cut short" : "damaged");
    source->place = status == Z_OK ? IN_MEMBER : AFTER_MEMBER;

    source->packed_bytes += waiting - stream->avail_in;
    source->unpacked_bytes += room - stream->avail_out;
    if (source->unpacked_bytes > UNCHECKED_BYTES + source->packed_bytes * MOST_INFLATION)
        return error_set(err, "the gzip data grows over %d-fold; if that is right, unpack it first",
                         MOST_INFLATION);
    return 0;
}

int source_read(struct source *source, unsigned char *bytes, unsigned size, struct error *err)
{
    source->stream.next_out = bytes;
    source->stream.avail_out = size;
    while (source->stream.avail_out > 0 && source->place != AT_END) {
        int result = source->place == IN_PLAIN_TEXT ? copy_some(source, err)
                     : source->place == IN_MEMBER   ? inflate_some(source, err)
                                                    : look_for_member(source, err);
        if (result < 0)
            return -1;
    }
    return (int)(size - source->stream.avail_out);
}
