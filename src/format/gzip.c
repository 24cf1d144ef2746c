#include "format/gzip.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16 /* zlib's way to ask for a gzip header */
};

int gzip_inflate(const char *bytes, size_t length, size_t most_bytes, struct buffer *out,
                 struct error *err)
{
    z_stream stream = {.next_in = (const Bytef *)bytes, .avail_in = (uInt)LESSER(length, UINT_MAX)};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    while (status == Z_OK && stream.total_out <= most_bytes) {
        Bytef block[16 * 1024];
        stream.next_out = block;
        stream.avail_out = sizeof(block);
        status = inflate(&stream, Z_NO_FLUSH);
        buffer_append(out, block, sizeof(block) - stream.avail_out);
    }
    inflateEnd(&stream);

    if (stream.total_out > most_bytes)
        return error_set(err, "the gzip data holds over %zu bytes", most_bytes);
    if (status != Z_STREAM_END)
        return error_set(err, "the gzip data is %s",
                         status == Z_BUF_ERROR ? "cut short" : "damaged");
    return 0;
}
