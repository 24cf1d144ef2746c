#include "explain/queues/figures.h"

const char *const FIGURE_NAMES[FIGURE_COUNT] = {"held",  "terminating", "promised",
                                                "asked", "guaranteed",  "max"};

struct figures_list {
    struct resource_figures *items;
    size_t count, capacity;
};

static int rank_of(const struct resource_figures *figures)
{
    if (figures->is_cards)
        return 0;
    return text_equal(figures->name, "cpu") || text_equal(figures->name, "memory") ? 1 : 2;
}

static int compare_figures(const void *first, const void *second)
{
    const struct resource_figures *a = first, *b = second;
    return rank_of(a) != rank_of(b) ? rank_of(a) - rank_of(b) : strcmp(a->name, b->name);
}

static struct resource_figures *figures_of(struct figures_list *list, const char *name)
{
    FOR_EACH (figures, *list)
        if (text_equal(figures->name, name))
            return figures;

    struct cap cap = cap_make(name, 0);
    struct resource_figures figures = {name, .is_cards = cap_is_of_cards(&cap)};
    figures.milli[FIGURE_GUARANTEED] = figures.milli[FIGURE_MAX] = FIGURE_UNSET;
    figures.is_notable = rank_of(&figures) < 2;
    VEC_PUSH(*list, figures);
    return &list->items[list->count - 1];
}

static void add_holdings(struct figures_list *list, enum figure figure,
                         const struct holdings *holdings)
{
    SCOPED(tally_free) struct tally tally = {0};
    holdings_list(holdings, &tally);
    FOR_EACH (entry, tally)
        figures_of(list, entry->name)->milli[figure] = entry->milli;
}

static void add_caps(struct figures_list *list, enum figure figure, struct caps caps)
{
    FOR_EACH (cap, caps) {
        struct resource_figures *figures = figures_of(list, cap->name);
        figures->milli[figure] = cap->milli;
        figures->is_set = figures->is_notable = true;
    }
}

void figures_gather(struct queue_survey *survey, struct queue_report *report)
{
    const struct queue *queue = report->queue;
    AUTO_VEC struct figures_list list = {0};
    add_holdings(&list, FIGURE_HELD, &queue->account.stakes[STAKE_HELD]);
    add_holdings(&list, FIGURE_TERMINATING, &queue->account.stakes[STAKE_LEAVING]);
    add_holdings(&list, FIGURE_PROMISED, &queue->account.stakes[STAKE_PROMISED]);
    add_holdings(&list, FIGURE_ASKED, &report->asked);
    add_caps(&list, FIGURE_GUARANTEED, queue->terms.guaranteed);
    add_caps(&list, FIGURE_MAX, queue->terms.max);
    if (!queue->parent)
        add_holdings(&list, FIGURE_MAX, &queue_books_capacity(survey->cluster)->total);

    SORT(list, compare_figures);
    SPAN_COPY(&survey->arena, report->resources, list);
}
