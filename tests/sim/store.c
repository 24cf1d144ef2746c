#include "world.h"

/* The busiest first. */
static const enum kind KEPT_KINDS[SHELF_COUNT] = {
    KIND_POD, KIND_NODE, KIND_OWN_QUEUES, KIND_BUDGET, KIND_VOLCANO_GROUP, KIND_PLUGINS_GROUP};

static size_t shelf_of(enum kind kind)
{
    size_t shelf = 0;
    while (KEPT_KINDS[shelf] != kind)
        shelf++;
    return shelf;
}

static struct entry *open_entry(struct store *store, struct shelf *shelf, const char *key)
{
    FOR_EACH (entry, shelf->entries)
        if (text_equal((*entry)->key, key))
            return *entry;
    struct entry *entry = ARENA_NEW(&store->arena, struct entry);
    entry->key = arena_strdup(&store->arena, key);
    VEC_PUSH(shelf->entries, entry);
    return entry;
}

/* Frees the text. */
static struct revision *revise(struct world *world, enum kind kind, const char *key, char *text)
{
    struct store *store = &world->store;
    struct shelf *shelf = &store->shelves[shelf_of(kind)];
    struct revision *revision = ARENA_NEW(&store->arena, struct revision);
    revision->entry = open_entry(store, shelf, key);
    revision->entry->stored = revision;
    revision->version = ++store->version;
    revision->text = text ? arena_strdup(&store->arena, text) : NULL;
    free(text);

    world_trace(world, "store v%lld of %s: %s", (long long)revision->version, key,
                text_or(revision->text, "deleted"));
    VEC_PUSH(shelf->messages, (struct message){revision->text ? EVENT_PUT : EVENT_REMOVE,
                                               shelf->stalled_until_ms, .revision = revision});
    return revision;
}

void store_member(struct world *world, const struct member *member)
{
    AUTO_FREE char *key = member_key(member);
    char *text = member->phase == PHASE_ABSENT ? NULL : member_manifest(world, member);
    revise(world, KIND_POD, key, text)->member = *member;
}

void store_group(struct world *world, const struct task *task)
{
    if (task->style != GANG_PLUGINS && task->style != GANG_VOLCANO)
        return;
    AUTO_FREE char *key = xasprintf("default/j%d", task->number);
    revise(world, pod_group_kind(task->style), key, task->is_done ? NULL : group_manifest(task));
}

void store_machine(struct world *world, int machine)
{
    AUTO_FREE char *key = xasprintf("n%d", machine);
    char *text = world->machines[machine].lost_until_ms ? NULL : machine_manifest(world, machine);
    revise(world, KIND_NODE, key, text)->machine = world->machines[machine];
}

void store_queues(struct world *world)
{
    struct revision *revision =
        revise(world, KIND_OWN_QUEUES, "default/" OWN_QUEUES_NAME, queues_manifest(world));
    memcpy(revision->teams, world->teams, sizeof(world->teams));
}

void store_budget(struct world *world)
{
    int allowance = laws_allowance(world);
    allowance = GREATER(allowance, 0);
    if (allowance != world->stored_allowance)
        revise(world, KIND_BUDGET, "default/guard", budget_manifest(allowance));
    world->stored_allowance = allowance;
}

void store_open(struct world *world)
{
    for (size_t i = 0; i < SHELF_COUNT; i++)
        world->store.shelves[i].kind = KEPT_KINDS[i];
    for (int machine = 0; machine < world->machine_count; machine++)
        store_machine(world, machine);
    store_queues(world);
    world->stored_allowance = -1;
    store_budget(world);
}

void store_free(struct store *store)
{
    for (size_t i = 0; i < SHELF_COUNT; i++) {
        VEC_FREE(store->shelves[i].entries);
        VEC_FREE(store->shelves[i].messages);
    }
    arena_free(&store->arena);
}

const struct machine *store_shown_machine(const struct store *store, int machine)
{
    const struct entry *entry = store->shelves[shelf_of(KIND_NODE)].entries.items[machine];
    return entry->shown ? &entry->shown->machine : NULL;
}

const struct team *store_shown_teams(const struct store *store)
{
    const struct entry *entry = store->shelves[shelf_of(KIND_OWN_QUEUES)].entries.items[0];
    check(entry->shown, "a pod is bound before the queue file is read");
    return entry->shown->teams;
}
