/* A review gets an error or else a whole answer, with its own uid and a patch that is JSON. */
#include "format/base64.h"
#include "fuzz.h"
#include "scheduler/webhook/review.h"

static void check_patch(struct arena *arena, const char *encoded)
{
    const char *text = base64_decode(arena, encoded, NULL);
    assert(text);
    const struct tree *patch = fuzz_parse_json(arena, text);
    assert(tree_count(patch) > 0);
    TREE_FOR_EACH (operation, patch) {
        const char *path = tree_text_at(operation, "path");
        assert(text_ends_with(path, "/metadata/annotations") ||
               text_ends_with(path, "/resources") || text_equal(path, "/spec/schedulerName"));
    }
}

static void check(struct arena *arena, const char *bytes, size_t length, bool wants_stamp)
{
    const struct admission_rules rules = {{(const char *[]){"berth"}, 1}, 1024, 10};
    SCOPED(buffer_free) struct buffer out = {0};
    enum ruling_result result;
    if (review_answer(&rules, wants_stamp, bytes, length, &out, &result, &(struct error){0}) < 0) {
        assert(out.length == 0);
        return;
    }
    const struct tree *response = tree_get(fuzz_parse_json(arena, out.bytes), "response");
    assert(response && tree_true_at(response, "allowed") == (result != RULING_REFUSED));
    fuzz_expect_same(tree_text_at(response, "uid"),
                     tree_text_at(fuzz_parse_json(arena, bytes), "request.uid"));
    if (tree_get(response, "patch"))
        check_patch(arena, tree_text_at(response, "patch"));
}

void fuzz_admission(struct arena *arena, const char *bytes, size_t length)
{
    check(arena, bytes, length, false);
    check(arena, bytes, length, true);
}
