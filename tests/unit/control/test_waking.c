/* Whatever changes, control comes to rest; and when it has, no waiting pod would fit and no card
 * that it gave out is overcommitted. No bind passes a quota. */
#include "control/control.h"
#include "model/quota/quota.h"
#include "objects.h"
#include "unit.h"

enum {
    PODS = 16,
    MOST_TURNS = 2000
};

struct world {
    struct cluster *cluster;
    struct control *control;
    struct pod_recipe pods[PODS]; /* with no spec_seed while it does not exist */
    struct arena arena;
    int64_t now_ms;
};

static size_t binds_seen, evictions_seen, binds_under_quota_seen;

static void put(struct world *world, char *text)
{
    AUTO(object_release) const struct object *object = parse_object(world->cluster, text);
    control_step(world->control, (struct control_event){EVENT_PUT, .object = object},
                 world->now_ms);
    free(text);
}

static void remove_object(struct world *world, enum kind kind, int number)
{
    AUTO_FREE char *key = xasprintf("%s%d",
                                    kind == KIND_POD     ? "default/p"
                                    : kind == KIND_QUOTA ? "default/q"
                                                         : "n",
                                    number);
    control_step(world->control, (struct control_event){EVENT_REMOVE, .kind = kind, .key = key},
                 world->now_ms);
}

static int number_in(const char *name)
{
    return (int)strtol(name + 1, NULL, 10);
}

static void check_room(const struct host *host, const struct hold *hold)
{
    FOR_EACH (grant, hold->allocation) {
        const struct card *card = inventory_find(&host->node->inventory, grant->uuid);
        int64_t memory_mib = 0, cores = 0;
        FOR_EACH (resident, host->residents) {
            struct allocation held = resident_allocation(resident);
            bool is_there = !resident->hold || resident->hold->purpose == HOLD_BINDING;
            FOR_EACH (other, held) {
                memory_mib += is_there && other->uuid == grant->uuid ? other->memory_mib : 0;
                cores += is_there && other->uuid == grant->uuid ? other->cores : 0;
            }
        }
        check(card && card->healthy && memory_mib <= card->memory_mib && cores <= card->cores,
              "card %s cannot serve %s", grant->uuid->text, hold->meta.key);
    }
}

static int64_t granted(struct allocation allocation, enum gpu_measure measure)
{
    int64_t sum = 0;
    FOR_EACH (grant, allocation)
        sum += measure == MEASURE_MEMORY ? grant->memory_mib : grant->cores;
    return sum;
}

/* Adds up the records, apart from the engine. Memory on a card that has gone is left out. */
static int64_t recorded_under(const struct cluster *cluster, const struct quota *quota,
                              enum gpu_measure measure)
{
    int64_t sum = 0;
    MAP_FOR_EACH (const struct pod, pod, &cluster->objects[KIND_POD]) {
        if (!pod_is_resident(pod) || !quota_covers(quota, pod))
            continue;
        const struct host *host = cluster_node(cluster, pod->node_name->text);
        FOR_EACH (grant, pod->allocation) {
            const struct card *card =
                host ? inventory_find(&host->node->inventory, grant->uuid) : NULL;
            if (measure == MEASURE_CORES)
                sum += grant->cores;
            else if (card)
                sum += grant->memory_mib;
        }
    }
    return sum;
}

static void check_quotas(const struct cluster *cluster, const struct hold *hold)
{
    MAP_FOR_EACH (const struct quota, quota, &cluster->objects[KIND_QUOTA]) {
        for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++) {
            int64_t asked = granted(hold->allocation, measure);
            if (asked == 0 || !quota->keys[VENDOR_NVIDIA][measure] ||
                !quota_covers(quota, hold->pod))
                continue;
            check(asked + recorded_under(cluster, quota, measure) <=
                      quota->hard.of[VENDOR_NVIDIA][measure],
                  "%s passes %s", hold->meta.key, quota->meta.key);
            binds_under_quota_seen++;
        }
    }
}

static void bind(struct world *world, struct action action)
{
    const struct hold *hold = action.hold;
    check_room(cluster_node(world->cluster, hold->node_name->text), hold);
    check_quotas(world->cluster, hold);

    SCOPED(buffer_free) struct buffer record = {0};
    allocation_write(&(struct json_writer){.out = &record}, NULL, hold->allocation);
    for (char *quote; (quote = strchr(record.bytes, '"'));)
        *quote = '`';

    struct pod_recipe *pod = &world->pods[number_in(hold->meta.name)];
    pod->node = number_in(hold->node_name->text);
    pod->record = arena_strdup(&world->arena, record.bytes);
    control_step(world->control, (struct control_event){EVENT_ANSWER, .action = &action},
                 world->now_ms);
    put(world, random_pod_text(pod));
    binds_seen++;
}

static void take_turn(struct world *world)
{
    const struct actions *actions =
        control_step(world->control, (struct control_event){.type = EVENT_TURN}, world->now_ms);
    if (actions->count > 0 && actions->items[0].type == ACTION_BIND) {
        bind(world, actions->items[0]);
        return;
    }

    AUTO_VEC VEC(int) victims = {0};
    FOR_EACH (action, *actions)
        if (action->type == ACTION_EVICT)
            VEC_PUSH(victims, number_in(action->victim->meta.name));
    FOR_EACH (number, victims) {
        check(!world->pods[*number].terminating, "p%d was evicted twice", *number);
        world->pods[*number].terminating = true;
        put(world, random_pod_text(&world->pods[*number]));
        evictions_seen++;
    }
}

static void change_quotas(struct dice *dice, struct world *world)
{
    int number = roll(dice, WORLD_QUOTAS);
    if (one_in(dice, 4)) {
        enum kind_state state = one_in(dice, 4) ? STATE_FORBIDDEN : STATE_READY;
        control_step(world->control,
                     (struct control_event){EVENT_KIND_STATE, .kind = KIND_QUOTA, .state = state},
                     world->now_ms);
    } else if (one_in(dice, 2)) {
        remove_object(world, KIND_QUOTA, number);
    } else {
        put(world, random_quota_text(dice, number, 1));
    }
}

static void change_something(struct dice *dice, struct world *world)
{
    int node = roll(dice, WORLD_NODES), number = roll(dice, PODS), label = roll(dice, 3);
    struct pod_recipe *pod = &world->pods[number];
    if (one_in(dice, 20)) {
        remove_object(world, KIND_NODE, node);
    } else if (one_in(dice, 5)) {
        put(world, random_node_text(dice, node, 1));
    } else if (pod->spec_seed && (pod->terminating || one_in(dice, 3))) {
        pod->spec_seed = 0;
        remove_object(world, KIND_POD, number);
    } else {
        if (!pod->spec_seed)
            *pod = (struct pod_recipe){number, pod->incarnation + 1, .spec_seed = dice->state,
                                       .node = -1};
        pod->label = label;
        pod->has_deadline |= one_in(dice, 4);
        pod->finished |= one_in(dice, 10);
        put(world, random_pod_text(pod));
    }
}

static void check_nothing_fits(const struct world *world, struct engine_settings settings)
{
    AUTO(engine_free) struct engine *engine = engine_new(world->cluster, settings);
    MAP_FOR_EACH (const struct pod, pod, &world->cluster->objects[KIND_POD])
        check(!pod_is_pending(pod) || !engine_decide(engine, pod, NULL)->placement.host,
              "%s fits, but was not woken", pod->meta.key);
}

static void run_world(struct dice *dice)
{
    struct control_settings settings = {
        .engine.live = true,
        .takes_any_scheduler = true,
        .preemption = one_in(dice, 2) ? PREEMPT_ON : PREEMPT_OFF,
        .max_binds_in_flight = 1,
        .long_line = (size_t)roll(dice, 4),
    };
    struct world world = {.cluster = cluster_new(), .now_ms = 1};
    world.control = control_new(world.cluster, settings);

    for (int step = 0; step < 100; step++) {
        for (int changes = 1 + roll(dice, 3); changes > 0; changes--)
            (one_in(dice, 8) ? change_quotas : change_something)(dice, &world);
        world.now_ms += roll(dice, 2000);
        for (int turns = 0; control_next_turn_ms(world.control) <= world.now_ms; turns++) {
            check(turns < MOST_TURNS, "control does not come to rest");
            take_turn(&world);
        }
        check_nothing_fits(&world, settings.engine);
    }
    control_free(world.control);
    cluster_free(world.cluster);
    arena_free(&world.arena);
}

static void test_every_pod_that_fits_is_bound(void **state)
{
    (void)state;
    run_seeds(200, run_world);
    assert_true(binds_seen > 0 && evictions_seen > 0 && binds_under_quota_seen > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_pod_that_fits_is_bound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
