#include "base/heap.h"
#include "base/index.h"
#include "base/symbol.h"
#include "dice.h"
#include "unit.h"

enum {
    KEYS = 200,
    STEPS = 3000
};

static void run_map(struct dice *dice)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(map_free) struct map map = {0};
    char *keys[KEYS], *expected[KEYS] = {0};
    for (int i = 0; i < KEYS; i++)
        keys[i] = arena_printf(&arena, "namespace/pod-%d", i);

    for (int step = 0; step < STEPS; step++) {
        int i = roll(dice, KEYS);
        char *value = one_in(dice, 2) ? keys[roll(dice, KEYS)] : NULL;
        check((value ? map_put(&map, keys[i], value) : map_remove(&map, keys[i])) == expected[i],
              "the wrong value of %s was displaced", keys[i]);
        expected[i] = value;
    }

    size_t present = 0, visited = 0;
    for (int i = 0; i < KEYS; i++) {
        check(map_get(&map, keys[i]) == expected[i], "%s has the wrong value", keys[i]);
        present += expected[i] != NULL;
    }
    MAP_FOR_EACH (char, value, &map)
        visited++;
    check(visited == present && map.count == present, "the count is wrong");
}

static void test_a_map_agrees_with_an_array(void **state)
{
    (void)state;
    run_seeds(20, run_map);
}

struct member {
    int key;
    struct heap_link link;
};

static int key_of(const struct heap_link *link)
{
    return HEAP_MEMBER(link, struct member, link)->key;
}

static bool is_lower(const struct heap_link *a, const struct heap_link *b)
{
    return key_of(a) < key_of(b);
}

static void run_heap(struct dice *dice)
{
    struct member members[KEYS] = {0};
    struct heap heap = {.comes_before = is_lower};
    for (int step = 0; step < STEPS; step++) {
        struct member *member = &members[roll(dice, KEYS)];
        member->key = one_in(dice, 3) ? 0 : 1 + roll(dice, 1000);
        (member->key ? heap_put : heap_remove)(&heap, &member->link);

        int lowest = 0;
        for (int i = 0; i < KEYS; i++)
            if (members[i].key && (!lowest || members[i].key < lowest))
                lowest = members[i].key;
        check((heap_first(&heap) ? key_of(heap_first(&heap)) : 0) == lowest,
              "the first is not the lowest");
    }
    VEC_FREE(heap.links);
}

static void test_a_heap_yields_its_lowest_member(void **state)
{
    (void)state;
    run_seeds(20, run_heap);
}

static void test_an_index_counts_repeats(void **state)
{
    (void)state;
    SCOPED(index_free) struct index index = {0};
    index_add(&index, "key", &index);
    index_add(&index, "key", &index);
    index_drop(&index, "key", &index);
    assert_int_equal(index_get(&index, "key")->values.count, 1);
    index_drop(&index, "key", &index);
    assert_null(index_get(&index, "key"));
}

static void test_a_symbol_lasts_until_its_last_release(void **state)
{
    (void)state;
    SCOPED(symbol_table_free) struct symbol_table table = {0};
    symbol first = symbol_intern(&table, "zone");
    assert_ptr_equal(symbol_intern(&table, "zone"), first);
    symbol_release(first);
    assert_ptr_equal(symbol_find(&table, "zone"), first);
    symbol_release(first);
    assert_null(symbol_find(&table, "zone"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_map_agrees_with_an_array),
        cmocka_unit_test(test_a_heap_yields_its_lowest_member),
        cmocka_unit_test(test_an_index_counts_repeats),
        cmocka_unit_test(test_a_symbol_lasts_until_its_last_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
