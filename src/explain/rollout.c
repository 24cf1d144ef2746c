#include "explain/rollout.h"

#include "explain/blockers.h"

struct play {
    struct inquiry *inquiry;
    struct rollout rollout;
    struct pod_list old; /* the next to go is last */
    struct pod_list placed, waiting;
    size_t made;
};

/* A ReplicaSet sheds those with no node, then those that are not ready, then the newest. */
static int compare_tenure(const void *left, const void *right)
{
    const struct pod *a = *(const struct pod *const *)left, *b = *(const struct pod *const *)right;
    int order = COMPARE(!a->node_name, !b->node_name);
    order = order ? order : COMPARE(b->ready, a->ready);
    return order ? order : pod_compare_age(a, b);
}

static struct play begin(struct inquiry *inquiry, struct rollout rollout,
                         const struct pod_list *old, const struct pod_list *new)
{
    struct play play = {inquiry, .rollout = rollout};
    FOR_EACH (pod, *old)
        VEC_PUSH(play.old, *pod);
    SORT(play.old, compare_tenure);
    FOR_EACH (pod, *new) {
        struct pod_list *list = (*pod)->node_name ? &play.placed : &play.waiting;
        VEC_PUSH(*list, *pod);
    }
    return play;
}

static void play_free(struct play *play)
{
    VEC_FREE(play->old);
    VEC_FREE(play->placed);
    VEC_FREE(play->waiting);
}

static const struct pod *make_pod(struct play *play)
{
    const struct rollout *rollout = &play->rollout;
    const char *key;
    do
        key = inquiry_text(play->inquiry, "%s/%s-%zu", rollout->ns, rollout->name, play->made++);
    while (cluster_get(play->inquiry->cluster, KIND_POD, key));
    return inquiry_imagine_as(play->inquiry, rollout->pod, rollout->ns,
                              key + strlen(rollout->ns) + 1);
}

static void scale_up(struct play *play)
{
    const struct rollout *rollout = &play->rollout;
    int64_t made = (int64_t)(play->placed.count + play->waiting.count);
    int64_t most =
        LESSER(rollout->replicas, rollout->replicas + rollout->surge - (int64_t)play->old.count);
    for (; made < most; made++)
        VEC_PUSH(play->waiting, make_pod(play));
}

/* They are alike, so the first that does not fit speaks for the rest. */
static bool place_waiting(struct play *play)
{
    size_t before = play->placed.count;
    while (play->waiting.count > 0 && inquiry_place(play->inquiry, play->waiting.items[0])) {
        VEC_PUSH(play->placed, play->waiting.items[0]);
        VEC_REMOVE(play->waiting, 0);
    }
    return play->placed.count > before;
}

static bool scale_down(struct play *play)
{
    int64_t needed = play->rollout.replicas - play->rollout.unavailable;
    size_t before = play->old.count;
    while (play->old.count > 0 && (int64_t)(play->old.count + play->placed.count) > needed)
        inquiry_remove(play->inquiry, VEC_POP(play->old));
    return play->old.count < before;
}

static bool completes(struct play *play)
{
    for (bool moved = true; moved;) {
        moved = scale_down(play);
        scale_up(play);
        moved |= place_waiting(play);
    }
    return play->waiting.count == 0;
}

static bool fits_without(struct inquiry *inquiry, const struct pod *pod,
                         const struct pod *const *gone, size_t count)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    for (size_t i = 0; i < count; i++)
        inquiry_remove(inquiry, gone[i]);
    return inquiry_fits(inquiry, pod);
}

static const char *describe_obstacle(struct inquiry *inquiry, const struct pod *pod,
                                     const struct host *host)
{
    struct blocked_node node = {.host = host};
    AUTO_VEC struct text_list lines = {0};
    engine_inspect(inquiry->engine, pod, &host, 1, &node.refusals);
    blockers_describe(inquiry, pod, &node, &lines);
    VEC_FREE(node.refusals);
    const char *text = inquiry_text(inquiry, "on %s", host->name->text);
    FOR_EACH (line, lines)
        text = inquiry_text(inquiry, "%s%s %s", text, line == lines.items ? "," : ";", *line);
    return text;
}

const struct pod *rollout_find_holder(struct inquiry *inquiry, const struct pod *pod,
                                      const struct pod_list *old, const char **ret_obstacle)
{
    AUTO_VEC struct pod_list bound = {0};
    FOR_EACH (each, *old)
        if (cluster_node(inquiry->cluster, symbol_text((*each)->node_name)))
            VEC_PUSH(bound, *each);
    if (bound.count == 0 || !fits_without(inquiry, pod, bound.items, bound.count))
        return NULL;

    size_t chosen = 0;
    while (chosen < bound.count && !fits_without(inquiry, pod, bound.items + chosen, 1))
        chosen++;
    const struct pod *holder = bound.items[chosen % bound.count];
    *ret_obstacle =
        describe_obstacle(inquiry, pod, cluster_node(inquiry->cluster, holder->node_name->text));
    return holder;
}

static bool completes_without_surge(struct inquiry *inquiry, struct rollout rollout,
                                    const struct pod_list *old, const struct pod_list *new)
{
    rollout.surge = 0;
    rollout.unavailable = 1;
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    SCOPED(play_free) struct play play = begin(inquiry, rollout, old, new);
    return completes(&play);
}

struct rollout_result rollout_play(struct inquiry *inquiry, const struct rollout *rollout,
                                   const struct pod_list *old, const struct pod_list *new)
{
    struct rollout_result result = {.unjams = completes_without_surge(inquiry, *rollout, old, new)};
    SCOPED(play_free) struct play play = begin(inquiry, *rollout, old, new);
    if (!completes(&play)) {
        result.stuck = play.waiting.items[0];
        result.holder = rollout_find_holder(inquiry, result.stuck, &play.old, &result.obstacle);
        result.end = result.holder ? ROLLOUT_JAMS : ROLLOUT_TOO_LARGE;
    }
    FOR_EACH (pod, play.placed)
        VEC_PUSH(result.new_pods, *pod);
    FOR_EACH (pod, play.waiting)
        VEC_PUSH(result.new_pods, *pod);
    return result;
}

void rollout_result_free(struct rollout_result *result)
{
    VEC_FREE(result->new_pods);
}
