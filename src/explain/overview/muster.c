#include "explain/overview/muster.h"

void muster_free(struct muster *muster)
{
    MAP_FOR_EACH (struct card_holder, holder, &muster->holders)
        free(holder);
    map_free(&muster->holders);
}

struct card_holder muster_holder(struct muster *muster, const struct pod *pod)
{
    struct overview *overview = muster->overview;
    struct card_holder *holder = map_get(&muster->holders, pod->meta.key);
    if (holder)
        return *holder;

    const struct queue *queue =
        overview->teams_are_queues
            ? queue_of_resident(muster->cluster, (struct resident){pod, NULL})
            : NULL;
    holder = NEW(struct card_holder);
    holder->ns = overview_share_text(overview, pod->meta.ns->text);
    holder->name = arena_strdup(&overview->arena, pod->meta.name);
    holder->team = overview_team(overview, queue, pod->meta.ns);
    holder->team->pods++;
    map_put(&muster->holders, pod->meta.key, holder);
    return *holder;
}

/* What no pod holds comes last. */
static int compare_holders(const void *left, const void *right)
{
    const struct card_holder *a = left, *b = right;
    int order = a->ns && b->ns ? strcmp(a->ns, b->ns) : COMPARE(!a->ns, !b->ns);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : COMPARE(a->milli, b->milli);
}

void muster_seat(struct muster *muster, struct card_view *card, struct holder_list *holders,
                 int64_t held_milli)
{
    SORT(*holders, compare_holders);
    int64_t sum = 0, so_far = 0, given = 0;
    FOR_EACH (holder, *holders)
        sum += holder->milli = GREATER(holder->milli, 1);
    FOR_EACH (holder, *holders) {
        so_far += holder->milli;
        holder->milli = so_far * held_milli / GREATER(sum, 1) - given;
        given += holder->milli;
    }
    card->held_milli = given;
    SPAN_COPY(&muster->overview->arena, card->holders, *holders);
}
