#include "cli/top/node_table.h"

#include <inttypes.h>

enum {
    GAP = 2,
    USUAL_COLUMNS = 120,
    WIDEST_MODEL = 24,
    WIDEST_CARD = 8,
    MOST_CARDS_DRAWN = 16, /* a node with more gets one bar for all */
    MOST_HOLDERS_NAMED = 3,
};

/* The widths of the columns. */
struct layout {
    int name, model, held, bars;
    int card; /* with the space after it */
};

static const char *held_of(struct arena *arena, const struct use_totals *totals)
{
    return arena_printf(arena, "%s/%" PRId64, milli_as_cards(totals->milli[USE_HELD]).text,
                        totals->cards);
}

static int widen(int width, const char *text)
{
    int needed = canvas_width_of(text);
    return GREATER(width, needed);
}

static struct layout lay_out(const struct canvas *canvas, const struct node_views *nodes)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct layout layout = {sizeof("NODE") - 1, sizeof("MODEL") - 1, .held = sizeof("HELD") - 1};
    int cards = 1;
    FOR_EACH (each, *nodes) {
        const struct node_view *node = *each;
        layout.name = widen(layout.name, node->name);
        layout.model = widen(layout.model, node->model);
        layout.held = widen(layout.held, held_of(&arena, &node->totals));
        cards =
            GREATER(cards, node->totals.cards <= MOST_CARDS_DRAWN ? (int)node->totals.cards : 2);
    }

    int columns = canvas->screen.columns ? canvas->screen.columns : USUAL_COLUMNS;
    if (canvas->screen.columns) {
        layout.name = LESSER(layout.name, columns / 3);
        layout.model = LESSER(layout.model, LESSER(columns / 6, WIDEST_MODEL));
    }
    int room = (columns - layout.name - layout.model - layout.held - 3 * GAP) * 2 / 3;
    layout.card = GREATER(LESSER(room / cards, WIDEST_CARD + 1), 1);
    layout.bars = GREATER(layout.card * cards, (int)sizeof("CARDS"));
    return layout;
}

static void put_columns(struct canvas *canvas, const char *colour, struct layout layout,
                        const char *name, const char *model, const char *held)
{
    canvas_cell(canvas, colour, layout.name, name);
    canvas_cell(canvas, NULL, GAP, "");
    canvas_cell(canvas, colour, layout.model, model);
    canvas_cell(canvas, colour, -(GAP + layout.held), held);
    canvas_cell(canvas, NULL, GAP, "");
}

static void put_bars(struct canvas *canvas, struct layout layout, const struct node_view *node)
{
    int end = canvas->column + layout.bars + 1, gap = layout.card > 1;
    if (node->totals.cards > MOST_CARDS_DRAWN) {
        bar_put_totals(canvas, &node->totals, layout.bars - gap);
    } else {
        FOR_EACH (card, node->cards) {
            bar_put_card(canvas, card, layout.card - gap);
            canvas_cell(canvas, NULL, gap, "");
        }
    }
    canvas_cell(canvas, NULL, GREATER(end - canvas->column, 0), "");
}

static void put_remark(struct canvas *canvas, const struct node_view *node)
{
    if (node->outage)
        canvas_put(canvas, use_colour(USE_OUT), "%s  ", node->outage);
    else if (text_equal(node->stranding, "fragments"))
        canvas_put(canvas, use_colour(USE_STRANDED), "fragments  ");
    else if (node->stranding)
        canvas_put(canvas, use_colour(USE_STRANDED), "short of %s  ", node->stranding);
}

static void put_holder(struct canvas *canvas, const struct card_holder *holder, bool is_first)
{
    canvas_put(canvas, NULL, "%s", is_first ? "" : ", ");
    canvas_put(canvas, team_colour(holder->team), "%s%s%s", text_or(holder->ns, ""),
               holder->ns ? "/" : "", holder->name);
}

static bool are_same_holder(const struct card_holder *a, const struct card_holder *b)
{
    return text_equal(a->ns, b->ns) && text_equal(a->name, b->name);
}

static void put_some_holders(struct canvas *canvas, const struct node_view *node)
{
    AUTO_VEC VEC(const struct card_holder *) seen = {0};
    FOR_EACH (card, node->cards) {
        FOR_EACH (holder, card->holders) {
            size_t i = 0;
            while (i < seen.count && !are_same_holder(seen.items[i], holder))
                i++;
            if (i == seen.count)
                VEC_PUSH(seen, holder);
        }
    }
    for (size_t i = 0; i < LESSER(seen.count, MOST_HOLDERS_NAMED); i++)
        put_holder(canvas, seen.items[i], i == 0);
    if (seen.count > MOST_HOLDERS_NAMED)
        canvas_put(canvas, COLOUR_FAINT, " and %zu more", seen.count - MOST_HOLDERS_NAMED);
}

/* Whether they can share a line. */
static bool are_alike(const struct card_view *a, const struct card_view *b)
{
    return a->holders.count == 1 && b->holders.count == 1 && a->held_milli == b->held_milli &&
           text_equal(a->fault, b->fault) && are_same_holder(a->holders.items, b->holders.items);
}

static void put_card_line(struct canvas *canvas, const struct card_view *card, const char *label)
{
    enum {
        LABEL = 9
    };
    canvas_cell(canvas, COLOUR_FAINT, -LABEL, label);
    canvas_cell(canvas, NULL, GAP, "");
    if (card->fault)
        canvas_put(canvas, use_colour(USE_OUT), "%s  ", card->fault);
    FOR_EACH (holder, card->holders) {
        bool is_first = holder == card->holders.items;
        int width = canvas_width_of(text_or(holder->ns, "")) + canvas_width_of(holder->name) +
                    (int)sizeof(", / 100%");
        if (!is_first && canvas->screen.columns &&
            canvas->column + width > canvas->screen.columns) {
            canvas_end_line(canvas);
            canvas_cell(canvas, NULL, LABEL + GAP, "");
            is_first = true;
        }
        put_holder(canvas, holder, is_first);
        if (holder->milli < 1000)
            canvas_put(canvas, NULL, " %d%%", (int)GREATER((holder->milli + 5) / 10, 1));
    }
    canvas_end_line(canvas);
}

static void put_card_lines(struct canvas *canvas, const struct node_view *node)
{
    SCOPED(arena_free) struct arena arena = {0};
    for (size_t first = 0, last; first < node->cards.count; first = last + 1) {
        const struct card_view *card = &node->cards.items[first];
        last = first;
        while (last + 1 < node->cards.count && are_alike(card, &node->cards.items[last + 1]))
            last++;
        if (card->holders.count > 0 || card->fault)
            put_card_line(canvas, card,
                          last > first ? arena_printf(&arena, "%zu-%zu", first, last)
                                       : arena_printf(&arena, "%zu", first));
    }
}

static void put_nodes(struct canvas *canvas, const struct node_views *nodes, bool shows_cards)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct layout layout = lay_out(canvas, nodes);
    put_columns(canvas, COLOUR_HEADING, layout, "NODE", "MODEL", "HELD");
    canvas_put(canvas, COLOUR_HEADING, "CARDS");
    canvas_end_line(canvas);
    FOR_EACH (each, *nodes) {
        const struct node_view *node = *each;
        put_columns(canvas, NULL, layout, node->name, text_or(node->model, "-"),
                    held_of(&arena, &node->totals));
        put_bars(canvas, layout, node);
        put_remark(canvas, node);
        if (!shows_cards)
            put_some_holders(canvas, node);
        canvas_end_line(canvas);
        if (shows_cards)
            put_card_lines(canvas, node);
    }
}

struct model_sum {
    const char *name;
    size_t nodes;
    struct use_totals totals;
};

static int compare_models(const void *left, const void *right)
{
    const struct model_sum *a = *(struct model_sum *const *)left,
                           *b = *(struct model_sum *const *)right;
    int order = COMPARE(b->totals.cards, a->totals.cards);
    return order ? order : strcmp(a->name, b->name);
}

static void put_model(struct canvas *canvas, const char *colour, int width, const char *name,
                      const char *nodes, const char *held)
{
    canvas_cell(canvas, colour, width, name);
    canvas_cell(canvas, colour, -7, nodes);
    canvas_cell(canvas, colour, -17, held);
    canvas_cell(canvas, NULL, GAP, "");
}

static void put_models(struct canvas *canvas, const struct node_views *nodes, size_t most)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(map_free) struct map by_name = {0};
    AUTO_VEC VEC(struct model_sum *) models = {0};
    int width = sizeof("MODEL");
    FOR_EACH (node, *nodes) {
        struct model_sum *model = map_get(&by_name, (*node)->model);
        if (!model) {
            model = ARENA_NEW(&arena, struct model_sum);
            model->name = text_or((*node)->model, "-");
            map_put(&by_name, (*node)->model, model);
            VEC_PUSH(models, model);
            width = widen(width, model->name);
        }
        model->nodes++;
        use_totals_add(&model->totals, &(*node)->totals);
    }
    SORT(models, compare_models);

    width = LESSER(width, WIDEST_MODEL);
    int columns = canvas->screen.columns ? canvas->screen.columns : USUAL_COLUMNS;
    put_model(canvas, COLOUR_HEADING, width, "MODEL", "NODES", "HELD");
    canvas_end_line(canvas);
    for (size_t i = 0; i < LESSER(models.count, most); i++) {
        const struct model_sum *model = models.items[i];
        put_model(canvas, NULL, width, model->name, arena_printf(&arena, "%zu", model->nodes),
                  held_of(&arena, &model->totals));
        bar_put_totals(canvas, &model->totals, LESSER(columns - canvas->column, 48));
        canvas_end_line(canvas);
    }
    if (models.count > most) {
        canvas_put(canvas, COLOUR_FAINT, "and %zu more", models.count - most);
        canvas_end_line(canvas);
    }
    canvas_end_line(canvas);
}

static int compare_concern(const void *left, const void *right)
{
    const struct node_view *a = *(const struct node_view *const *)left,
                           *b = *(const struct node_view *const *)right;
    const int64_t *x = a->totals.milli, *y = b->totals.milli;
    int order = COMPARE(y[USE_OUT] + y[USE_STRANDED], x[USE_OUT] + x[USE_STRANDED]);
    order = order ? order : COMPARE(!a->outage, !b->outage);
    order = order ? order : COMPARE(y[USE_IDLE], x[USE_IDLE]);
    return order ? order : strcmp(a->name, b->name);
}

static void put_digest(struct canvas *canvas, const struct node_views *nodes, int most_lines)
{
    enum {
        LINES_FOR_MODELS = 12
    };
    int end = canvas->lines + most_lines;
    if (most_lines >= LINES_FOR_MODELS)
        put_models(canvas, nodes, (size_t)most_lines / 4);

    AUTO_VEC struct node_views chosen = {0};
    FOR_EACH (node, *nodes)
        VEC_PUSH(chosen, *node);
    SORT(chosen, compare_concern);
    chosen.count = LESSER(chosen.count, (size_t)GREATER(end - canvas->lines - 2, 1));
    put_nodes(canvas, &chosen, false);
    canvas_put(canvas, COLOUR_FAINT, "and %zu more, none worse off; `berth top --all` shows them",
               nodes->count - chosen.count);
    canvas_end_line(canvas);
}

void node_table_put(struct canvas *canvas, const struct node_views *nodes, int most_lines)
{
    if (nodes->count > 1 && nodes->count >= (size_t)most_lines) {
        put_digest(canvas, nodes, most_lines);
        return;
    }
    SCOPED(canvas_free) struct canvas detailed = {.screen = canvas->screen};
    put_nodes(&detailed, nodes, true);
    if (detailed.lines <= most_lines)
        canvas_append(canvas, &detailed);
    else
        put_nodes(canvas, nodes, false);
}
