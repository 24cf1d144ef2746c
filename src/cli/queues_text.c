#include "cli/queues_output.h"
#include "cli/terminal.h"
#include "explain/waiting.h"

#include <inttypes.h>

enum {
    QUEUE_COLUMNS = 4, /* after the figures */
    MOST_REJECTED_SHOWN = 20
};

static const char *const FIGURE_HEADINGS[FIGURE_COUNT] = {"HELD",  "TERMINATING", "PROMISED",
                                                          "ASKED", "GUARANTEED",  "MAX"};

struct tree_table {
    const struct queues_view *view;
    struct table table;
    bool shows[FIGURE_COUNT];
};

static void put_headings(struct table *table, const char *const *headings)
{
    for (; *headings; headings++)
        table_cell(table, "%s", *headings);
}

static void put_amount(struct table *table, const char *resource, wide milli)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (milli == FIGURE_UNSET)
        buffer_putc(&text, '-');
    else
        waiting_put_milli(&text, resource, milli);
    table_cell(table, "%s", buffer_text(&text));
}

static void put_wait(struct table *table, const struct pod *pod, int64_t now_ms)
{
    int64_t waited_ms = pod_waited_ms(pod, now_ms);
    table_cell(table, "%s", waited_ms < 0 ? "-" : terminal_age(&table->arena, waited_ms));
}

/* With NULL, those of a queue that has no figures at all. */
static void put_figures(struct tree_table *tree, const struct resource_figures *figures)
{
    table_cell(&tree->table, "%s", figures ? figures->name : "-");
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (tree->shows[figure])
            put_amount(&tree->table, figures ? figures->name : NULL,
                       figures ? figures->milli[figure] : FIGURE_UNSET);
}

static void put_counts(struct tree_table *tree, const struct queue_report *report)
{
    struct table *table = &tree->table;
    int64_t most = report->queue->terms.max_applications;
    table_cell(table, "%" PRId64 "%%", report->share / 10000);
    if (most)
        table_cell(table, "%zu/%" PRId64, report->running_applications, most);
    else
        table_cell(table, "%zu", report->running_applications);
    table_cell(table, "%zu", report->waiting_pods);
    put_wait(table, report->oldest_waiting, tree->view->now_ms);
}

static bool deserves_row(const struct queues_view *view, const struct resource_figures *figures)
{
    return figures->is_cards || figures->is_set || (view->is_detailed && figures->is_notable);
}

/* `branch` leads the queue's first row, and `trunk` whatever is under that. */
static void put_rows(struct tree_table *tree, const struct queue_report *report, const char *branch,
                     const char *trunk)
{
    struct table *table = &tree->table;
    const struct resource_figures *first = report->resources.count ? report->resources.items : NULL;
    table_cell(table, "%s%s", branch, *branch ? report->queue->name : report->queue->path);
    put_figures(tree, first);
    put_counts(tree, report);

    FOR_EACH (figures, report->resources) {
        if (figures == first || !deserves_row(tree->view, figures))
            continue;
        table_cell(table, "%s%s", trunk, report->children.count > 0 ? "│" : "");
        put_figures(tree, figures);
        for (int i = 0; i < QUEUE_COLUMNS; i++)
            table_cell(table, "%s", "");
    }
}

static void put_tree(struct tree_table *tree, const struct queue_report *report, const char *branch,
                     const char *trunk)
{
    struct arena *arena = &tree->table.arena;
    put_rows(tree, report, branch, trunk);
    for (size_t i = 0; i < report->children.count; i++) {
        bool is_last = i + 1 == report->children.count;
        put_tree(tree, report->children.items[i],
                 arena_printf(arena, "%s%s", trunk, is_last ? "└─ " : "├─ "),
                 arena_printf(arena, "%s%s", trunk, is_last ? "   " : "│  "));
    }
}

/* Most of the time nothing is terminating or promised, and the table is wide enough without. */
static bool deserves_column(const struct queue_report *top, enum figure figure)
{
    FOR_EACH (figures, top->resources)
        if (figures->milli[figure] > 0)
            return true;
    return figure != FIGURE_TERMINATING && figure != FIGURE_PROMISED;
}

static void print_tree(const struct queues_view *view)
{
    struct tree_table tree = {.view = view};
    put_headings(&tree.table, WORDS("QUEUE", "RESOURCE"));
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if ((tree.shows[figure] = deserves_column(view->top, figure)))
            table_cell(&tree.table, "%s", FIGURE_HEADINGS[figure]);
    put_headings(&tree.table, WORDS("SHARE", "APPS", "WAITING", "OLDEST"));
    tree.table.columns = tree.table.cells.count;

    put_tree(&tree, view->top, "", "");
    table_print(&tree.table);
    table_free(&tree.table);
}

static wide cards_of(const struct holdings *holdings)
{
    wide milli = 0;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        milli += holdings->usage.fixed[RESOURCE_GPU + vendor];
    return milli;
}

static void put_application(struct table *table, const struct queues_view *view,
                            const struct application_report *report)
{
    table_cell(table, "%s", report->key);
    table_cell(table, "%s", report->queue->path);
    table_cell(table, "%s", queue_books_user(view->survey->books, report->oldest));
    table_cell(table, "%zu", report->placed.count);
    put_amount(table, "cards", cards_of(&report->held));
    table_cell(table, "%zu", report->waiting.count);
    put_amount(table, "cards", cards_of(&report->asked));
    put_wait(table, report->waiting.count > 0 ? report->waiting.items[0] : NULL, view->now_ms);
}

static void print_applications(const struct queues_view *view)
{
    SCOPED(table_free)
    struct table table = table_begin(
        WORDS("APPLICATION", "QUEUE", "USER", "PODS", "GPUS", "WAITING", "GPUS ASKED", "OLDEST"));
    FOR_EACH (report, view->applications)
        put_application(&table, view, *report);
    terminal_line("%s", "");
    table_print(&table);
}

static void print_source(const struct queue_survey *survey)
{
    const struct object *source = survey->source;
    if (source && source->fault.text) {
        terminal_styled(STYLE_ALARM, "ConfigMap %s is bad: %s", source->key, source->fault.text);
        terminal_paragraph("", "A scheduler that is running keeps the last good file; one that "
                               "starts now places no pod. Below, each namespace is a queue.");
    } else if (source) {
        terminal_line("From ConfigMap %s.", source->key);
    } else {
        terminal_line("%s, so each namespace is a queue.", survey->is_source_unread
                                                               ? "No queue file could be read"
                                                               : "There is no queue file");
    }
    FOR_EACH (remark, survey->books->file->remarks)
        terminal_paragraph("Remark: ", *remark);
    terminal_line("%s", "");
}

static void print_rejected(const struct queues_view *view)
{
    size_t count = view->rejected.count;
    terminal_line("%s", "");
    terminal_styled(STYLE_ALARM, "%zu pod%s in no queue:", count, count == 1 ? " is" : "s are");
    for (size_t i = 0; i < LESSER(count, MOST_REJECTED_SHOWN); i++)
        terminal_line("  %s: %s", view->rejected.items[i]->pod->meta.key,
                      view->rejected.items[i]->rejection);
    if (count > MOST_REJECTED_SHOWN)
        terminal_line("  and %zu more, which -o json lists", count - MOST_REJECTED_SHOWN);
}

void queues_print_text(const struct queues_view *view)
{
    const struct queue_survey *survey = view->survey;
    print_source(survey);
    print_tree(view);
    if (view->is_detailed && view->applications.count > 0)
        print_applications(view);
    if (view->rejected.count > 0)
        print_rejected(view);
    if (survey->uncounted_pods > 0) {
        terminal_line("%s", "");
        terminal_line("Not counted: %zu pod%s of other schedulers; see --migrating-from %s.",
                      survey->uncounted_pods, plural((int64_t)survey->uncounted_pods),
                      survey->uncounted_scheduler);
    }
}
