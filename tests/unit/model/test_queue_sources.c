#include "format/yaml_stream.h"
#include "model/queue/sources.h"
#include "unit.h"

#define Y "yunikorn.apache.org/"
#define GZIPPED(text) "binaryData: {queues.yaml.gz: '" text "'}"

/* A file with one queue, root.a. */
#define PACKED "H4sIAAAAAAACAytILCrJLMnMzyu2UoiuLixNLU0Fs/ISc1OtFBJrY2tjAVEfI08jAAAA"

static void discard(struct decoder *decoder)
{
    struct storage storage;
    decoder_finish(decoder, &storage);
    storage_free(&storage);
}

static void decode(struct decoder *decoder, const char *text, struct object *object,
                   void (*decode_kind)(struct decoder *, const struct tree *, struct object *))
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct tree *tree = yaml_parse_text(&arena, text);
    assert_non_null(tree);
    decode_kind(decoder, tree, object);
}

static struct tenant decode_tenant(struct decoder *decoder, const char *annotations)
{
    AUTO_FREE char *text = xasprintf("metadata: {annotations: {%s}}", annotations);
    struct tenant tenant = {0};
    decode(decoder, text, &tenant.meta, tenant_decode);
    return tenant;
}

static void check_flaw(const struct decoder *decoder, const char *flaw)
{
    assert_int_equal(decoder->fault.soundness, flaw ? FLAWED : SOUND);
    if (flaw)
        assert_contains(decoder->fault.text, flaw);
}

static void test_config_maps(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        bool has_file;
        const char *flaw;
    } cases[] = {
        {"data: {queues.yaml: 'partitions: [{queues: [{name: a}]}]'}", true, NULL},
        {GZIPPED(PACKED), true, NULL},
        {"data: {queues.yaml: ''}\n" GZIPPED(PACKED), true, NULL},
        {"data: {other: x}", false, NULL},
        {"data: {queues.yaml: '# none yet'}", false, NULL},
        {"data: {queues.yaml: \"\\nx: y\"}", false, "queues.yaml: line 2: unknown key \"x\""},
        {GZIPPED("?"), false, "queues.yaml.gz: not base64"},
        {GZIPPED("AAAAAAAA"), false, "queues.yaml.gz: the gzip data is damaged"},
        {GZIPPED("H4sIAAAAAAACAytILCrJLMnM"), false, "queues.yaml.gz: the gzip data is cut short"},
        {GZIPPED("H4sIAAAAAAACA0tkSAIAcXjoFQMAAAA="), false, "queues.yaml.gz: not UTF-8 text"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(discard) struct decoder decoder = {0};
        struct queue_config config = {0};
        decode(&decoder, cases[i].text, &config.meta, queue_config_decode);
        check_flaw(&decoder, cases[i].flaw);
        assert_int_equal(config.file != NULL, cases[i].has_file);
        assert_true(!config.file || queue_file_find(config.file, "root.a"));
        queue_config_release_parts(&config.meta);
    }
}

static void test_namespaces(void **state)
{
    (void)state;
    static const struct {
        const char *annotations;
        const char *identity; /* up to the flaw */
        const char *flaw;
    } cases[] = {
        {"other: x, " Y "namespace.quota: ''", NULL, NULL},
        {Y "namespace.quota: '{\"nvidia.com/gpu\": 0.5, \"cpu\": \"2\"}'",
         ";\"cpu\"2.000\"nvidia.com/gpu\"0.500;0;;", NULL},
        {Y "namespace.quota: '{\"cpu\": \"2000m\", \"nvidia.com/gpu\": \"500m\"}'",
         ";\"cpu\"2.000\"nvidia.com/gpu\"0.500;0;;", NULL},
        {Y "namespace.guaranteed: '{\"vcore\": \"1\"}'", "\"cpu\"1.000;;0;;", NULL},
        {Y "namespace.max.cpu: '1', " Y "namespace.max.memory: 1k",
         ";\"cpu\"1.000\"memory\"1000.000;0;;", NULL},
        {Y "namespace.max.cpu: '1', " Y "namespace.quota: '{\"pods\": 1}'", ";\"pods\"1.000;0;;",
         NULL},
        {Y "namespace.maxApps: '3', " Y "parentqueue: root.t", ";;3;root.t;", NULL},
        {Y "namespace.quota: 'cpu=1', " Y "namespace.maxApps: '3'", ";;3;;",
         "namespace.quota\"]: expected JSON"},
        {Y "namespace.quota: '[]'", ";;0;;", "expected JSON"},
        {Y "namespace.guaranteed: '{\"pods\": 1, \"cpu\": \"x\"}'", ";;0;;",
         "cpu must be an amount"},
        {Y "namespace.max.cpu: x, " Y "namespace.max.memory: '1'", ";\"memory\"1.000;0;;",
         "cpu must be an amount"},
        {Y "namespace.maxApps: '-1'", ";;0;;", "expected a whole number"},
        {Y "parentqueue: a b", ";;0;;", "is not a queue's path"},
    };
    struct catalog catalog = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(discard) struct decoder decoder = {.catalog = &catalog};
        struct tenant tenant = decode_tenant(&decoder, cases[i].annotations);
        check_flaw(&decoder, cases[i].flaw);
        AUTO_FREE char *expected =
            xasprintf("%s%s", text_or(cases[i].identity, ""), text_or(decoder.fault.text, ""));
        assert_string_equal(symbol_text(tenant.identity), expected);
    }
    symbol_table_free(&catalog.symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_config_maps),
        cmocka_unit_test(test_namespaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
