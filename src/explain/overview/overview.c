#include "explain/overview/overview.h"

#include "explain/overview/pending.h"
#include "explain/overview/stranding.h"

const char *const USE_NAMES[USE_COUNT] = {"held", "idle", "spare", "stranded", "out"};

void use_totals_add(struct use_totals *totals, const struct use_totals *more)
{
    totals->cards += more->cards;
    for (enum use use = 0; use < USE_COUNT; use++)
        totals->milli[use] += more->milli[use];
}

const char *overview_share_text(struct overview *overview, const char *text)
{
    char *shared = text ? map_get(&overview->texts, text) : NULL;
    if (text && !shared) {
        shared = arena_strdup(&overview->arena, text);
        map_put(&overview->texts, shared, shared);
    }
    return shared;
}

struct team *overview_team(struct overview *overview, const struct queue *queue, symbol ns)
{
    const char *name = queue && overview->teams_are_queues ? queue->path : ns->text;
    struct team *team = map_get(&overview->teams_by_name, name);
    if (!team) {
        team = ARENA_NEW(&overview->arena, struct team);
        team->name = arena_strdup(&overview->arena, name);
        map_put(&overview->teams_by_name, team->name, team);
        VEC_PUSH(overview->teams, team);
    }
    return team;
}

static const char *find_outage(const struct node *node)
{
    FOR_EACH (taint, node->taints)
        if (symbol_is(taint->key, "node.kubernetes.io/not-ready") ||
            symbol_is(taint->key, "node.kubernetes.io/unreachable"))
            return "not ready";
    if (node->cordoned)
        return "cordoned";
    if (node->inventory.modes[VENDOR_NVIDIA] == GPUS_UNREADABLE)
        return "inventory unreadable";
    return node->inventory.is_closed ? "agent stopped" : NULL;
}

static struct node_stock stock_of(const struct host *host, size_t resource)
{
    int64_t allocatable = host->node->allocatable.fixed[resource];
    return (struct node_stock){allocatable,
                               wide_clamp(GREATER(allocatable - host->used.fixed[resource], 0))};
}

static enum use find_rest(const struct node_view *node, const struct lot *lot)
{
    if (lot->view.fault)
        return USE_OUT;
    if (lot->view.held_milli == WHOLE_MILLI)
        return USE_HELD;
    if (node->outage)
        return USE_OUT;
    if (lot->is_stranded)
        return USE_STRANDED;
    return lot->view.holders.count > 0 ? USE_SPARE : USE_IDLE;
}

static void count_lot(struct node_view *node, struct lot *lot)
{
    struct card_view *card = &lot->view;
    card->rest = find_rest(node, lot);
    node->totals.cards += lot->copies;
    node->totals.milli[USE_HELD] += lot->copies * card->held_milli;
    node->totals.milli[card->rest] += lot->copies * (WHOLE_MILLI - card->held_milli);
    FOR_EACH (holder, card->holders)
        if (holder->team)
            holder->team->held_milli += lot->copies * holder->milli;
}

static void list_cards(struct arena *arena, struct node_view *node, const struct lots *lots)
{
    SPAN_ALLOC(arena, node->cards, (size_t)LESSER(node->totals.cards, MAX_CARDS_PER_NODE));
    size_t listed = 0;
    FOR_EACH (lot, *lots)
        for (int64_t i = 0; i < lot->copies && listed < node->cards.count; i++)
            node->cards.items[listed++] = lot->view;
}

static void add_node(struct overview *overview, struct cluster *cluster, const struct host *host,
                     const struct sizes *sizes)
{
    AUTO_VEC struct lots lots = {0};
    const char *mode = lots_gather(overview, cluster, host, &lots);
    if (!mode)
        return;

    struct node_view node = {
        .name = arena_strdup(&overview->arena, host->name->text),
        .mode = mode,
        .model = lots.count > 0 ? lots.items[0].view.model : "",
        .outage = find_outage(host->node),
        .cpu_milli = stock_of(host, RESOURCE_CPU),
        .memory_bytes = stock_of(host, RESOURCE_MEMORY),
    };
    if (!node.outage)
        node.stranding = stranding_mark(host, sizes, &lots);
    FOR_EACH (lot, lots)
        count_lot(&node, lot);
    list_cards(&overview->arena, &node, &lots);
    use_totals_add(&overview->totals, &node.totals);
    VEC_PUSH(overview->nodes, node);
}

static int compare_teams(const void *a, const void *b)
{
    return strcmp((*(struct team *const *)a)->name, (*(struct team *const *)b)->name);
}

struct overview overview_make(struct inquiry *inquiry, const struct pod_list *pending,
                              size_t most_waiting)
{
    struct cluster *cluster = inquiry->cluster;
    const struct queue_config *config = queue_books_read(cluster)->config;
    struct overview overview = {.all_nodes = cluster->nodes.count,
                                .teams_are_queues = config && config->file};

    AUTO_VEC struct sizes sizes = {0};
    sizes_gather(cluster, &sizes);
    FOR_EACH (host, cluster->nodes)
        add_node(&overview, cluster, *host, &sizes);
    pending_summarize(&overview, inquiry, pending, most_waiting);

    SORT(overview.teams, compare_teams);
    for (size_t i = 0; i < overview.teams.count; i++)
        overview.teams.items[i]->position = i;
    return overview;
}

void overview_free(struct overview *overview)
{
    VEC_FREE(overview->teams);
    VEC_FREE(overview->nodes);
    VEC_FREE(overview->waiting);
    map_free(&overview->teams_by_name);
    map_free(&overview->texts);
    arena_free(&overview->arena);
}

const struct node_view *overview_find_node(const struct overview *overview, const char *name)
{
    FOR_EACH (node, overview->nodes)
        if (text_equal(node->name, name))
            return node;
    return NULL;
}
