#include "control/line.h"

#include "engine/queue/fairness.h"

#include <string.h>

/* The tickets that wait in one queue. */
struct leaf {
    const struct queue *queue;
    VEC(struct ticket *) seated;
    size_t moves;     /* since the places were counted */
    struct map lanes; /* by application */
    char path[];
};

/* Those of a leaf that take their turns in order: all, or those of one application. */
struct lane {
    struct leaf *leaf;
    struct heap ready;
    size_t seated, listed_at;
    char application[];
};

static struct ticket *ticket_of(const struct heap_link *link)
{
    return link ? HEAP_MEMBER(link, struct ticket, ready) : NULL;
}

static bool is_more_urgent(const struct heap_link *a, const struct heap_link *b)
{
    return pod_compare_urgency(ticket_of(a)->pod, ticket_of(b)->pod) < 0;
}

static bool is_older(const struct heap_link *a, const struct heap_link *b)
{
    return pod_compare_age(ticket_of(a)->pod, ticket_of(b)->pod) < 0;
}

void line_init(struct line *line, struct cluster *cluster)
{
    struct heap by_urgency = {.comes_before = is_more_urgent};
    *line = (struct line){cluster, by_urgency, by_urgency, .unseated = by_urgency};
}

void line_free(struct line *line)
{
    assert(line->leaves.count == 0);

    VEC_FREE(line->owed.links);
    VEC_FREE(line->promised.links);
    VEC_FREE(line->unseated.links);
    VEC_FREE(line->ready_lanes);
    map_free(&line->leaves);
}

static void leave_heap(struct line *line, struct ticket *ticket)
{
    struct lane *lane = ticket->lane;
    struct heap *heap = MOVE(ticket->heap);
    heap_remove(heap, &ticket->ready);
    line->ready--;
    if (lane && heap == &lane->ready && !heap_first(heap)) {
        struct lane *last = VEC_POP(line->ready_lanes);
        line->ready_lanes.items[lane->listed_at] = last;
        last->listed_at = lane->listed_at;
    }
}

void line_set_ready(struct line *line, struct ticket *ticket, bool is_ready)
{
    if (ticket->heap)
        leave_heap(line, ticket);
    if (!is_ready)
        return;

    struct lane *lane = ticket->lane;
    ticket->heap = ticket->precedence == PRECEDENCE_OWED       ? &line->owed
                   : ticket->precedence == PRECEDENCE_PROMISED ? &line->promised
                   : lane                                      ? &lane->ready
                                                               : &line->unseated;
    if (lane && ticket->heap == &lane->ready && !heap_first(ticket->heap)) {
        lane->listed_at = line->ready_lanes.count;
        VEC_PUSH(line->ready_lanes, lane);
    }
    heap_put(ticket->heap, &ticket->ready);
    line->ready++;
}

void line_unseat(struct line *line, struct ticket *ticket)
{
    assert(!ticket->heap);

    struct lane *lane = MOVE(ticket->lane);
    if (!lane)
        return;

    struct leaf *leaf = lane->leaf;
    struct ticket *last = VEC_POP(leaf->seated);
    leaf->seated.items[ticket->seated_at] = last;
    last->seated_at = ticket->seated_at;
    leaf->moves++;

    if (--lane->seated == 0) {
        VEC_FREE(lane->ready.links);
        free(map_remove(&leaf->lanes, lane->application));
    }
    if (leaf->seated.count == 0) {
        VEC_FREE(leaf->seated);
        map_free(&leaf->lanes);
        free(map_remove(&line->leaves, leaf->path));
    }
}

static struct leaf *open_leaf(struct line *line, const struct queue *queue)
{
    struct leaf *leaf = map_get(&line->leaves, queue->path);
    if (!leaf) {
        size_t size = strlen(queue->path) + 1;
        leaf = xcalloc(1, sizeof(*leaf) + size);
        leaf->queue = queue;
        map_put(&line->leaves, memcpy(leaf->path, queue->path, size), leaf);
    }
    return leaf;
}

static struct lane *open_lane(struct leaf *leaf, const struct pod *pod)
{
    const struct queue_terms *terms = &leaf->queue->terms;
    const char *application = terms->sorts_fairly ? application_key(pod) : "";
    struct lane *lane = map_get(&leaf->lanes, application);
    if (!lane) {
        size_t size = strlen(application) + 1;
        lane = xcalloc(1, sizeof(*lane) + size);
        lane->leaf = leaf;
        lane->ready.comes_before = terms->ignores_priority ? is_older : is_more_urgent;
        map_put(&leaf->lanes, memcpy(lane->application, application, size), lane);
    }
    return lane;
}

/* A pod that no queue takes waits at the root, for the turn on which it is told so. */
static void seat(struct line *line, struct ticket *ticket)
{
    const struct queue *queue = queue_books_seat(line->cluster, ticket->pod).queue;
    struct leaf *leaf = open_leaf(line, queue ? queue : line->cluster->books.root);
    bool is_ready = ticket->heap;
    line_set_ready(line, ticket, false);

    ticket->lane = open_lane(leaf, ticket->pod);
    ticket->lane->seated++;
    ticket->seated_at = leaf->seated.count;
    VEC_PUSH(leaf->seated, ticket);
    ticket->place = leaf->seated.count;
    leaf->moves++;
    line_set_ready(line, ticket, is_ready);
}

static void follow_books(struct line *line)
{
    uint64_t generation = queue_books_read(line->cluster)->generation;
    if (line->generation == generation)
        return;
    line->generation = generation;

    AUTO_VEC VEC(struct ticket *) seated = {0};
    MAP_FOR_EACH (struct leaf, leaf, &line->leaves)
        FOR_EACH (ticket, leaf->seated)
            VEC_PUSH(seated, *ticket);
    FOR_EACH (ticket, seated) {
        bool is_ready = (*ticket)->heap;
        line_set_ready(line, *ticket, false);
        line_unseat(line, *ticket);
        line_set_ready(line, *ticket, is_ready);
    }
    FOR_EACH (ticket, seated)
        seat(line, *ticket);
}

void line_list_ready(const struct line *line, struct tickets *tickets)
{
    if (heap_first(&line->owed) || heap_first(&line->promised))
        return;
    FOR_EACH (lane, line->ready_lanes)
        FOR_EACH (link, (*lane)->ready.links)
            VEC_PUSH(*tickets, ticket_of(*link));
}

/* A lane's bid for the turn, among those below one queue. */
struct bid {
    const struct lane *lane;
    const struct ticket *ticket;
    const struct queue *child; /* that it is in; NULL if it is in that queue itself */
    int64_t priority, share;
};

static struct bid make_bid(struct line *line, const struct lane *lane, const struct queue *parent)
{
    const struct queue *queue = lane->leaf->queue;
    struct bid bid = {lane, ticket_of(heap_first(&lane->ready)),
                      .child = queue_at_depth(queue, parent->depth + 1)};
    assert(bid.ticket);
    if (!parent->terms.ignores_priority)
        bid.priority = queue_priority(queue, parent->depth + 1, bid.ticket->pod->priority);
    bid.share = bid.child ? queue_share(line->cluster, bid.child)
                          : application_share(line->cluster, queue, lane->application);
    return bid;
}

static bool outbids(const struct bid *a, const struct bid *b)
{
    int order = COMPARE(b->priority, a->priority);
    order = order ? order : COMPARE(a->share, b->share);
    return (order ? order : pod_compare_age(a->ticket->pod, b->ticket->pod)) < 0;
}

static struct ticket *first_by_queues(struct line *line)
{
    if (line->ready_lanes.count <= 1)
        return line->ready_lanes.count ? ticket_of(heap_first(&line->ready_lanes.items[0]->ready))
                                       : NULL;

    struct bid best = {.child = line->cluster->books.root};
    while (best.child) {
        const struct queue *parent = best.child;
        best = (struct bid){0};
        FOR_EACH (lane, line->ready_lanes) {
            if (queue_at_depth((*lane)->leaf->queue, parent->depth) != parent)
                continue;
            struct bid bid = make_bid(line, *lane, parent);
            best = !best.lane || outbids(&bid, &best) ? bid : best;
        }
    }
    return (struct ticket *)best.ticket;
}

/* A reservation does not jump a queue that is owed: its job would only be evicted again. */
static bool goes_first(struct line *line, const struct ticket *promised, const struct ticket *usual)
{
    if (!usual || promised->pod->priority != usual->pod->priority)
        return !usual || promised->pod->priority > usual->pod->priority;
    return !promised->booking || !queue_is_within_guarantee(usual->lane->leaf->queue) ||
           queue_is_within_guarantee(queue_books_seat(line->cluster, promised->pod).queue);
}

struct ticket *line_first(struct line *line)
{
    if (heap_first(&line->owed) || line->ready == 0)
        return ticket_of(heap_first(&line->owed));

    follow_books(line);
    for (struct ticket *ticket; (ticket = ticket_of(heap_first(&line->unseated)));)
        seat(line, ticket);

    struct ticket *promised = ticket_of(heap_first(&line->promised)),
                  *usual = first_by_queues(line);
    return promised && goes_first(line, promised, usual) ? promised : usual;
}

static int compare_seated(const void *left, const void *right)
{
    const struct ticket *a = *(struct ticket *const *)left, *b = *(struct ticket *const *)right;
    return a->lane->leaf->queue->terms.ignores_priority ? pod_compare_age(a->pod, b->pod)
                                                        : pod_compare_urgency(a->pod, b->pod);
}

size_t line_place(struct line *line, struct ticket *ticket)
{
    follow_books(line);
    if (!ticket->lane)
        seat(line, ticket);

    struct leaf *leaf = ticket->lane->leaf;
    if (leaf->moves > leaf->seated.count / 32) {
        SORT(leaf->seated, compare_seated);
        for (size_t i = 0; i < leaf->seated.count; i++) {
            leaf->seated.items[i]->seated_at = i;
            leaf->seated.items[i]->place = i + 1;
        }
        leaf->moves = 0;
    }
    return ticket->place;
}
