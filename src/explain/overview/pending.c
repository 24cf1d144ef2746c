#include "explain/overview/pending.h"

#include <inttypes.h>

#include "engine/queue/limits.h"
#include "explain/message.h"
#include "explain/overview/lots.h"
#include "explain/why.h"

enum {
    MOST_NODES_NAMED = 3
};

/* The pods that are alike. */
struct crowd {
    int64_t milli;
    size_t row; /* from 1; 0 if they are not listed */
};

static bool wants_cards(const struct pod *pod)
{
    return pod->shape->wants_gpus || pod->claims.count > 0;
}

static int64_t least_milli(struct cluster *cluster, const struct pod *pod)
{
    SCOPED(holdings_free) struct holdings asked = {0};
    holdings_add_least(&asked, cluster, pod);
    wide milli = 0;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        milli += asked.usage.fixed[RESOURCE_GPU + vendor];
    FOR_EACH (other, pod->shape->resources.others)
        milli += resource_counts_cards(other->name->text) ? (wide)other->value * WHOLE_MILLI : 0;
    return (int64_t)LESSER(milli, INT32_MAX);
}

static void put_ask(struct buffer *out, const struct gpu_ask *ask)
{
    buffer_printf(out, "%s%d GPU%s", out->length ? " + " : "", ask->count, plural(ask->count));
    if (gpu_ask_is_whole(ask))
        return;
    buffer_puts(out, " (");
    if (ask->memory_mib > 0)
        message_put_amount(out, "memory", (int64_t)ask->memory_mib << 20);
    else
        buffer_printf(out, "%d%% memory", ask->memory_percent);
    if (ask->cores > 0)
        buffer_printf(out, ", %d%% cores", ask->cores);
    buffer_putc(out, ')');
}

static const char *describe_asks(struct overview *overview, const struct pod *pod)
{
    SCOPED(buffer_free) struct buffer text = {0};
    FOR_EACH (ask, pod->shape->gpus.asks)
        put_ask(&text, ask);
    FOR_EACH (other, pod->shape->resources.others)
        if (resource_counts_cards(other->name->text))
            buffer_printf(&text, "%s%" PRId64 " %s", text.length ? " + " : "", other->value,
                          vendor_suffix(other->name->text, &(enum vendor){0}));
    if (pod->claims.count > 0)
        buffer_printf(&text, "%s%zu claim%s", text.length ? " + " : "", pod->claims.count,
                      plural((int64_t)pod->claims.count));
    return overview_share_text(overview, text_or(text.bytes, "no GPU"));
}

static const char *describe_owner(struct overview *overview, struct inquiry *inquiry,
                                  const struct pod *pod)
{
    if (!pod->owner_name || !records_of(inquiry->records, &pod->meta))
        return NULL;
    struct owner owner = inquiry_owner(inquiry, pod);
    return arena_printf(&overview->arena, "%s/%s", owner.kind, owner.name);
}

static const char *describe_answer(struct inquiry *inquiry, const struct answer *answer)
{
    if (answer->details->gang)
        return answer->details->gang;
    if (*answer->message)
        return answer->message;
    if (answer->held_back)
        return inquiry_text(inquiry, "It fits. %s", answer->held_back);
    return inquiry_text(inquiry, "It fits on %s.",
                        text_list_join(&inquiry->arena, &answer->feasible, MOST_NODES_NAMED));
}

/* Of a pod that does not fit, `why` would also look for victims and fixes. At 5,000 nodes that is a
 * hundred times the work. */
static void judge(struct overview *overview, struct inquiry *inquiry, const struct pod *pod,
                  struct waiting_view *row)
{
    struct engine *engine = inquiry->engine;
    const struct decision *decision =
        pod->membership->gang && engine_owns(engine_settings(engine), pod)
            ? engine_decide_job(engine, pod, NULL, false)
            : engine_decide(engine, pod, NULL);
    if (!decision->placement.host) {
        SCOPED(buffer_free) struct buffer message = {0};
        message_put_decision(&message, inquiry->cluster, pod, decision);
        row->is_stuck = true;
        row->message = overview_share_text(overview, buffer_text(&message));
        return;
    }
    SCOPED(answer_free) struct answer answer = why_answer(inquiry, pod, NULL);
    row->is_stuck = answer.feasible.count == 0 || answer.details->gang;
    row->message = overview_share_text(overview, describe_answer(inquiry, &answer));
}

static struct waiting_view make_row(struct overview *overview, struct inquiry *inquiry,
                                    const struct pod *pod)
{
    struct waiting_view row = {
        .ns = overview_share_text(overview, pod->meta.ns->text),
        .name = arena_strdup(&overview->arena, pod->meta.name),
        .owner = describe_owner(overview, inquiry, pod),
        .asks = describe_asks(overview, pod),
        .since_ms = pod->meta.created_ms,
    };
    judge(overview, inquiry, pod, &row);
    return row;
}

static void add_pod(struct overview *overview, struct inquiry *inquiry, struct map *crowds,
                    const struct pod *pod, size_t most_rows)
{
    const struct queue *queue =
        overview->teams_are_queues && engine_queues(engine_settings(inquiry->engine), pod)
            ? queue_books_seat(inquiry->cluster, pod).queue
            : NULL;
    struct team *team = overview_team(overview, queue, pod->meta.ns);

    const char *likeness = why_likeness(inquiry, pod);
    struct crowd *crowd = map_get(crowds, likeness);
    if (!crowd) {
        crowd = ARENA_NEW(&inquiry->arena, struct crowd);
        crowd->milli = least_milli(inquiry->cluster, pod);
        map_put(crowds, likeness, crowd);
        if (overview->waiting.count < most_rows) {
            struct waiting_view row = make_row(overview, inquiry, pod);
            row.team = team;
            row.milli = crowd->milli;
            VEC_PUSH(overview->waiting, row);
            crowd->row = overview->waiting.count;
        }
    }

    team->waiting_pods++;
    overview->waiting_pods++;
    overview->waiting_milli += crowd->milli;
    if (crowd->row)
        overview->waiting.items[crowd->row - 1].pods++;
    else
        overview->unlisted_pods++;
}

void pending_summarize(struct overview *overview, struct inquiry *inquiry,
                       const struct pod_list *pending, size_t most_rows)
{
    SCOPED(map_free) struct map crowds = {0};
    FOR_EACH (pod, *pending)
        if (wants_cards(*pod))
            add_pod(overview, inquiry, &crowds, *pod, most_rows);
    FOR_EACH (pod, *pending)
        if (!wants_cards(*pod))
            add_pod(overview, inquiry, &crowds, *pod, most_rows);
}
