#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "unit.h"

static void test_escaping(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"plain é 日本", "plain é 日本", "\"plain é 日本\""},
        {"a\"b\\c", "a\"b\\c", "\"a\\\"b\\\\c\""},
        {"\x1b[2J\n", "\\u001b[2J\\n", "\"\\u001b[2J\\n\""},
        {"\xc2\x9b", "\\u009b", "\"\\u009b\""},
        {"\xff\xc0\xaf", "���", "\"���\""},
        {"cut \xe6\x97", "cut ��", "\"cut ��\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) struct buffer printable = {0}, quoted = {0};
        text_put_printable(&printable, cases[i][0]);
        text_put_quoted(&quoted, cases[i][0]);
        assert_string_equal(printable.bytes, cases[i][1]);
        assert_string_equal(quoted.bytes, cases[i][2]);
    }
}

static void test_a_cut_falls_between_characters(void **state)
{
    (void)state;
    assert_int_equal(text_cut_length("a日本", 3), 1);
    assert_int_equal(text_cut_length("a日本", 4), 4);
    assert_int_equal(text_cut_length("a日本", 99), 7);
}

static void test_suggestions(void **state)
{
    (void)state;
    static const char *const words[] = {"tolerations", "nodeSelector", "key"};
    assert_string_equal(text_nearest("tolerattions", words, 3), "tolerations");
    assert_string_equal(text_nearest("NODESELECTOR", words, 3), "nodeSelector");
    assert_string_equal(text_nearest("kye", words, 3), "key");
    assert_null(text_nearest("env", words, 3));
}

static void test_splitting(void **state)
{
    (void)state;
    SCOPED(arena_free) struct arena arena = {0};
    struct texts pieces = text_split(&arena, " A100 ,, Tesla T4,", ',');
    assert_int_equal(pieces.count, 2);
    assert_string_equal(pieces.items[0], "A100");
    assert_string_equal(pieces.items[1], "Tesla T4");
}

static void test_timestamps(void **state)
{
    (void)state;
    static const char *const same[] = {"2026-01-02T03:04:05.678Z", "2026-01-02T03:04:05.678999Z",
                                       "2026-01-02 05:34:05.678+02:30",
                                       "2026-01-01T22:04:05.678-05:00"};
    static const char *const bad[] = {"", "2026-01-02", "2026-13-02T03:04:05Z",
                                      "2026-01-02T03:04:05", "2026-01-02T03:04:05Zx"};
    int64_t time_ms = 0;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_true(timestamp_parse(same[i], &time_ms));
        assert_int_equal(time_ms, 1767323045678);
    }
    assert_string_equal(timestamp_seconds(time_ms).text, "2026-01-02T03:04:05Z");
    assert_string_equal(timestamp_micro(time_ms).text, "2026-01-02T03:04:05.678000Z");
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(timestamp_parse(bad[i], &time_ms));
}

static void test_dates_agree_with_the_c_library(void **state)
{
    (void)state;
    const int64_t year_1600_s = -11676096000, year_2500_s = 16725225600, step_s = 5 * 86400 + 3661;
    for (int64_t seconds = year_1600_s, read_ms; seconds < year_2500_s; seconds += step_s) {
        char text[32];
        strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&(time_t){seconds}, &(struct tm){0}));
        assert_true(timestamp_parse(text, &read_ms));
        assert_int_equal(read_ms, seconds * 1000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_escaping),    cmocka_unit_test(test_a_cut_falls_between_characters),
        cmocka_unit_test(test_suggestions), cmocka_unit_test(test_splitting),
        cmocka_unit_test(test_timestamps),  cmocka_unit_test(test_dates_agree_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
