#include "net/metrics.h"
#include "unit.h"

static void test_a_label_value_stays_text(void **state)
{
    (void)state;
    SCOPED(buffer_free) struct buffer out = {0};
    metric_sample(metric_begin(&out, "m", METRIC_GAUGE, "Help."), 1.5, "a", "x\"} 1\nn\\", "b", "",
                  NULL);
    assert_string_equal(out.bytes,
                        "# HELP m Help.\n# TYPE m gauge\nm{a=\"x\\\"} 1\\nn\\\\\",b=\"\"} 1.5\n");
}

static void test_a_label_value_is_utf8(void **state)
{
    (void)state;
    SCOPED(buffer_free) struct buffer out = {0};
    metric_sample((struct metric){&out, "m"}, 1, "a", "\xFF\u00E9\xC3", NULL);
    assert_string_equal(out.bytes, "m{a=\"\uFFFD\u00E9\uFFFD\"} 1\n");
}

static void test_buckets_are_cumulative(void **state)
{
    (void)state;
    struct histogram histogram = {0};
    histogram_add(&histogram, 16);
    histogram_add(&histogram, 17);
    histogram_add(&histogram, 60000000);

    SCOPED(buffer_free) struct buffer out = {0};
    metric_histogram((struct metric){&out, "h"}, &histogram);
    assert_contains(out.bytes, "h_bucket{le=\"1.6e-05\"} 1\nh_bucket{le=\"6.4e-05\"} 2\n");
    assert_contains(out.bytes, "} 2\nh_bucket{le=\"+Inf\"} 3\nh_sum 60.000033\nh_count 3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_label_value_stays_text),
        cmocka_unit_test(test_a_label_value_is_utf8),
        cmocka_unit_test(test_buckets_are_cumulative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
