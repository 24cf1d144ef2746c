/* The pod's queue: that it has one, and that there is room in it. What a share counts for depends
 * on the size of a node's cards, so one that might fit is judged again node by node. */
#include "engine/filter.h"

#include "model/dra/charge.h"

/* With no right to read the file, queues are off; but not for a pod that names one. */
static bool can_read_file(struct query *query, const struct queue_books *books)
{
    if (books->config)
        return query_needs_sound(query, &books->config->meta);
    for (enum kind kind = KIND_OWN_QUEUES; kind <= KIND_YUNIKORN_QUEUES; kind++) {
        enum kind_state state = query->cluster->states[kind];
        if ((state == STATE_FAILING ||
             (state == STATE_FORBIDDEN && query->pod->membership->queue)) &&
            !query_needs(query, kind))
            return false;
    }
    return true;
}

static const struct queue *find_queue(struct query *query, const struct queue_books *books)
{
    struct seat seat = queue_books_seat(query->cluster, query->pod);
    if (!seat.queue) {
        query->queue_refusal = (struct queue_refusal){
            seat.choice.path ? arena_strdup(query->arena, seat.choice.path) : NULL,
            seat.choice.rejection, .user = queue_books_user(books, query->pod)};
        return query_refuse_pod(query, (struct refusal){.reason = REASON_QUEUE_REJECTED});
    }
    if (seat.queue->tenant && !query_needs_sound(query, &seat.queue->tenant->meta))
        return NULL;
    return seat.queue;
}

static const void *prepare(struct query *query)
{
    if (!engine_queues(query->settings, query->pod))
        return NULL;

    const struct queue_books *books = queue_books_read(query->cluster);
    const struct queue *queue = can_read_file(query, books) ? find_queue(query, books) : NULL;
    if (!queue)
        return NULL;

    const struct brief *brief = query->brief;
    SCOPED(holdings_free) struct holdings least = {0};
    if (!brief->ignores_amounts)
        holdings_add_least(&least, query->cluster, query->pod);
    const struct holdings *asked = brief->asked && !brief->ignores_amounts ? brief->asked : &least;
    if (!limits_admit(books, queue, query->pod, asked, false, &query->queue_refusal))
        return query_refuse_pod(query, (struct refusal){.reason = REASON_QUEUE_LIMIT});
    return !brief->ignores_amounts && (query->shape->gpus.asks.count > 0 || query->devices) &&
                   queue_is_capped(queue)
               ? queue
               : NULL;
}

static struct queue_refusal judge_on(const struct query *query, const struct queue *queue,
                                     const struct host *host)
{
    struct footprint footprint = footprint_of(query->pod, host, (struct allocation){0});
    footprint_add_devices(&footprint, query->cluster, query->pod, devices_choose(query, host));
    SCOPED(holdings_free) struct holdings asked = {0};
    holdings_add(&asked, &footprint, 1);

    struct queue_refusal refusal = {0};
    limits_admit(&query->cluster->books, queue, query->pod, &asked, false, &refusal);
    return refusal;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    const char *path = judge_on(query, prepared, host).path;
    if (path)
        refuse(judgement, (struct refusal){REASON_QUEUE_FULL, .subject = path});
}

struct queue_refusal queue_find_obstacle(const struct query *query, const struct host *host)
{
    return judge_on(query, queue_books_seat(query->cluster, query->pod).queue, host);
}

const struct filter FILTER_QUEUE = {prepare, check, .by_shape = false};
