#include "model/numa/fingerprint.h"
#include "unit.h"

static void test_the_published_vector_in_any_order(void **state)
{
    (void)state;
    static const struct pod_name pods[][5] = {
        {{"ns1", "n1"}, {"ns1", "n2"}, {"ns2", "n1"}, {"ns3", "n1"}, {"ns3", "n2"}},
        {{"ns3", "n2"}, {"ns2", "n1"}, {"ns1", "n1"}, {"ns3", "n1"}, {"ns1", "n2"}},
    };
    for (size_t i = 0; i < COUNT_OF(pods); i++) {
        struct fingerprint fingerprint = fingerprint_pods(pods[i], COUNT_OF(pods[i]));
        assert_string_equal(fingerprint.text, "pfp0v001b92008c14168b3a6");
    }
}

/* These two were worked out with libxxhash. */
static void test_no_pod_and_a_long_name(void **state)
{
    (void)state;
    struct fingerprint none = fingerprint_pods(NULL, 0);
    assert_string_equal(none.text, "pfp0v001ef46db3751d8e999");

    const struct pod_name pod = {
        "kube-system",
        "a-name-that-is-long-enough-for-two-stripes-and-a-tail-of-every-width-7f9c-x2kqz"};
    struct fingerprint one = fingerprint_pods(&pod, 1);
    assert_string_equal(one.text, "pfp0v0012d108b7943d9c60a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_published_vector_in_any_order),
        cmocka_unit_test(test_no_pod_and_a_long_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
