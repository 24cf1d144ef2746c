#include "control/replay/replay.h"

#include "base/heap.h"
#include "control/replay/screen.h"

/* A pod's time of 0 is unset, so the clock starts well after that. */
#define EARLIEST_START_MS INT64_C(1000000000000)
/* Timers that have started nothing on an idle cluster for so long never will. */
#define PATIENCE_MS (INT64_C(30) * 24 * 3600 * 1000)

struct member {
    struct run *run;
    const struct object *pod; /* as it was submitted */
};

/* A job that is in the cluster, waiting or running. */
struct run {
    struct fate *fate;
    struct submission submission;
    const struct object *group; /* or NULL */
    size_t count, bound;
    int64_t end_ms;
    struct heap_link ending;
    struct member members[];
};

struct player {
    struct arena *arena;
    struct replay replay;
    struct replay_options options;
    struct control *control;
    struct workshop workshop;
    int64_t now_ms, progress_ms; /* the second is when a job last came, started or ended */

    size_t arrived, submitted; /* of the fates */
    size_t submissions;
    size_t waiting, in_line; /* jobs that have arrived, and those of them that were submitted */
    int64_t held_milli;
    struct map members; /* by the pod's key */
    struct heap endings;
};

static struct run *run_of(const struct heap_link *link)
{
    return link ? HEAP_MEMBER(link, struct run, ending) : NULL;
}

static bool ends_sooner(const struct heap_link *left, const struct heap_link *right)
{
    const struct run *a = run_of(left), *b = run_of(right);
    return a->end_ms != b->end_ms ? a->end_ms < b->end_ms : a->fate < b->fate;
}

static int64_t elapsed_ms(const struct player *player)
{
    return player->now_ms - player->options.now_ms;
}

static void put(struct player *player, const struct object *object)
{
    control_step(player->control, (struct control_event){EVENT_PUT, .object = object},
                 player->now_ms);
}

/* Uses up a reference. */
static void take_out(struct player *player, const struct object *object)
{
    control_step(player->control,
                 (struct control_event){EVENT_REMOVE, .kind = object->kind, .key = object->key},
                 player->now_ms);
    object_release(object);
}

static void submit(struct player *player, struct fate *fate, int64_t created_ms)
{
    size_t count = workload_count_pods(&player->workshop, fate->job);
    struct run *run = xcalloc(1, sizeof(*run) + count * sizeof(*run->members));
    run->fate = fate;
    run->count = count;
    run->submission = (struct submission){fate->job, created_ms, ++player->submissions};
    if (count > 1)
        put(player, run->group = workload_group(&player->workshop, fate->job));
    for (size_t i = 0; i < count; i++) {
        const struct object *pod = workload_pod(&player->workshop, &run->submission, i, NULL, 0);
        run->members[i] = (struct member){run, pod};
        map_put(&player->members, pod->key, &run->members[i]);
        put(player, pod);
    }
    player->in_line++;
    player->progress_ms = player->now_ms;
}

static void start(struct player *player, struct run *run)
{
    run->fate->start_ms = elapsed_ms(player);
    run->fate->waited_ms += player->now_ms - run->submission.created_ms;
    run->end_ms = player->now_ms + workload_run_ms(run->fate->job);
    heap_put(&player->endings, &run->ending);
    player->held_milli += workload_held_milli(run->fate->job);
    player->waiting--;
    player->in_line--;
}

static void withdraw(struct player *player, struct run *run)
{
    if (run->bound == run->count) {
        player->held_milli -= workload_held_milli(run->fate->job);
        run->fate->end_ms = elapsed_ms(player);
    } else {
        player->waiting--;
        player->in_line--;
    }
    heap_remove(&player->endings, &run->ending);
    for (size_t i = 0; i < run->count; i++) {
        map_remove(&player->members, run->members[i].pod->key);
        take_out(player, run->members[i].pod);
    }
    if (run->group)
        take_out(player, run->group);
    free(run);
    player->progress_ms = player->now_ms;
}

static void land(struct player *player, const struct hold *hold)
{
    struct member *member = map_get(&player->members, hold->meta.key);
    struct run *run = member->run;
    AUTO(object_release)
    const struct object *bound = workload_pod(
        &player->workshop, &run->submission, (size_t)(member - run->members), hold, player->now_ms);
    put(player, bound);
    if (++run->bound == run->count)
        start(player, run);
}

/* One of the pods that the cluster had. It does not come back. */
static void evict_kept(struct player *player, const struct pod *victim)
{
    const struct cluster *cluster = player->workshop.cluster;
    const struct host *host = cluster_node(cluster, victim->node_name->text);
    struct footprint footprint = footprint_of(victim, host, victim->allocation);
    SCOPED(holdings_free) struct holdings held = {0};
    holdings_add(&held, &footprint, 1);
    struct cap cards = cap_of_fixed(RESOURCE_GPU + player->options.vendor);

    player->held_milli -= wide_clamp(holdings_milli(&held, &cards));
    player->replay.pods_evicted++;
    take_out(player, object_retain(&victim->meta));
}

/* The job starts over with new pods, at the back of its line. */
static void evict(struct player *player, const struct pod *victim)
{
    if (cluster_get(player->workshop.cluster, KIND_POD, victim->meta.key) != victim)
        return; /* it went with its gang */
    struct member *member = map_get(&player->members, victim->meta.key);
    if (!member) {
        evict_kept(player, victim);
        return;
    }

    struct fate *fate = member->run->fate;
    fate->evictions++;
    fate->lost_ms += elapsed_ms(player) - fate->start_ms;
    withdraw(player, member->run);
    player->waiting++;
    submit(player, fate, player->now_ms);
}

static void carry_out(struct player *player, const struct action *action)
{
    AUTO(object_release) const struct object *hold = action->hold ? &action->hold->meta : NULL;
    AUTO(object_release)
    const struct object *victim = action->victim ? &action->victim->meta : NULL;
    control_step(player->control,
                 (struct control_event){EVENT_ANSWER, .action = action, .outcome = OUTCOME_DONE},
                 player->now_ms);
    if (action->victim)
        evict(player, action->victim);
    else if (action->hold)
        land(player, action->hold);
}

static void take_turn(struct player *player)
{
    const struct actions *actions =
        control_step(player->control, (struct control_event){.type = EVENT_TURN}, player->now_ms);
    AUTO_VEC struct actions writes = {0};
    FOR_EACH (action, *actions) {
        if (action->type != ACTION_BIND && action->type != ACTION_EVICT)
            continue;
        VEC_PUSH(writes, *action);
        if (action->hold)
            object_retain(&action->hold->meta);
        if (action->victim)
            object_retain(&action->victim->meta);
    }
    FOR_EACH (action, writes)
        carry_out(player, action);
}

static void admit_arrivals(struct player *player)
{
    struct fate *fates = player->replay.fates.items;
    while (player->arrived < player->replay.fates.count &&
           fates[player->arrived].job->arrival_ms <= elapsed_ms(player))
        player->waiting += !fates[player->arrived++].obstacle;

    while (player->submitted < player->arrived && !(player->options.is_fifo && player->in_line)) {
        struct fate *fate = &fates[player->submitted++];
        if (!fate->obstacle)
            submit(player, fate, player->options.now_ms + fate->job->arrival_ms);
    }
}

/* All that ends or arrives in it is known before anything is decided. */
static void play_instant(struct player *player)
{
    for (struct run *run;
         (run = run_of(heap_first(&player->endings))) && run->end_ms <= player->now_ms;)
        withdraw(player, run);
    admit_arrivals(player);
    while (control_next_turn_ms(player->control) <= player->now_ms) {
        take_turn(player);
        admit_arrivals(player);
    }
}

/* INT64_MAX if nothing more will happen. */
static int64_t next_instant_ms(const struct player *player)
{
    const struct run *run = run_of(heap_first(&player->endings));
    int64_t timer_ms = control_next_turn_ms(player->control);
    if (!run && timer_ms - player->progress_ms > PATIENCE_MS && player->in_line > 0)
        return INT64_MAX;

    int64_t next_ms = run ? run->end_ms : INT64_MAX;
    if (player->arrived < player->replay.fates.count)
        next_ms = LESSER(next_ms, player->options.now_ms +
                                      player->replay.fates.items[player->arrived].job->arrival_ms);
    return player->in_line > 0 ? LESSER(next_ms, timer_ms) : next_ms;
}

static void extend(struct period *period, int64_t length_ms, int64_t held_milli)
{
    period->length_ms += length_ms;
    period->held += (wide)length_ms * held_milli;
}

static void advance(struct player *player, int64_t to_ms)
{
    struct replay *replay = &player->replay;
    int64_t length_ms = to_ms - player->now_ms;
    extend(&replay->whole, length_ms, player->held_milli);
    if (player->arrived < replay->fates.count)
        extend(&replay->arrivals, length_ms, player->held_milli);
    if (player->waiting > 0)
        extend(&replay->waiting, length_ms, player->held_milli);
    player->now_ms = to_ms;
}

/* For jobs that passed the screen, and yet wait on a cluster where none runs. */
static void give_up(struct player *player)
{
    AUTO_VEC VEC(struct fate *) stuck = {0};
    for (struct member *member; (member = map_next(&player->members, &(size_t){0}));) {
        VEC_PUSH(stuck, member->run->fate);
        withdraw(player, member->run);
    }
    FOR_EACH (fate, stuck)
        (*fate)->obstacle =
            text_or(screen_job(player->arena, &player->workshop, &player->options, (*fate)->job),
                    "It would fit, but the scheduler did not start it.");
}

static void play(struct player *player)
{
    for (;;) {
        play_instant(player);
        int64_t next_ms = next_instant_ms(player);
        if (next_ms < INT64_MAX)
            advance(player, next_ms);
        else if (player->in_line > 0)
            give_up(player);
        else
            return;
    }
}

struct replay replay_run(struct arena *arena, struct cluster *cluster, const struct trace *trace,
                         struct replay_options options)
{
    options.now_ms = GREATER(options.now_ms, EARLIEST_START_MS);
    options.control.max_binds_in_flight = 1;
    options.control.engine.foresight_ms = 0;
    struct player player = {arena, .options = options, .now_ms = options.now_ms,
                            .endings.comes_before = ends_sooner};
    SPAN_ALLOC(arena, player.replay.fates, trace->jobs.count);
    for (size_t i = 0; i < trace->jobs.count; i++)
        player.replay.fates.items[i].job = &trace->jobs.items[i];

    struct texts schedulers = options.control.engine.scheduler_names;
    cluster_set_state(cluster, KIND_PLUGINS_GROUP, STATE_READY);
    screen_pods(cluster, &options, &player.replay);
    player.held_milli = player.replay.kept_milli;
    options.control.engine.is_terse = !options.takes_every_turn;
    player.control = control_new(cluster, options.control);
    player.workshop = workshop_open(cluster, options.vendor, schedulers.items[0]);
    screen_jobs(arena, &player.workshop, &player.options, &player.replay);
    play(&player);

    control_free(player.control);
    workshop_close(&player.workshop);
    map_free(&player.members);
    VEC_FREE(player.endings.links);
    return player.replay;
}
