#include "format/json_writer.h"
#include "format/yaml_scalar.h"
#include "unit.h"

static void test_unquoted_scalars_mean_what_they_do_to_kubectl(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "null"},         {"~", "null"},          {"Null", "null"},  {"True", "true"},
        {"yes", "true"},      {"on", "true"},         {"N", "false"},    {"OFF", "false"},
        {"12", "12"},         {"-0.50", "-0.50"},     {"+3", "3"},       {".5", "0.5"},
        {"5.", "5"},          {"1e3", "1e3"},         {"0x1F", "31"},    {"010", "8"},
        {"0o17", "15"},       {"0b11", "3"},          {"1_000", "1000"}, {"09", "9"},
        {"500m", "\"500m\""}, {"1.2.3", "\"1.2.3\""}, {"1e", "\"1e\""},  {".", "\".\""},
        {"tRuE", "\"tRuE\""}, {"0x", "\"0x\""},       {"-", "\"-\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(arena_free) struct arena arena = {0};
        SCOPED(buffer_free) struct buffer json = {0};
        struct tree *scalar = tree_new(&arena, TREE_STRING, cases[i][0], 1);
        yaml_scalar_resolve(&arena, scalar);
        json_tree(&(struct json_writer){.out = &json}, NULL, scalar);
        assert_string_equal(json.bytes, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_unquoted_scalars_mean_what_they_do_to_kubectl),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
