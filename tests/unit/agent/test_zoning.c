/* Grants on a node with the cards 0 and 1 in zone 0, and 2 and 3 in zone 1. */
#include "agent/cdi.h"
#include "agent/handover/grant.h"
#include "format/json.h"
#include "unit.h"

#define GPUS(count) "'nvidia.com/gpu':'" #count "'"
#define WHOLE_CPU ",'cpu':'1','memory':'1Gi'"
#define HALF_A_CPU ",'cpu':'500m','memory':'1Gi'"
#define SHARE ",'nvidia.com/gpumem':'100'"
#define FUSE ",'example.com/fuse':'1'"
#define NIC ",'example.com/nic':'1'"

static const char *const CARDS[] = {"0", "1", "2", "3"};

/* Cards are digits. */
struct scene {
    enum alignment_policy policy;
    const char *limits, *recorded, *slots, *held;
    const char *granted; /* NULL if it is refused */
};

static struct shelf make_shelf(struct symbol_table *symbols)
{
    struct shelf shelf = {0};
    for (int32_t i = 0; i < 4; i++)
        VEC_PUSH(
            shelf.wares,
            (struct ware){{symbol_intern(symbols, CARDS[i]), symbol_intern(symbols, "H100"),
                           .vendor = VENDOR_NVIDIA, .index = i, .numa = i / 2, .memory_mib = 1000,
                           .cores = WHOLE_CARD_CORES, .slots = 10, .healthy = true},
                          .id = CARDS[i]});
    return shelf;
}

static const struct object *make_pod(struct catalog *catalog, const struct scene *scene)
{
    SCOPED(buffer_free) struct buffer record = {0};
    for (const char *card = scene->recorded; *card; card++)
        buffer_printf(
            &record,
            "%s{\\'container\\':\\'c\\',\\'uuid\\':\\'%c\\',\\'memoryMiB\\':1000,\\'cores\\':100}",
            record.length ? "," : "", *card);
    AUTO_FREE char *text = xasprintf(
        "{'kind':'Pod','metadata':{'namespace':'n','name':'p','uid':'u',"
        "'annotations':{'berth.dev/allocation':'[%s]'}},"
        "'spec':{'nodeName':'a','containers':[{'name':'c','resources':{'limits':{%s}}}]}}",
        buffer_text(&record), scene->limits);
    for (char *c = text; *c; c++)
        if (*c == '\'')
            *c = '"';
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *tree;
    assert_int_equal(json_parse(&arena, text, &tree, &(struct error){0}), 0);
    return object_decode(catalog, KIND_POD, tree);
}

static struct checkpoint make_checkpoint(const struct scene *scene)
{
    static const char *ticket = TICKET_KIND "=t";
    struct checkpoint checkpoint = {0};
    struct texts ids;
    SPAN_ALLOC(&checkpoint.arena, ids, strlen(scene->slots));
    for (size_t i = 0; i < ids.count; i++)
        ids.items[i] = slot_id(&checkpoint.arena, CARDS[scene->slots[i] - '0'], (int64_t)i);
    VEC_PUSH(checkpoint.entries,
             (struct checkpoint_entry){"u", "c", "nvidia.com/gpu", ids, {&ticket, 1}, true});
    VEC_PUSH(checkpoint.entries,
             (struct checkpoint_entry){"u", "c", "example.com/nic", .has_zone = true});
    VEC_PUSH(checkpoint.entries,
             (struct checkpoint_entry){"u", "c", "example.com/fuse", .has_zone = false});
    return checkpoint;
}

/* Card 3 has a share too, if the pod asks for one. */
static struct books make_books(const char *held, bool has_share)
{
    struct books books = {0};
    VEC_PUSH(books.holdings, holding_new("other", "n", "other"));
    for (; *held; held++)
        holding_add(books.holdings.items[0], (struct share){"c", CARDS[*held - '0'], 1000,
                                                            WHOLE_CARD_CORES, .is_whole = true});
    if (has_share)
        holding_add(books.holdings.items[0], (struct share){"c", CARDS[3], .memory_mib = 100});
    return books;
}

static void play(const struct scene *scene, size_t row)
{
    SCOPED(catalog_free) struct catalog catalog = {0};
    AUTO(object_release) const struct object *pod = make_pod(&catalog, scene);
    SCOPED(shelf_free) struct shelf shelf = make_shelf(&catalog.symbols);
    SCOPED(checkpoint_free) struct checkpoint checkpoint = make_checkpoint(scene);
    SCOPED(books_free)
    struct books books = make_books(scene->held, strstr(scene->limits, "gpumem"));
    SCOPED(buffer_free) struct buffer granted = {0};
    AUTO(holding_free) struct holding *holding = NULL;
    struct grant_facts facts = {&books, &shelf, &checkpoint,
                                .kubelet = {scene->policy, .pins_cpus = true}};
    struct error err = {0};
    if (grant_make(&facts, &(struct applicant){(const struct pod *)pod, .uid = "u"}, &holding,
                   &err) == 0)
        FOR_EACH (share, holding->shares)
            buffer_puts(&granted, share->uuid);
    if (!text_equal(granted.bytes, scene->granted))
        fail_msg("row %zu got \"%s\": %s", row, buffer_text(&granted), err.message);
}

static void test_cards_follow_the_zone_of_the_slots(void **state)
{
    (void)state;
    static const struct scene scenes[] = {
        {ALIGN_NONE, GPUS(1) WHOLE_CPU, "0", "3", "", "0"},
        {ALIGN_SINGLE_ZONE, GPUS(1) WHOLE_CPU, "2", "3", "", "2"},
        {ALIGN_SINGLE_ZONE, GPUS(1) WHOLE_CPU, "0", "3", "", "3"},
        {ALIGN_SINGLE_ZONE, GPUS(1) WHOLE_CPU, "2", "2", "2", "3"},
        {ALIGN_SINGLE_ZONE, GPUS(1) WHOLE_CPU, "0", "3", "23", NULL},
        {ALIGN_SINGLE_ZONE, GPUS(1) WHOLE_CPU, "", "3", "3", "2"},
        {ALIGN_SINGLE_ZONE, GPUS(1) WHOLE_CPU, "", "3", "23", NULL},
        {ALIGN_SINGLE_ZONE, GPUS(1) HALF_A_CPU, "1", "3", "23", "1"},
        {ALIGN_SINGLE_ZONE, GPUS(1) FUSE, "1", "3", "23", "1"},
        {ALIGN_SINGLE_ZONE, GPUS(1) NIC, "1", "3", "23", NULL},
        {ALIGN_SINGLE_ZONE, GPUS(1), "0", "3", "", "3"},
        {ALIGN_SINGLE_ZONE, GPUS(1), "0", "3", "023", "1"},
        {ALIGN_SINGLE_ZONE, GPUS(3) WHOLE_CPU, "012", "000", "", NULL},
        {ALIGN_SINGLE_ZONE, GPUS(1) SHARE WHOLE_CPU, "0", "2", "2", "3"},
        {ALIGN_RESTRICTED, GPUS(3) WHOLE_CPU, "012", "000", "", "012"},
        {ALIGN_RESTRICTED, GPUS(3) WHOLE_CPU, "123", "012", "", "123"},
        {ALIGN_BEST_EFFORT, GPUS(1), "0", "3", "", "0"},
        {ALIGN_BEST_EFFORT, GPUS(1) WHOLE_CPU, "0", "3", "", "3"},
        {ALIGN_BEST_EFFORT, GPUS(1) WHOLE_CPU, "0", "3", "23", "0"},
    };
    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        play(&scenes[i], i);
}

static void test_a_forged_record_books_no_more_than_is_asked(void **state)
{
    (void)state;
    SCOPED(catalog_free) struct catalog catalog = {0};
    const struct scene scene = {ALIGN_NONE, GPUS(2), .recorded = "56789", .slots = "01"};
    AUTO(object_release) const struct object *object = make_pod(&catalog, &scene);
    const struct pod *pod = (const struct pod *)object;
    pod->shape->gpus.asks.items[0].is_init = true; /* whose record need not be whole */
    SCOPED(shelf_free) struct shelf shelf = make_shelf(&catalog.symbols);
    SCOPED(checkpoint_free) struct checkpoint checkpoint = make_checkpoint(&scene);
    struct books books = {0};
    struct grant_facts facts = {&books, &shelf, .checkpoint = &checkpoint};
    AUTO(holding_free) struct holding *holding = NULL;
    assert_int_equal(grant_make(&facts, &(struct applicant){pod, "u", .has_started = true},
                                &holding, &(struct error){0}),
                     0);
    assert_int_equal(holding->shares.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cards_follow_the_zone_of_the_slots),
        cmocka_unit_test(test_a_forged_record_books_no_more_than_is_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
