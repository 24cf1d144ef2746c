/* A target takes any bytes. It returns, or else it has found a fault. */
#pragma once

#include "base/text.h"
#include "format/tree.h"

/* A NUL follows the bytes. The arena lasts for this input. */
typedef void fuzz_function(struct arena *arena, const char *bytes, size_t length);

fuzz_function fuzz_admission, fuzz_cel, fuzz_checkpoint, fuzz_grpc, fuzz_hami, fuzz_json_splitter,
    fuzz_kubeconfig, fuzz_quantity, fuzz_queue_file, fuzz_selectors, fuzz_tenant, fuzz_yaml;

struct fuzz_target {
    const char *name; /* of its file, its seeds and its dictionary */
    fuzz_function *run;
};

/* Ends with an empty one. */
extern const struct fuzz_target FUZZ_TARGETS[];

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length);

/* NULL if the text is not JSON. */
struct tree *fuzz_parse_json(struct arena *arena, const char *text);

/* Aborts, and shows both, if they differ. */
void fuzz_expect_same(const char *a, const char *b);

/* From 1 to 64: the length of the piece at `offset`, when the input is to come in pieces. */
size_t fuzz_piece_length(const char *bytes, size_t length, size_t offset);
