#include "control/peers.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "control/openings.h"

#define ENDLESS INT64_MAX

static int64_t run_time_of(const struct pod *pod)
{
    return pod->membership->run_time_ms ? pod->membership->run_time_ms : ENDLESS;
}

/* NULL also for one that is named after the pod, and so has no other. */
static symbol shared_application(const struct pod *pod)
{
    symbol application = pod->membership->application;
    return symbol_is(application, pod->meta.key) ? NULL : application;
}

static bool is_plain(const struct pod *pod)
{
    return !pod->membership->gang && !pod->volumes && pod->claims.count == 0 &&
           !pod->waiting->nominated_node && pod->meta.created_ms;
}

/* In all that the key leaves out. */
static bool are_alike(const struct pod *a, const struct pod *b)
{
    const struct membership *x = a->membership, *y = b->membership;
    return a->scheduler_name == b->scheduler_name && !x->application == !y->application &&
           SPAN_EQUAL(x->groups, y->groups) && scope_traits_equal(a->traits, b->traits) &&
           a->waiting->never_preempts == b->waiting->never_preempts;
}

static size_t place_of(const struct peers *peers, const struct ticket *ticket)
{
    size_t low = 0, high = peers->members.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pod_compare_age(peers->members.items[middle].ticket->pod, ticket->pod) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct peers *open_peers(struct map *all, const struct pod *pod)
{
    SCOPED(buffer_free) struct buffer key = {0};
    buffer_printf(&key, "%" PRIu64 " %d %p %p %p %p", pod->shape->serial, pod->priority,
                  (const void *)pod->meta.ns, (const void *)pod->membership->queue,
                  (const void *)pod->membership->user, (const void *)shared_application(pod));
    if (pod_minds_others(pod)) /* its own selectors may take it in */
        FOR_EACH (label, pod->meta.labels)
            buffer_printf(&key, " %p=%p", (const void *)label->key, (const void *)label->value);

    struct peers *peers = map_get(all, key.bytes);
    if (!peers) {
        peers = xcalloc(1, sizeof(*peers) + key.length + 1);
        map_put(all, memcpy(peers->key, key.bytes, key.length), peers);
    }
    return peers;
}

void peers_join(struct map *all, struct ticket *ticket)
{
    if (ticket->peers || !is_plain(ticket->pod))
        return;
    struct peers *peers = open_peers(all, ticket->pod);
    if (peers->members.count > 0 && !are_alike(peers_oldest(peers)->pod, ticket->pod))
        return;
    VEC_INSERT(peers->members, place_of(peers, ticket),
               (struct peer){ticket, run_time_of(ticket->pod)});
    ticket->peers = peers;
}

static struct ticket *send_scout(struct peers *peers, size_t from)
{
    for (size_t i = from; peers->longest_ms > 0 && i < peers->members.count; i++)
        if (peers->members.items[i].run_time_ms <= peers->longest_ms)
            return peers->scout = peers->members.items[i].ticket;
    return peers->scout = NULL;
}

struct ticket *peers_leave(struct map *all, struct ticket *ticket)
{
    struct peers *peers = MOVE(ticket->peers);
    size_t place = place_of(peers, ticket);
    assert(peers->members.items[place].ticket == ticket);

    VEC_REMOVE(peers->members, place);
    if (peers->members.count > 0)
        return peers->scout == ticket ? send_scout(peers, place) : NULL;
    VEC_FREE(peers->members);
    free(map_remove(all, peers->key));
    return NULL;
}

struct ticket *peers_wake(struct peers *peers)
{
    peers->cures = 0;
    peers->round++;
    peers->longest_ms = ENDLESS;
    return send_scout(peers, 0);
}

struct ticket *peers_note_refusal(const struct ticket *ticket, const struct cluster *cluster,
                                  int64_t now_ms)
{
    struct peers *peers = ticket->peers;
    if (peers->scout != ticket)
        return NULL;

    /* The widest gap before a reservation that this one was too long for. */
    peers->longest_ms = 0;
    FOR_EACH (hold, cluster->promised) {
        int64_t gap_ms = (*hold)->needed_ms - now_ms;
        if (gap_ms < run_time_of(ticket->pod))
            peers->longest_ms = GREATER(peers->longest_ms, gap_ms);
    }
    return send_scout(peers, peers->longest_ms ? place_of(peers, ticket) + 1 : 0);
}
