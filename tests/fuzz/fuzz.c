#include "fuzz.h"

#include <stdio.h>

#include "format/json.h"

const struct fuzz_target FUZZ_TARGETS[] = {
    {"admission", fuzz_admission},
    {"cel", fuzz_cel},
    {"checkpoint", fuzz_checkpoint},
    {"grpc", fuzz_grpc},
    {"hami", fuzz_hami},
    {"json_splitter", fuzz_json_splitter},
    {"kubeconfig", fuzz_kubeconfig},
    {"quantity", fuzz_quantity},
    {"queue_file", fuzz_queue_file},
    {"selectors", fuzz_selectors},
    {"tenant", fuzz_tenant},
    {"yaml", fuzz_yaml},
    {0},
};

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length)
{
    SCOPED(arena_free) struct arena arena = {0};
    target->run(&arena, arena_strndup(&arena, bytes, length), length);
}

struct tree *fuzz_parse_json(struct arena *arena, const char *text)
{
    struct tree *tree;
    return json_parse(arena, text, &tree, &(struct error){0}) == 0 ? tree : NULL;
}

void fuzz_expect_same(const char *a, const char *b)
{
    if (text_equal(a, b))
        return;
    fprintf(stderr, "these should be the same:\n%s\n%s\n", a ? a : "NULL", b ? b : "NULL");
    abort();
}

size_t fuzz_piece_length(const char *bytes, size_t length, size_t offset)
{
    return LESSER(1 + ((unsigned char)bytes[offset] + length) % 64, length - offset);
}
