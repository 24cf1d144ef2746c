/* What kube/reflector.c tells control, and when. Each kind's news comes in order. With no fault it
 * comes within the second, though any number of turns later. */
#include "world.h"

#define FOR_EACH_SHELF(shelf, world)                                                               \
    for (struct shelf *shelf = (world)->store.shelves;                                             \
         shelf < (world)->store.shelves + SHELF_COUNT; shelf++)

static void stall(struct world *world, struct shelf *shelf, int most_seconds)
{
    shelf->stalled_until_ms = world->now_ms + roll_ms(world, most_seconds);
    world_trouble(world, shelf->stalled_until_ms);
    world_trace(world, "%s stall until %lld", KINDS[shelf->kind].resource,
                (long long)shelf->stalled_until_ms / SECOND_MS);
}

/* A list is of one instant. It skips any number of versions, and mentions no deletion. */
static void list(struct world *world, struct shelf *shelf)
{
    bool is_cut = fault_strikes(world, FAULT_LIST_CUT);
    if (is_cut || fault_strikes(world, FAULT_LIST_SLOW))
        stall(world, shelf, 10);
    shelf->will_list = is_cut;
    shelf->messages.count = 0;
    VEC_PUSH(shelf->messages, (struct message){.type = EVENT_LIST_BEGIN});

    const struct entry *second_page =
        shelf->entries.count ? shelf->entries.items[roll(world->dice, (int)shelf->entries.count)]
                             : NULL;
    int64_t due_ms = 0;
    FOR_EACH (entry, shelf->entries) {
        due_ms = *entry == second_page ? shelf->stalled_until_ms : due_ms;
        if ((*entry)->stored->text)
            VEC_PUSH(shelf->messages,
                     (struct message){EVENT_PUT, due_ms, .revision = (*entry)->stored});
    }
    VEC_PUSH(shelf->messages, (struct message){EVENT_LIST_END, .due_ms = shelf->stalled_until_ms});
}

static void forget(struct entry *entry)
{
    if (entry->object)
        object_release(MOVE(entry->object));
    entry->shown = NULL;
}

void watches_open(struct world *world)
{
    FOR_EACH_SHELF (shelf, world) {
        leader_step(world, (struct control_event){EVENT_KIND_STATE, .kind = shelf->kind,
                                                  .state = STATE_LOADING});
        shelf->stalled_until_ms = 0;
        list(world, shelf);
    }
}

void watches_close(struct world *world)
{
    FOR_EACH_SHELF (shelf, world)
        FOR_EACH (entry, shelf->entries)
            forget(*entry);
}

void watches_disturb(struct world *world)
{
    int number = one_in(world->dice, 2) ? roll(world->dice, SHELF_COUNT) : one_in(world->dice, 3);
    struct shelf *shelf = &world->store.shelves[number];
    if (shelf->stalled_until_ms >= world->now_ms)
        return;

    if (fault_strikes(world, FAULT_WATCH_DELAYED)) {
        stall(world, shelf, one_in(world->dice, 3) ? 85 : 10);
    } else if (fault_strikes(world, FAULT_WATCH_EXPIRED)) {
        stall(world, shelf, 30);
        shelf->will_list = true;
    } else if (fault_strikes(world, FAULT_WATCH_CUT)) {
        stall(world, shelf, 20);
        VEC_PUSH(shelf->messages, (struct message){EVENT_KIND_STATE, .state = STATE_FAILING});
        VEC_PUSH(shelf->messages,
                 (struct message){EVENT_KIND_STATE, shelf->stalled_until_ms, .state = STATE_READY});
    }
}

void watches_tend(struct world *world)
{
    FOR_EACH_SHELF (shelf, world)
        if (shelf->will_list && world->now_ms >= shelf->stalled_until_ms)
            list(world, shelf);
}

static void move_limits(struct world *world)
{
    world->have_limits_moved = true;
    MAP_FOR_EACH (const struct hold, hold, &world->cluster->objects[KIND_HOLD]) {
        struct member *member = member_named(world, hold->meta.name);
        member->is_admitted |= hold->purpose == HOLD_BINDING && member->task->style &&
                               member->uid == pod_uid(hold->pod);
    }
}

static void note_sighting(struct world *world, enum kind kind, const struct revision *revision)
{
    if (kind == KIND_OWN_QUEUES && revision->entry->shown && revision != revision->entry->shown)
        move_limits(world);
    if (kind != KIND_POD || !revision->member.is_unseen)
        return;

    struct member *member = member_named(world, strchr(revision->entry->key, '/') + 1);
    member->is_unseen &= member->uid != revision->member.uid;
    if (!member->task->is_rivals)
        move_limits(world);
}

/* Keeps its own record of what the leader has been shown, for the audits. */
static void show(struct world *world, enum kind kind, const struct revision *revision)
{
    struct entry *entry = revision->entry;
    world_trace(world, "show v%lld of %s", (long long)revision->version, entry->key);
    note_sighting(world, kind, revision);
    forget(entry);
    if (!revision->text)
        return;
    entry->shown = revision;
    entry->object = parse_object(world->cluster, revision->text);
    entry->is_listed = true;
    check(!entry->object->fault.text, "%s in %s", entry->object->fault.text, revision->text);
}

static void deliver(struct world *world, struct shelf *shelf)
{
    struct message message = shelf->messages.items[0];
    VEC_REMOVE(shelf->messages, 0);
    struct control_event event = {message.type, .kind = shelf->kind, .state = message.state};
    if (message.revision) {
        show(world, shelf->kind, message.revision);
        event.key = message.revision->entry->key;
        event.object = message.revision->entry->object;
    } else {
        world_trace(world, "%s: %s", KINDS[shelf->kind].resource,
                    message.type == EVENT_LIST_BEGIN ? "a list begins"
                    : message.type == EVENT_LIST_END ? "the list ends"
                    : message.state == STATE_READY   ? "resumed"
                                                     : "cut");
        FOR_EACH (entry, shelf->entries) {
            (*entry)->is_listed &= message.type != EVENT_LIST_BEGIN;
            if (message.type == EVENT_LIST_END && !(*entry)->is_listed)
                forget(*entry);
        }
    }
    leader_step(world, event);
}

static int64_t next_version(const struct shelf *shelf)
{
    const struct revision *revision = shelf->messages.items[0].revision;
    return revision ? revision->version : 0;
}

bool watches_deliver(struct world *world)
{
    struct shelf *oldest = NULL, *due[SHELF_COUNT];
    int count = 0;
    FOR_EACH_SHELF (shelf, world) {
        if (shelf->messages.count == 0 || shelf->messages.items[0].due_ms > world->now_ms)
            continue;
        due[count++] = shelf;
        oldest = oldest && next_version(oldest) <= next_version(shelf) ? oldest : shelf;
    }
    if (!oldest)
        return false;

    struct shelf *any = due[roll(world->dice, count)];
    bool overtakes = any != oldest && fault_strikes(world, FAULT_WATCHES_REORDERED);
    if (overtakes)
        world_trouble(world, world->now_ms);
    deliver(world, overtakes ? any : oldest);
    return true;
}
