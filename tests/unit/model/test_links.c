#include "dice.h"
#include "model/gpu/group.h"
#include "unit.h"

enum {
    MOST = 128
};

static struct links random_links(struct dice *dice, struct arena *arena, size_t count)
{
    struct links links = links_new(arena, count);
    int levels = 2 + roll(dice, 4);
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < a; b++)
            links_raise(links, a, b, (int64_t)roll(dice, levels) * 100);
    return links;
}

static int64_t strength_of(struct links links, const struct group_option *options, size_t count)
{
    int64_t sum = 0;
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < a; b++)
            if (options[a].is_taken && options[b].is_taken)
                sum += links_score(links, options[a].card, options[b].card);
    return sum;
}

/* The first option is the highest bit. False if a required one is left out. */
static bool take_mask(struct group_option *options, size_t count, unsigned mask)
{
    bool is_valid = true;
    for (size_t i = 0; i < count; i++) {
        options[i].is_taken = mask >> (count - 1 - i) & 1;
        is_valid &= options[i].is_taken || !options[i].is_required;
    }
    return is_valid;
}

static int64_t brute_force(struct links links, struct group_option *options, size_t count, int size)
{
    int64_t best = -1;
    unsigned best_mask = 0;
    for (unsigned mask = 0; mask < 1U << count; mask++) {
        if (__builtin_popcount(mask) != size || !take_mask(options, count, mask))
            continue;
        int64_t strength = strength_of(links, options, count);
        if (strength >= best)
            best = strength, best_mask = mask;
    }
    take_mask(options, count, best_mask);
    return best;
}

static void run_small(struct dice *dice)
{
    SCOPED(arena_free) struct arena arena = {0};
    size_t count = (size_t)roll(dice, 17), wanted = (size_t)roll(dice, (int)count + 2);
    struct links links = random_links(dice, &arena, count + 2);
    struct group_option found[16], expected[16];
    size_t required = 0;
    for (size_t i = 0; i < count; i++) {
        found[i] = expected[i] = (struct group_option){count - i, .is_required = one_in(dice, 12)};
        required += found[i].is_required;
    }

    int size = (int)GREATER(LESSER(wanted, count), required);
    check(group_choose(links, found, count, wanted) == brute_force(links, expected, count, size),
          "a group is better linked");
    for (size_t i = 0; i < count; i++)
        check(found[i].is_taken == expected[i].is_taken, "option %zu differs", i);
}

static void test_a_small_choice_is_that_of_brute_force(void **state)
{
    (void)state;
    run_seeds(400, run_small);
}

/* Partitions of 16 cards in two hives, some of them in use. */
static void run_partitions(struct dice *dice)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct links links = links_new(&arena, MOST);
    struct group_option options[MOST];
    size_t count = 0, free_on[MOST / 8] = {0}, most_free = 0;
    for (size_t a = 0; a < MOST; a++) {
        for (size_t b = 0; b < a; b++)
            links_raise(links, a, b, a / 8 == b / 8 ? LINK_SAME_CARD : (a / 64 == b / 64) * 40);
        if (one_in(dice, 3))
            continue;
        options[count++] = (struct group_option){.card = a};
        free_on[a / 8]++;
        most_free = GREATER(most_free, free_on[a / 8]);
    }

    size_t wanted = 2 + (size_t)roll(dice, 22), taken = 0;
    int64_t strength = group_choose(links, options, count, wanted);
    for (size_t i = 0; i < count; i++)
        taken += options[i].is_taken;
    check(taken == wanted && strength == strength_of(links, options, count), "a wrong group");
    size_t together = LESSER(wanted, most_free);
    check(strength >= (int64_t)(together * (together - 1) / 2) * LINK_SAME_CARD,
          "the partitions are scattered");
}

static void test_partitions_of_a_large_node_stay_together(void **state)
{
    (void)state;
    run_seeds(30, run_partitions);
}

static void run_round_trip(struct dice *dice)
{
    SCOPED(arena_free) struct arena arena = {0};
    size_t count = 1 + (size_t)roll(dice, 20);
    struct links links = random_links(dice, &arena, count), read = links_new(&arena, count);
    int32_t indexes[20];
    for (size_t i = 0; i < count; i++)
        indexes[i] = (i > 0 ? indexes[i - 1] + 1 : 0) + one_in(dice, 4);
    for (size_t i = 0; i < count; i++) {
        const char *text = text_or(links_format(&arena, links, i, indexes), "");
        check(links_parse(read, i, indexes, text), "cannot read \"%s\"", text);
    }
    check(links_equal(links, read), "the links have changed");
}

static void test_what_is_written_is_read(void **state)
{
    (void)state;
    run_seeds(200, run_round_trip);
}

static void test_damaged_text(void **state)
{
    (void)state;
    SCOPED(arena_free) struct arena arena = {0};
    const char *const *texts = WORDS("1", "1:", ":5", "1-:5", "2-1:5", "1:-5", "1:5,", "1:5x", ",",
                                     "1:5 2:5", "1:99999999999999999999");
    for (; *texts; texts++)
        assert_false(links_parse(links_new(&arena, 3), 0, (int32_t[]){0, 1, 2}, *texts));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_small_choice_is_that_of_brute_force),
        cmocka_unit_test(test_partitions_of_a_large_node_stay_together),
        cmocka_unit_test(test_what_is_written_is_read),
        cmocka_unit_test(test_damaged_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
