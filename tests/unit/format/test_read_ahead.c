#include "base/alloc.h"
#include "format/json_stream.h"
#include "format/json_writer.h"
#include "format/read_ahead.h"
#include "format/yaml_stream.h"
#include "unit.h"

enum {
    MANY = 1000, /* items, which go round the ring several times */
    NEVER = -1,
};

struct account {
    struct buffer calls;
    int items_left; /* before the sink fails */
};

static int write_call(struct account *account, const char *call, const struct tree *tree)
{
    buffer_printf(&account->calls, "%s %u ", call, tree->line);
    json_tree(&(struct json_writer){.out = &account->calls}, NULL, tree);
    buffer_putc(&account->calls, '\n');
    return 0;
}

static int write_item(void *context, const struct tree *item, struct error *err)
{
    struct account *account = context;
    write_call(account, "item", item);
    return account->items_left-- == 0 ? error_set(err, "the sink has had enough") : 0;
}

static int write_end(void *context, const struct tree *list, struct error *err)
{
    (void)err;
    return write_call(context, "end", list);
}

static int read_json(const void *text, const struct item_sink *sink, struct error *err)
{
    AUTO(json_stream_free) struct json_stream *stream = json_stream_new(*sink);
    if (json_stream_feed(stream, text, strlen(text), err) < 0)
        return -1;
    return json_stream_finish(stream, err);
}

static int read_yaml(const void *text, const struct item_sink *sink, struct error *err)
{
    AUTO(input_close) struct input *input = input_from_text(text);
    return yaml_stream_read(input, 1, sink, err);
}

static char *account_of(item_reader *reader, const char *text, int fails_at, bool ahead)
{
    struct account account = {.items_left = fails_at};
    struct item_sink sink = {write_item, write_end, .context = &account};
    struct error err;
    int result = ahead ? read_ahead(reader, text, &sink, &err) : reader(text, &sink, &err);
    buffer_printf(&account.calls, "=> %s", result < 0 ? err.message : "read");
    return buffer_take(&account.calls);
}

static void assert_as_if_direct(item_reader *reader, const char *text, int fails_at,
                                const char *ending)
{
    AUTO_FREE char *direct = account_of(reader, text, fails_at, false);
    AUTO_FREE char *ahead = account_of(reader, text, fails_at, true);
    assert_contains(direct, ending);
    assert_true(strcmp(ahead, direct) == 0);
}

static void put_list(struct buffer *out, const char *head, int count, const char *tail)
{
    buffer_printf(out, "{%s\"items\":[", head);
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s{\"n\":%d,\"text\":\"a\\n%d\"}", i ? ",\n" : "", i, i);
    buffer_printf(out, "]%s}\n", tail);
}

static void test_lists_of_any_length_keep_their_kinds_and_ends(void **state)
{
    (void)state;
    SCOPED(buffer_free) struct buffer text = {0};
    assert_as_if_direct(read_json, "", NEVER, "=> read");
    for (int count = 0; count < 150; count++) {
        buffer_truncate(&text, 0);
        put_list(&text, "\"kind\":\"PodList\",\"apiVersion\":\"v1\",", count, "");
        put_list(&text, "", count, ",\"kind\":\"NodeList\"");
        buffer_puts(&text, "{\"kind\":\"Last\"}");
        assert_as_if_direct(read_json, text.bytes, NEVER, "{\"kind\":\"Last\"}\n=> read");
    }
}

static void test_yaml_keeps_what_its_anchors_gave(void **state)
{
    (void)state;
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_puts(&text, "kind: PodList\nitems:\n- spec: &shared {a: yes}\n");
    for (int i = 0; i < MANY; i++)
        buffer_printf(&text, "- {number: %d, spec: *shared}\n", i);
    assert_as_if_direct(read_yaml, text.bytes, NEVER, "\"number\":999,\"spec\":{\"a\":true}");
}

static void test_the_first_failure_in_the_input_s_order_is_told(void **state)
{
    (void)state;
    SCOPED(buffer_free) struct buffer text = {0};
    put_list(&text, "\"kind\":\"PodList\",", MANY, "");
    buffer_puts(&text, "{\"cut\":");
    assert_as_if_direct(read_json, text.bytes, NEVER, "=> line 1001: bad JSON");
    for (int fails_at = 0; fails_at < MANY; fails_at += 37)
        assert_as_if_direct(read_json, text.bytes, fails_at, "=> the sink has had enough");
}

static int read_endlessly(const void *context, const struct item_sink *sink, struct error *err)
{
    for (int i = 0; i < MANY; i++)
        if (read_json(context, sink, err) < 0)
            return -1;
    abort();
}

static void test_a_failed_sink_stops_the_reader(void **state)
{
    (void)state;
    assert_as_if_direct(read_endlessly, "{}", 3, "=> the sink has had enough");
}

/* The sink's count would race with this reader, were it not done with each item. */
static int read_large_items(const void *account, const struct item_sink *sink, struct error *err)
{
    AUTO_FREE char *large = xasprintf("{\"text\":\"%500000s\"}", "");
    for (int left = MANY; left > MANY - 30; left -= 3) {
        if (((const struct account *)account)->items_left != left)
            return error_set(err, "read past a large item");
        if (read_json("{} {}", sink, err) < 0 || read_json(large, sink, err) < 0)
            return -1;
    }
    return 0;
}

static void test_a_large_item_is_not_read_past(void **state)
{
    (void)state;
    struct account account = {.items_left = MANY};
    struct error err;
    int result = read_ahead(read_large_items, &account,
                            &(struct item_sink){write_item, .context = &account}, &err);
    buffer_free(&account.calls);
    assert_string_equal(result < 0 ? err.message : "read", "read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lists_of_any_length_keep_their_kinds_and_ends),
        cmocka_unit_test(test_yaml_keeps_what_its_anchors_gave),
        cmocka_unit_test(test_the_first_failure_in_the_input_s_order_is_told),
        cmocka_unit_test(test_a_failed_sink_stops_the_reader),
        cmocka_unit_test(test_a_large_item_is_not_read_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
