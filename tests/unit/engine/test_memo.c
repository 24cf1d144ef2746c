#include "base/text.h"
#include "engine/memo.h"
#include "unit.h"

static void release(struct memo *memo)
{
    (void)memo;
}

static void test_light_memos_do_not_pile_up(void **state)
{
    (void)state;
    struct memos memos = {0};
    const struct memo *in_use = memos_get(&memos, "in use", sizeof(struct memo), 0, release);
    for (int i = 0; i < 5000; i++) {
        AUTO_FREE char *key = xasprintf("shape %d", i);
        memos_get(&memos, key, sizeof(struct memo), 0, release);
        memos_get(&memos, "in use", sizeof(struct memo), 0, release);
        memos_trim(&memos, 2 << 20);
        assert_in_range(memos.by_key.count, 2, 1024);
        assert_ptr_equal(map_get(&memos.by_key, "in use"), in_use);
    }
    memos_trim(&memos, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_light_memos_do_not_pile_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
