/* Many texts that resemble each other and are seldom read again, compressed in blocks. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct stash_ticket {
    uint32_t block, offset;
};

/* Zeroed, it is empty and ready. Its fields are private. */
struct stash {
    struct arena arena;
    VEC(struct stash_block) blocks;
    struct buffer filling; /* the next block */
    struct buffer opened;
    size_t opened_block;
    struct ZSTD_CCtx_s *packer;
    struct ZSTD_DCtx_s *unpacker;
};

struct stash_ticket stash_put(struct stash *stash, const char *text, size_t length);

/* Valid until the next call on this stash. */
const char *stash_get(struct stash *stash, struct stash_ticket ticket);

void stash_free(struct stash *stash);
