#include "format/stash.h"

#include <zstd.h>

enum {
    BLOCK_BYTES = 32 * 1024, /* a read unpacks all of one */
    FAST_LEVEL = -1,
};

struct stash_block {
    const void *packed;
    size_t packed_length, length;
};

static void close_block(struct stash *stash)
{
    struct buffer *filling = &stash->filling;
    size_t room = ZSTD_compressBound(filling->length);
    AUTO_FREE char *packed = xmalloc(room);
    stash->packer = stash->packer ? stash->packer : ZSTD_createCCtx();
    assert(stash->packer);

    size_t length =
        ZSTD_compressCCtx(stash->packer, packed, room, filling->bytes, filling->length, FAST_LEVEL);
    assert(!ZSTD_isError(length));
    VEC_PUSH(stash->blocks, (struct stash_block){arena_copy(&stash->arena, packed, length, 1),
                                                 length, filling->length});
    buffer_truncate(filling, 0);
}

struct stash_ticket stash_put(struct stash *stash, const char *text, size_t length)
{
    if (stash->filling.length >= BLOCK_BYTES)
        close_block(stash);
    struct stash_ticket ticket = {(uint32_t)stash->blocks.count, (uint32_t)stash->filling.length};
    buffer_append(&stash->filling, text, length);
    buffer_putc(&stash->filling, '\0');
    return ticket;
}

static void open_block(struct stash *stash, size_t number)
{
    const struct stash_block *block = &stash->blocks.items[number];
    stash->unpacker = stash->unpacker ? stash->unpacker : ZSTD_createDCtx();
    assert(stash->unpacker);

    buffer_truncate(&stash->opened, 0);
    size_t length =
        ZSTD_decompressDCtx(stash->unpacker, buffer_reserve(&stash->opened, block->length),
                            block->length, block->packed, block->packed_length);
    assert(length == block->length);
    stash->opened.length = length;
    stash->opened_block = number;
}

const char *stash_get(struct stash *stash, struct stash_ticket ticket)
{
    if (ticket.block == stash->blocks.count)
        return stash->filling.bytes + ticket.offset;
    if (stash->opened.length == 0 || stash->opened_block != ticket.block)
        open_block(stash, ticket.block);
    return stash->opened.bytes + ticket.offset;
}

void stash_free(struct stash *stash)
{
    arena_free(&stash->arena);
    VEC_FREE(stash->blocks);
    buffer_free(&stash->filling);
    buffer_free(&stash->opened);
    ZSTD_freeCCtx(stash->packer);
    ZSTD_freeDCtx(stash->unpacker);
}
