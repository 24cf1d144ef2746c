#include <stdlib.h>

#include "base/text.h"
#include "net/proxy.h"
#include "unit.h"

static void test_no_proxy_means_what_it_does_to_kubectl(void **state)
{
    (void)state;
    /* clang-format off */
    static const struct {
        const char *no_proxy, *host;
        bool is_direct;
    } cases[] = {
        {"", "api.example.com", false}, {"", "localhost", true}, {"", "127.9.0.1", true},
        {"", "[::1]", true}, {"", "127.example.com", false}, {"other, *", "10.0.0.1", true},
        {"example.com", "example.com", true}, {"Example.com", "api.example.COM", true},
        {"example.com", "badexample.com", false}, {".example.com", "example.com", false},
        {"*.example.com", "api.example.com", true}, {"*.example.com", "example.com", false},
        {"example.com:6443", "example.com", true}, {"example.com:443", "example.com", false},
        {"10.0.0.1", "10.0.0.1", true}, {"10.0.0.1", "10.0.0.10", false},
        {"10.0.0.1:6443", "10.0.0.1", true}, {"10.96.0.0/12", "10.111.0.1", true},
        {"10.96.0.0/12", "10.112.0.1", false}, {"0.0.0.0/0", "example.com", false},
        {"0.0.0.0/0", "[fd00::1]", false}, {"fd00::/8", "[fd00::1]", true},
        {"fd00:0::1", "[fd00::1]", true}, {"[fd00::1]:6443", "[fd00::1]", true},
        {"[fd00::1]:443", "[fd00::1]", false}, {"cafe", "api.cafe", true},
        {":6443,/,[,10.0.0.0/33,10.0.0.0/x,name/8", "10.0.0.0", false},
    };
    /* clang-format on */
    clearenv();
    setenv("HTTPS_PROXY", "proxy", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv("no_proxy", cases[i].no_proxy, 1);
        if (!proxy_from_environment("https", cases[i].host, "6443") != cases[i].is_direct)
            fail_msg("%s under \"%s\"", cases[i].host, cases[i].no_proxy);
    }
}

static void test_which_variable_names_the_proxy(void **state)
{
    (void)state;
    clearenv();
    setenv("ALL_PROXY", "all", 1);
    setenv("HTTP_PROXY", "plain", 1);
    assert_null(proxy_from_environment("https", "api", "443"));
    assert_string_equal(proxy_from_environment("http", "api", "80"), "plain");
    setenv("https_proxy", "lower", 1);
    assert_string_equal(proxy_from_environment("https", "api", "443"), "lower");
    setenv("HTTPS_PROXY", "upper", 1);
    assert_string_equal(proxy_from_environment("https", "api", "443"), "upper");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_proxy_means_what_it_does_to_kubectl),
        cmocka_unit_test(test_which_variable_names_the_proxy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
