#include "agent/handover/books.h"
#include "agent/handover/mask.h"
#include "unit.h"

#define CARD_0 "GPU-00000000-1111-2222-3333-444444444444"

static void test_the_file_of_format_1_opens_whole(void **state)
{
    (void)state;
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(books_free) struct books books = {0};
    const char *stored = sysroot_read((struct sysroot){"", &arena}, FORMATS "/grants-1.json");
    assert_int_equal(books_restore(&books, stored, &(struct error){0}), 0);
    assert_string_equal(books_save(&books, &arena), stored);

    struct card_load load = books_load_on(&books, CARD_0); /* the init container's memory */
    assert_memory_equal(&load, (&(struct card_load){9000, 30, 1}), sizeof(load));
}

static void test_a_damaged_file_gives_no_books(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{}", "no \"pods\""},
        {"{\"pods\": [{\"uid\": \"u\"}]}", "lacks its uid, namespace or name"},
        {"{\"pods\": [{\"uid\": \"u\", \"namespace\": \"n\", \"name\": \"p\", \"shares\": "
         "[{\"container\": \"c\", "
         "\"uuid\": \"g\", \"memoryMiB\": -1, \"cores\": 0}]}]}",
         "a share lacks"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct books books = {0};
        struct error err;
        assert_int_equal(books_restore(&books, cases[i][0], &err), -1);
        assert_contains(err.message, cases[i][1]);
        assert_int_equal(books.holdings.count, 0);
    }
}

static void test_masks(void **state)
{
    (void)state;
    static const struct {
        const char *taken, *carved;
        struct gpu_compute compute;
        int32_t percent;
    } cases[] = {
        {NULL, "0-87", {304, 8}, 30},
        {NULL, "0-1", {104, 2}, 1},
        {"2-3,8-99", "0-1,4-7,100-103", {104, 2}, 10},
        {"0-99", "100-103", {104, 2}, 10},
        {"0-35", "36-37", {38, 2}, 50},
        {"0-103", NULL, {104, 2}, 1},
        {"0-99999999999999999999,x", NULL, {104, 2}, 1},
    };
    SCOPED(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct mask taken = {0};
        mask_add(&taken, cases[i].taken);
        assert_string_equal(
            text_or(mask_carve(&arena, &taken, cases[i].compute, cases[i].percent), "none"),
            text_or(cases[i].carved, "none"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_file_of_format_1_opens_whole),
        cmocka_unit_test(test_a_damaged_file_gives_no_books),
        cmocka_unit_test(test_masks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
