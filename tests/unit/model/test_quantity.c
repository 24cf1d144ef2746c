#include "model/quantity.h"
#include "unit.h"

static void test_values(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t units, milli; /* both held to 2^63-1 */
    } cases[] = {
        {"0", 0, 0},
        {"2", 2, 2000},
        {"+1.5", 2, 1500},
        {".5", 1, 500},
        {"5.", 5, 5000},
        {"500m", 1, 500},
        {"1n", 1, 1},
        {"1500u", 1, 2},
        {"0.0001", 1, 1},
        {"70k", 70000, 70000000},
        {"1Ki", 1024, 1024000},
        {"0.1Gi", 107374183, 107374182400},
        {"250G", 250000000000, 250000000000000},
        {"12e6", 12000000, 12000000000},
        {"12E-3", 1, 12},
        {"1E", 1000000000000000000, INT64_MAX},
        {"7Ei", INT64_C(7) << 60, INT64_MAX},
        {"9007199254740993", 9007199254740993, 9007199254740993000},
        {"1.0000000000000000000000000001", 2, 1001},
        {"8Ei", INT64_MAX, INT64_MAX},
        {"99999999999999999999999999999999999999999Ei", INT64_MAX, INT64_MAX},
        {"1e2147483647", INT64_MAX, INT64_MAX},
        {"1e-2147483647", 1, 1},
        {"0e2147483647", 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wide milli = 0;
        if (!quantity_parse(cases[i].text, &milli) || quantity_units(milli) != cases[i].units ||
            wide_clamp(milli) != cases[i].milli)
            fail_msg("%s gave %lld thousandths", cases[i].text, (long long)wide_clamp(milli));
    }
}

static void test_what_is_no_quantity(void **state)
{
    (void)state;
    static const char *const cases[] = {"",      ".",   "-",  "Gi",    "1 Gi", "1GB", "1gi", "1K",
                                        "1.2.3", "1,5", "1e", "1e1.5", "1Gi2", " 1",  "0x10"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (quantity_parse(cases[i], &(wide){0}))
            fail_msg("\"%s\" was accepted", cases[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values),
        cmocka_unit_test(test_what_is_no_quantity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
