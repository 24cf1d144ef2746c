/* Whatever changes, control comes to rest; and when it has, no waiting pod would fit or could
 * evict, and no card that it gave out is overcommitted. No bind passes a quota. */
#include <stdio.h>

#include "base/timestamp.h"
#include "control/control.h"
#include "model/quota/quota.h"
#include "objects.h"
#include "unit.h"

enum {
    PODS = 20,
    USER_CYCLE = 6, /* pods whose numbers differ by this have the same user and group */
    MOST_TURNS = 2000
};

struct world {
    struct cluster *cluster;
    struct control *control;
    struct pod_recipe pods[PODS]; /* with no spec_seed while it does not exist */
    struct arena arena;
    int64_t now_ms;
    uint64_t herd_seed; /* unless it is 0, a user's pods all ask alike */
    int claim_version;
    bool has_deadlines, traces;
};

static size_t refusals_seen[REASON_NODE_COUNT];
static size_t binds_seen, evictions_seen, binds_under_quota_seen;

static void trace(const struct world *world, const char *verb, const char *what)
{
    if (world->traces)
        fprintf(stderr, "%lld %s %s\n", (long long)world->now_ms, verb, what);
}

static void put(struct world *world, char *text)
{
    trace(world, "put", text);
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
    trace(world, "remove", key);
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

/* Each pod has a ResourceClaim of its number. With no hold it is free. */
static void put_device_claim(struct world *world, int number, const struct hold *hold)
{
    const char *status = "";
    if (hold)
        status = arena_printf(
            &world->arena,
            "'reservedFor':[{'uid':'%s'}],'allocation':{'devices':{'results':[{'request':'r',"
            "'driver':'d','pool':'%s','device':'x'}]}}",
            hold->meta.uid, hold->devices.items->grants.items->device->slice->pool);
    put(world, xasprintf("{'apiVersion':'resource.k8s.io/v1','kind':'ResourceClaim','metadata':{"
                         "'name':'c%d','resourceVersion':'%d'},'spec':{'devices':{'requests':[{"
                         "'name':'r','exactly':{'deviceClassName':'k'}}]}},'status':{%s}}",
                         number, ++world->claim_version, status));
}

static void count_refusal(struct world *world, const struct diagnosis *diagnosis)
{
    if (diagnosis->objection.reason)
        trace(world, "  objection", text_or(diagnosis->objection.subject, ""));
    for (enum reason reason = 0; reason < REASON_NODE_COUNT; reason++) {
        refusals_seen[reason] += diagnosis->by_reason[0][reason];
        if (diagnosis->by_reason[0][reason])
            trace(world, "  reason", arena_printf(&world->arena, "%d", reason));
    }
}

static void trace_holds(struct world *world)
{
    MAP_FOR_EACH (const struct hold, hold, &world->cluster->objects[KIND_HOLD]) {
        symbol place = hold->allocation.count ? hold->allocation.items->uuid : hold->node_name;
        trace(world, "  holding",
              arena_printf(&world->arena, "%s on %s, purpose %d", hold->meta.key,
                           symbol_text(place), hold->purpose));
    }
}

static void take_turn(struct world *world)
{
    const struct actions *actions =
        control_step(world->control, (struct control_event){.type = EVENT_TURN}, world->now_ms);
    if (actions->count > 0)
        trace(world, "turn of", actions->items[0].pod->meta.key);
    if (world->traces)
        trace_holds(world);
    if (actions->count > 0 && actions->items[0].type == ACTION_BIND) {
        bind(world, actions->items[0]);
        return;
    }

    if (actions->count > 0 && actions->items[0].type == ACTION_RESERVE_CLAIM) {
        put_device_claim(world, number_in(actions->items[0].pod->meta.name),
                         actions->items[0].hold);
        return;
    }

    FOR_EACH (action, *actions)
        if (action->type == ACTION_REFUSE)
            count_refusal(world, &action->decision->diagnosis);
    int released = -1;
    FOR_EACH (action, *actions)
        if (action->type == ACTION_RELEASE_CLAIM)
            released = number_in(action->claim->meta.name);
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
    if (released >= 0)
        put_device_claim(world, released, NULL);
}

static void settle(struct world *world)
{
    for (int turns = 0; control_next_turn_ms(world->control) <= world->now_ms; turns++) {
        check(turns < MOST_TURNS, "control does not come to rest");
        take_turn(world);
    }
}

static void world_free(struct world *world)
{
    control_free(world->control);
    cluster_free(world->cluster);
    arena_free(&world->arena);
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

/* A volume for one pod at a time, and a device on each of two nodes. */
static void furnish(struct world *world)
{
    put(world, xstrdup("{'kind':'PersistentVolume','metadata':{'name':'v'},'spec':{}}"));
    put(world, xstrdup("{'kind':'PersistentVolumeClaim','metadata':{'name':'sole'},'spec':{"
                       "'volumeName':'v','accessModes':['ReadWriteOncePod']}}"));
    put(world, xstrdup("{'apiVersion':'resource.k8s.io/v1','kind':'DeviceClass',"
                       "'metadata':{'name':'k'},'spec':{}}"));
    for (int node = 0; node < 2; node++)
        put(world, xasprintf("{'apiVersion':'resource.k8s.io/v1','kind':'ResourceSlice','metadata':"
                             "{'name':'s%d'},'spec':{'driver':'d','nodeName':'n%d','pool':{'name':"
                             "'n%d'},'devices':[{'name':'x'}]}}",
                             node, node, node));
}

/* What it says is free owes nothing to the pods, so it is often behind them or ahead. */
static void change_zones(struct dice *dice, struct world *world)
{
    SCOPED(buffer_free) struct buffer zones = {0};
    for (int zone = 0; zone < 2; zone++)
        buffer_printf(&zones,
                      "%s{'name':'node-%d','type':'Node','resources':[{'name':'nvidia.com/gpu',"
                      "'allocatable':3,'available':%d}]}",
                      zone ? "," : "", zone, roll(dice, 4));
    put(world, xasprintf("{'apiVersion':'topology.node.k8s.io/v1alpha2','kind':"
                         "'NodeResourceTopology','metadata':{'name':'n%d'},'topologyPolicies':["
                         "'SingleNUMANodeContainerLevel'],'zones':[%s]}",
                         roll(dice, 2), zones.bytes));
}

static void create_pod(struct dice *dice, struct world *world, int number)
{
    struct pod_recipe *pod = &world->pods[number];
    uint64_t seed =
        world->herd_seed ? world->herd_seed * (uint64_t)(1 + number % USER_CYCLE) : dice->state;
    *pod = (struct pod_recipe){number, pod->incarnation + 1, .spec_seed = seed, .node = -1};
    pod->in_metadata = arena_printf(&world->arena, "'creationTimestamp':'%s',",
                                    timestamp_seconds(world->now_ms).text);
    int need = roll(&(struct dice){~seed}, 10);
    if (need < 2) {
        pod->in_container = "'ports':[{'containerPort':80,'hostPort':80}],";
    } else if (need == 2) {
        pod->in_spec = "'volumes':[{'name':'v','persistentVolumeClaim':{'claimName':'sole'}}],";
    } else if (need == 3) {
        pod->in_spec = "'volumes':[{'name':'v','gcePersistentDisk':{'pdName':'disk'}}],";
    } else if (need == 4) {
        pod->in_spec = arena_printf(
            &world->arena, "'resourceClaims':[{'name':'a','resourceClaimName':'c%d'}],", number);
        put_device_claim(world, number, NULL);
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
    } else if (one_in(dice, 20)) {
        change_zones(dice, world);
    } else if (pod->spec_seed && (pod->terminating || one_in(dice, 3))) {
        pod->spec_seed = 0;
        remove_object(world, KIND_POD, number);
        if (text_mentions(text_or(pod->in_spec, ""), "resourceClaims"))
            put_device_claim(world, number, NULL);
    } else {
        if (!pod->spec_seed)
            create_pod(dice, world, number);
        pod->label = label;
        pod->has_deadline |= world->has_deadlines && one_in(dice, 4);
        pod->finished |= one_in(dice, 10);
        put(world, random_pod_text(pod));
    }
}

static void check_nothing_fits(const struct world *world, struct control_settings settings)
{
    AUTO(engine_free) struct engine *engine = engine_new(world->cluster, settings.engine);
    engine_set_time(engine, world->now_ms);
    struct preemption_terms terms = {world->now_ms, &(struct map){0}};
    MAP_FOR_EACH (const struct pod, pod, &world->cluster->objects[KIND_POD]) {
        const struct hold *hold = cluster_get(world->cluster, KIND_HOLD, pod->meta.key);
        if (!pod_is_pending(pod))
            continue;
        bool may_evict =
            settings.preemption == PREEMPT_ON && !(hold && hold->purpose == HOLD_NOMINATED);
        const struct decision *decision = engine_decide(engine, pod, may_evict ? &terms : NULL);
        check(!decision->placement.host, "%s fits, but was not woken", pod->meta.key);
        check(decision->preemption.evictions == 0, "%s could evict, but was not woken",
              pod->meta.key);
    }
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
    settings.reserves = one_in(dice, 2);
    settings.reserve_after_ms = 5000;
    settings.engine.is_terse = one_in(dice, 2); /* so no retelling makes up for a lost waking */
    struct world world = {
        .cluster = cluster_new(), .now_ms = 1000, .traces = getenv("BERTH_TRACE")};
    world.herd_seed = one_in(dice, 2) ? dice->state : 0;
    world.has_deadlines = !settings.reserves; /* no pod here starts, so none would be due to end */
    world.control = control_new(world.cluster, settings);
    furnish(&world);

    for (int step = 0; step < 100; step++) {
        for (int changes = 1 + roll(dice, 3); changes > 0; changes--)
            (one_in(dice, 8) ? change_quotas : change_something)(dice, &world);
        world.now_ms += roll(dice, 3000);
        settle(&world);
        if (control_count(world.control).backing_off == 0)
            check_nothing_fits(&world, settings);
    }
    world_free(&world);
}

static void test_every_pod_that_fits_is_bound(void **state)
{
    (void)state;
    run_seeds(200, run_world);
    assert_true(binds_seen > 0 && evictions_seen > 0 && binds_under_quota_seen > 0);
    const enum reason reasons[] = {REASON_PORTS,           REASON_DISK_CONFLICT,
                                   REASON_CLAIM_IN_USE,    REASON_SPREAD,
                                   REASON_POD_AFFINITY,    REASON_EXISTING_ANTI_AFFINITY,
                                   REASON_ALIGN_CONTAINER, REASON_ZONES_LAG,
                                   REASON_NO_DEVICES,      REASON_QUOTA};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        check(refusals_seen[reasons[i]] > 0, "no pod was refused for reason %d", reasons[i]);
}

static struct world reserving_world(void)
{
    struct world world = {.cluster = cluster_new(), .now_ms = 1000};
    world.control = control_new(
        world.cluster, (struct control_settings){.engine = {.live = true, .is_terse = true},
                                                 .takes_any_scheduler = true,
                                                 .max_binds_in_flight = 1,
                                                 .preemption = PREEMPT_ON,
                                                 .reserves = true,
                                                 .reserve_after_ms = 5000});
    return world;
}

static void put_member(struct world *world, int number, int cpus, const char *in_spec)
{
    put(world, xasprintf("{'kind':'Pod','metadata':{'name':'p%d','uid':'u%d','labels':{'app':'a'},"
                         "'creationTimestamp':'1970-01-01T00:00:01Z'},'spec':{%s'containers':[{"
                         "'name':'main','resources':{'limits':{'cpu':%d}}}]}}",
                         number, number, in_spec, cpus));
}

static void put_host(struct world *world, int number, int cpus)
{
    put(world, xasprintf("{'kind':'Node','metadata':{'name':'n%d','labels':{'host':'n%d'}},"
                         "'status':{'allocatable':{'cpu':%d,'pods':9}}}",
                         number, number, cpus));
}

static void test_peers_keep_their_timer_when_their_scout_is_deleted(void **state)
{
    (void)state;
    SCOPED(world_free) struct world world = reserving_world();
    put_host(&world, 0, 4);
    put_member(&world, 0, 1, "'nodeName':'n0',");
    put_member(&world, 1, 4, "");
    put_member(&world, 2, 4, "");
    settle(&world);
    put_host(&world, 1, 1);
    settle(&world);
    remove_object(&world, KIND_POD, 1);
    settle(&world);

    world.now_ms += 5000;
    settle(&world);
    assert_non_null(cluster_get(world.cluster, KIND_HOLD, "default/p2"));
}

static void test_a_reservation_does_not_even_out_a_spread(void **state)
{
    (void)state;
    SCOPED(world_free) struct world world = reserving_world();
    world.now_ms += 5000;
    put_host(&world, 0, 2);
    put_host(&world, 1, 4);
    put_member(&world, 0, 1, "'nodeName':'n0',");
    put(&world, pod_text("other", "other", "'cpu':4", "'nodeName':'n1'"));
    put_member(&world, 1, 4, "");
    settle(&world);
    assert_non_null(cluster_get(world.cluster, KIND_HOLD, "default/p1"));

    put_member(&world, 2, 1,
               "'topologySpreadConstraints':[{'maxSkew':1,'whenUnsatisfiable':'DoNotSchedule',"
               "'topologyKey':'host','labelSelector':{'matchLabels':{'app':'a'}}}],");
    const struct actions *actions =
        control_step(world.control, (struct control_event){.type = EVENT_TURN}, world.now_ms);
    assert_int_equal(actions->count, 1);
    assert_int_equal(actions->items[0].type, ACTION_REFUSE);
    assert_int_equal(actions->items[0].decision->diagnosis.by_reason[0][REASON_SPREAD], 1);
}

static void test_nominees_do_not_chase_each_other_from_card_to_card(void **state)
{
    (void)state;
    SCOPED(world_free) struct world world = reserving_world();
    put(&world, node_text("n0", 2));
    put(&world, xstrdup("{'kind':'Pod','metadata':{'name':'p0','deletionTimestamp':"
                        "'2030-01-01T00:00:00Z'},'spec':{'nodeName':'n0','containers':[{"
                        "'name':'main','resources':{'limits':{'cpu':8}}}]}}"));
    for (int i = 1; i <= 2; i++)
        put(&world, xasprintf("{'kind':'Pod','metadata':{'name':'p%d','annotations':{"
                              "'hami.io/gpu-scheduler-policy':'%s'}},'spec':{'priority':1,"
                              "'containers':[{'name':'main','resources':{'limits':{'cpu':1,"
                              "'nvidia.com/gpu':1,'nvidia.com/gpumem':300}}}]}}",
                              i, i == 1 ? "spread" : "binpack"));
    settle(&world);
    put_host(&world, 1, 0);
    settle(&world);
    assert_int_equal(world.cluster->promised.count, 2);
}

static void test_a_pod_that_is_refused_once_its_claim_is_reserved_backs_off(void **state)
{
    (void)state;
    SCOPED(world_free) struct world world = reserving_world();
    furnish(&world);
    put_host(&world, 0, 1);
    put_device_claim(&world, 0, NULL);
    put_member(&world, 0, 1, "'resourceClaims':[{'name':'a','resourceClaimName':'c0'}],");
    take_turn(&world);
    put_host(&world, 0, 0);
    settle(&world);
    assert_int_equal(control_count(world.control).backing_off, 1);
}

static void
test_a_reservation_that_is_renewed_under_other_labels_wakes_whom_it_repelled(void **state)
{
    (void)state;
    SCOPED(world_free) struct world world = reserving_world();
    world.now_ms += 5000;
    put_host(&world, 0, 4);
    put(&world, pod_text("other", "other", "'cpu':1", "'nodeName':'n0'"));
    put_member(&world, 1, 4, "");
    settle(&world);
    put_member(&world, 2, 0,
               "'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[{"
               "'topologyKey':'host','labelSelector':{'matchLabels':{'app':'a'}}}]}},");
    settle(&world);
    assert_int_equal(control_count(world.control).blocked, 2);

    world.now_ms += 10000;
    put(&world, xstrdup("{'kind':'Pod','metadata':{'name':'p1','uid':'u1','creationTimestamp':"
                        "'1970-01-01T00:00:01Z'},'spec':{'containers':[{'name':'main',"
                        "'resources':{'limits':{'cpu':4}}}]}}"));
    control_step(world.control, (struct control_event){.type = EVENT_TURN}, world.now_ms);
    const struct actions *actions =
        control_step(world.control, (struct control_event){.type = EVENT_TURN}, world.now_ms);
    assert_true(actions->count == 1 && actions->items[0].type == ACTION_BIND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_peers_keep_their_timer_when_their_scout_is_deleted),
        cmocka_unit_test(test_a_reservation_does_not_even_out_a_spread),
        cmocka_unit_test(test_nominees_do_not_chase_each_other_from_card_to_card),
        cmocka_unit_test(test_a_pod_that_is_refused_once_its_claim_is_reserved_backs_off),
        cmocka_unit_test(
            test_a_reservation_that_is_renewed_under_other_labels_wakes_whom_it_repelled),
        cmocka_unit_test(test_every_pod_that_fits_is_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
