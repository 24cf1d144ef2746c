#include "base/text.h"
#include "format/base64.h"
#include "format/gzip.h"
#include "unit.h"

static void test_base64(void **state)
{
    (void)state;
    static const struct {
        const char *plain, *encoded;
    } cases[] = {
        {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xfb\xff\xfe!", "+//+IQ=="}};
    SCOPED(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t length;
        assert_string_equal(base64_encode(&arena, cases[i].plain), cases[i].encoded);
        assert_string_equal(base64_decode(&arena, cases[i].encoded, &length), cases[i].plain);
        assert_int_equal(length, strlen(cases[i].plain));
    }
    assert_string_equal(base64_decode(&arena, " Zm9v\r\nZg==\n", NULL), "foof");
    for (const char *const *bad = WORDS("Z", "Zg", "Zg=", "Z===", "Zg==Zg==", "Zm9?"); *bad; bad++)
        assert_null(base64_decode(&arena, *bad, NULL));
}

static void test_inflation_is_bounded(void **state)
{
    (void)state;
    static const char packed[] = "H4sIAAAAAAACA+"
                                 "3BMQEAAADCoKzrX8LLFkABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
                                 "AAAAAAAA397jd80CcAAA="; /* 40000 bytes */
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(buffer_free) struct buffer out = {0};
    struct error err;
    size_t length;
    const char *bytes = base64_decode(&arena, packed, &length);

    assert_int_equal(gzip_inflate(bytes, length, 40000, &out, &err), 0);
    assert_int_equal(out.length, 40000);

    buffer_truncate(&out, 0);
    assert_int_equal(gzip_inflate(bytes, length, 100, &out, &err), -1);
    assert_contains(err.message, "over 100 bytes");
    assert_true(out.length < 40000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_base64),
        cmocka_unit_test(test_inflation_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
