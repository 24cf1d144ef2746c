#include "format/json.h"
#include "format/json_mend.h"
#include "format/json_stream.h"
#include "format/json_writer.h"
#include "unit.h"

static int write_item(void *out, const struct tree *item, struct error *err)
{
    (void)err;
    buffer_printf(out, "%u:", item->line);
    json_tree(&(struct json_writer){.out = out}, NULL, item);
    buffer_putc(out, ' ');
    return 0;
}

/* The items with their lines, or the error. */
static char *read_in_pieces(const char *text, size_t piece)
{
    SCOPED(buffer_free) struct buffer out = {0};
    AUTO(json_stream_free)
    struct json_stream *stream = json_stream_new((struct item_sink){write_item, .context = &out});
    struct error err;
    for (size_t at = 0, length = strlen(text); at < length; at += piece)
        if (json_stream_feed(stream, text + at, LESSER(piece, length - at), &err) < 0)
            return xstrdup(err.message);
    return json_stream_finish(stream, &err) < 0 ? xstrdup(err.message) : buffer_take(&out);
}

static void test_the_size_of_the_pieces_does_not_matter(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"a\":\"}\\\"{\\\\\"}\n{\"b\":[[],{}]}", "1:{\"a\":\"}\\\"{\\\\\"} 2:{\"b\":[[],{}]} "},
        {"{\"kind\":\"PodList\",\"items\" : [\n{},\n{\"kind\":\"X\"}]}",
         "2:{\"kind\":\"Pod\"} 3:{\"kind\":\"X\"} "},
        {"{\"items\":[{\"a\":1}],\"kind\":\"NodeList\"}", "1:{\"a\":1,\"kind\":\"Node\"} "},
        {"{\"kind\":\"X\",\"spec\":{\"items\":[1]}}",
         "1:{\"kind\":\"X\",\"spec\":{\"items\":[1]}} "},
        {"[{\"kind\":\"A\"},{\"kind\":\"B\"}]", "1:{\"kind\":\"A\"} 1:{\"kind\":\"B\"} "},
        {"{\"n\":9007199254740993,\"e\":-1.5e+15}", "1:{\"n\":9007199254740993,\"e\":-1.5e+15} "},
        {"{\"a\":\"x\\u0000y\"}", "1:{\"a\":\"x\\u001ay\"} "},
        {"{\"a\":\n\"b}\n", "line 2: bad JSON: a string is not closed"},
        {"{\"a\":1,\n\"b\":\ntrue,\n\"c\":yes}",
         "line 4: bad JSON: not a value; strings need double quotes"},
        {"{\"a\":01}", "line 1: bad JSON: not a value; strings need double quotes"},
        {"{\"a\":1\n\"b\":2}",
         "line 2: bad JSON: a comma, colon, quote or bracket is missing or out of place"},
        {"{\"a\":\n\"\xff\"}", "line 2: bad JSON: the text is not UTF-8"},
        {"{\"items\":[{}\n{}]}", "line 2: bad JSON: expected a comma in the list of items"},
        {"{\"items\":[\n{\"a\":\n",
         "line 3: bad JSON: the input ends inside the object from line 2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t piece = 1; piece <= strlen(cases[i][0]); piece++) {
            AUTO_FREE char *result = read_in_pieces(cases[i][0], piece);
            assert_string_equal(result, cases[i][1]);
        }
    }
}

/* Text is scanned in blocks of 16 and of 64 bytes. */
static void test_escapes_at_every_offset_in_a_block(void **state)
{
    (void)state;
    static const char *const endings[] = {"\\\\",     "\\\"}]", "\\\\\\\"{",
                                          "\\\\\\\\", "\\n[",   "\xc3\xa9"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        for (int padding = 0; padding < 140; padding++) {
            AUTO_FREE char *item =
                xasprintf("{\"a\":\"%*s%s\",\"b\":[{}]}", padding, "", endings[i]);
            AUTO_FREE char *text = xasprintf("%s\n%s", item, item);
            AUTO_FREE char *expected = xasprintf("1:%s 2:%s ", item, item);
            for (size_t piece = 64; piece <= 512; piece *= 2) {
                AUTO_FREE char *result = read_in_pieces(text, piece);
                assert_string_equal(result, expected);
            }
        }
    }
}

static char *nested_under(const char *key)
{
    enum {
        DEPTH = 9000
    };
    struct buffer text = {0};
    buffer_printf(&text, "{\"%s\":", key);
    for (int i = 0; i < 2 * DEPTH; i++)
        buffer_putc(&text, i < DEPTH ? '[' : ']');
    buffer_puts(&text, ",\"after\":1}");
    return buffer_take(&text);
}

static void test_deep_nesting_is_refused_except_where_a_tenant_can_put_it(void **state)
{
    (void)state;
    AUTO_FREE char *in_spec = nested_under("spec"), *in_fields = nested_under("managedFields");
    AUTO_FREE char *refused = read_in_pieces(in_spec, 4096),
                   *taken = read_in_pieces(in_fields, 4096);
    assert_string_equal(refused, "line 1: bad JSON: nested too deeply");
    assert_string_equal(taken, "1:{\"after\":1} ");
}

static void test_mending(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[\"\\ud83d\\uDE00 \\\\ud800 \\\" \xc3\xa9\"]",
         "[\"\\ud83d\\uDE00 \\\\ud800 \\\" \xc3\xa9\"]"},
        {"[\"\\ud800\\ud800 \\udc00\"]", "[\"\\ufffd\\ufffd \\ufffd\"]"},
        {"[\"\xff\xc3\"]", "[\"\\ufffd\\ufffd\"]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) struct buffer out = {0};
        json_mend(&out, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(out.bytes, cases[i][1]);
    }

    AUTO_FREE char *deep = nested_under("spec");
    SCOPED(buffer_free) struct buffer out = {0};
    json_mend(&out, deep, strlen(deep));
    AUTO_FREE char *taken = read_in_pieces(out.bytes, 4096);
    assert_contains(taken, "[[null]]");
    assert_contains(taken, "]],\"after\":1}");
}

static void test_text_after_a_value_is_refused(void **state)
{
    (void)state;
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *tree;
    struct error err;
    assert_int_equal(json_parse(&arena, " [1] \n", &tree, &err), 0);
    assert_int_equal(json_parse(&arena, "[1] [2]", &tree, &err), -1);
    assert_int_equal(json_parse(&arena, "", &tree, &err), -1);
}

static void test_bad_managed_fields_do_not_hide_the_end_of_their_object(void **state)
{
    (void)state;
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *tree;
    struct error err;
    assert_int_equal(json_parse(&arena, "{\"managedFields\":::true},\"a\":1}", &tree, &err), -1);
    assert_int_equal(json_parse(&arena, "{\"managedFields\":[{}],\"a\":1}", &tree, &err), 0);
    assert_string_equal(json_text(&arena, tree), "{\"a\":1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_size_of_the_pieces_does_not_matter),
        cmocka_unit_test(test_deep_nesting_is_refused_except_where_a_tenant_can_put_it),
        cmocka_unit_test(test_escapes_at_every_offset_in_a_block),
        cmocka_unit_test(test_bad_managed_fields_do_not_hide_the_end_of_their_object),
        cmocka_unit_test(test_mending),
        cmocka_unit_test(test_text_after_a_value_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
