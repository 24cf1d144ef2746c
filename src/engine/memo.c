#include "engine/memo.h"

#include "base/vec.h"

/* Or a small cluster would keep many thousands, most of them for shapes that are gone. */
enum {
    LEAST_CHARGE_BYTES = 2 << 10
};

void *memos_get(struct memos *memos, const char *key, size_t size, size_t weight,
                void (*release)(struct memo *memo))
{
    struct memo *memo = map_get(&memos->by_key, key);
    if (!memo) {
        memo = xcalloc(1, size);
        memo->key = xstrdup(key);
        memo->release = release;
        map_put(&memos->by_key, memo->key, memo);
    }
    memos->bytes -= memo->bytes;
    memo->bytes = GREATER(size + weight + strlen(key), (size_t)LEAST_CHARGE_BYTES);
    memos->bytes += memo->bytes;
    memo->last_use = ++memos->uses;
    return memo;
}

static int compare_last_use(const void *a, const void *b)
{
    return COMPARE((*(struct memo *const *)a)->last_use, (*(struct memo *const *)b)->last_use);
}

void memos_trim(struct memos *memos, size_t budget_bytes)
{
    if (memos->bytes <= budget_bytes)
        return;

    AUTO_VEC VEC(struct memo *) oldest_first = {0};
    MAP_FOR_EACH (struct memo, memo, &memos->by_key)
        VEC_PUSH(oldest_first, memo);
    SORT(oldest_first, compare_last_use);

    /* Going well under the budget keeps the sort rare. */
    FOR_EACH (item, oldest_first) {
        struct memo *memo = *item;
        if (memos->bytes <= budget_bytes / 4 * 3)
            break;
        map_remove(&memos->by_key, memo->key);
        memos->bytes -= memo->bytes;
        memo->release(memo);
        free(memo->key);
        free(memo);
    }
    if (memos->by_key.count == 0)
        map_free(&memos->by_key);
}
