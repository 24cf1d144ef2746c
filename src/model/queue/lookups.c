/* What books.h says of one pod, one queue or the nodes, without touching an account. */
#include "base/text.h"
#include "model/cluster.h"

const char *application_key(const struct pod *pod)
{
    return (pod->membership->application ? pod->membership->application : pod->meta.ns)->text;
}

const char *queue_books_user(const struct queue_books *books, const struct pod *pod)
{
    return pod->membership->user && !books->tenancy.distrusts_identity ? pod->membership->user->text
                                                                       : NOBODY;
}

/* One that names the user comes before the wildcard. */
struct bound_limit queue_user_limit(const struct queue_books *books, const struct queue *queue,
                                    const struct pod *pod)
{
    if (!queue->spec || queue->spec->limits.count == 0)
        return (struct bound_limit){0};

    struct bound_limit found = {.name = queue_books_user(books, pod)};
    FOR_EACH (limit, queue->spec->limits)
        if (texts_contain(limit->users, found.name) ||
            (!found.limit && texts_contain(limit->users, "*")))
            found.limit = limit;
    found.account = map_get(&queue->users, found.name);
    return found;
}

/* The first of the user's groups that the limits name. All other groups share the wildcard's. */
struct bound_limit queue_group_limit(const struct queue_books *books, const struct queue *queue,
                                     const struct pod *pod)
{
    if (!queue->spec || books->tenancy.distrusts_identity || pod->membership->groups.count == 0)
        return (struct bound_limit){0};

    const struct limit *wildcard = NULL;
    FOR_EACH (limit, queue->spec->limits) {
        FOR_EACH (group, limit->groups)
            if (texts_contain(pod->membership->groups, *group))
                return (struct bound_limit){limit, *group, map_get(&queue->groups, *group)};
        wildcard = texts_contain(limit->groups, "*") ? limit : wildcard;
    }
    return (struct bound_limit){wildcard, "*", map_get(&queue->groups, "*")};
}

const struct queue *queue_at_depth(const struct queue *queue, int depth)
{
    while (queue && queue->depth > depth)
        queue = queue->parent;
    return queue && queue->depth == depth ? queue : NULL;
}

const struct queue *queue_common_ancestor(const struct queue *a, const struct queue *b)
{
    while (a != b)
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    return a;
}

static void add_node(struct capacity *capacity, const struct host *host)
{
    struct footprint offered = footprint_of_node(host);
    FOR_EACH (card, host->node->inventory.cards) {
        int32_t *largest = &capacity->largest_card_mib[card->vendor];
        *largest = GREATER(*largest, card->memory_mib);
    }
    holdings_add(&capacity->total, &offered, 1);
}

const struct capacity *queue_books_capacity(struct cluster *cluster)
{
    struct queue_books *books = &cluster->books;
    if (!books->knows_capacity) {
        holdings_free(&books->capacity.total);
        books->capacity = (struct capacity){0};
        FOR_EACH (host, cluster->nodes)
            add_node(&books->capacity, *host);
        books->knows_capacity = true;
    }
    return &books->capacity;
}
