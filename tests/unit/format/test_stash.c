#include "format/stash.h"
#include "unit.h"

/* Some are empty, and some longer than a block. */
static char *text_numbered(int number)
{
    int width = number % 500 == 0 ? 100000 : number % 200;
    return number % 7 == 3 ? xstrdup("") : xasprintf("%0*d", width, number);
}

static void test_texts_come_back_in_any_order_even_while_more_are_put(void **state)
{
    (void)state;
    SCOPED(stash_free) struct stash stash = {0};
    struct stash_ticket tickets[3000];
    for (int i = 0; i < (int)COUNT_OF(tickets); i++) {
        AUTO_FREE char *text = text_numbered(i);
        tickets[i] = stash_put(&stash, text, strlen(text));
        assert_string_equal(stash_get(&stash, tickets[i]), text);

        int earlier = 104729 % (i + 1);
        AUTO_FREE char *expected = text_numbered(earlier);
        assert_string_equal(stash_get(&stash, tickets[earlier]), expected);
    }
    assert_true(stash.blocks.count > 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_texts_come_back_in_any_order_even_while_more_are_put),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
