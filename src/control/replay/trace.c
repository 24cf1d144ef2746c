#include "control/replay/trace.h"

#include <ctype.h>

#include "format/cell.h"
#include "model/quantity.h"
#include "model/queue/names.h"

#define NOWHERE SIZE_MAX
#define LONGEST_RUN_MS (INT64_C(1000) * INT32_MAX) /* that a pod can declare */

enum {
    MOST_GPUS = 100 * 1000,
    MOST_TITLE_ROWS = 20
};

/* The first four are in the order of a table with no header. */
enum column {
    COLUMN_ARRIVAL,
    COLUMN_RUN_TIME,
    COLUMN_GPUS,
    COLUMN_QUEUE,
    COLUMN_NAME,
    COLUMN_USER,
    COLUMN_DECLARED,
    COLUMN_PRIORITY,
    COLUMN_CPU,
    COLUMN_MEMORY,
    COLUMN_COUNT,
    FIRST_OPTIONAL_COLUMN = COLUMN_QUEUE
};

#define A_DURATION "seconds, or a duration such as 1h30m or 01:30:00"

static const struct {
    const char *label, *expected;
    const char *headings; /* as fold_heading leaves them, best first */
} COLUMNS[COLUMN_COUNT] = {
    {"arrival", "seconds, or a date with the year first such as 2026-01-02 15:04:05",
     "arrival arrivaltime submittime submit submitted submittedtime submissiontime timestamp"},
    {"run_time", A_DURATION, "runtime duration elapsed"},
    {"gpus", "a number of GPUs from 0 to 100000", "gpus numgpus gpu numgpu gpunum gpucount ngpus"},
    {"queue", NULL, "queue queuename vc tenant team namespace partition cluster"},
    {"name", NULL, "name jobname job jobid id"},
    {"user", NULL, "user username"},
    {"declared_run_time", A_DURATION, "declaredruntime declared timelimit walltime activedeadline"},
    {"priority", "a whole number of 32 bits", "priority"},
    {"cpu", "cores, such as 4 or 500m", "cpu cpus numcpus cpunum"},
    {"memory", "an amount with its unit, such as 16Gi", "memory mem"},
};

struct parser {
    struct arena *arena;
    char mark;
    const struct csv_row *header; /* or NULL */
    size_t places[COLUMN_COUNT];
    size_t dates, offsets; /* among the arrivals */
};

/* "Run time (s)" is "runtime". */
static const char *fold_heading(struct arena *arena, const char *heading)
{
    char *folded = arena_strdup(arena, heading), *end = folded, *last_word = folded;
    for (const char *c = heading; *c; c++) {
        if (!isalnum((unsigned char)*c))
            continue;
        last_word = c > heading && !isalnum((unsigned char)c[-1]) ? end : last_word;
        *end++ = (char)tolower((unsigned char)*c);
    }
    *end = '\0';
    if (words_contain(WORDS("s", "sec", "secs", "seconds"), last_word))
        *last_word = '\0';
    else if (text_ends_with(folded, "seconds"))
        *(end - strlen("seconds")) = '\0';
    return folded;
}

static size_t find_column(struct arena *arena, const struct csv_row *row, enum column column)
{
    struct texts headings = text_split(arena, COLUMNS[column].headings, ' ');
    FOR_EACH (heading, headings)
        for (size_t place = 0; place < row->cells.count; place++)
            if (text_equal(fold_heading(arena, row->cells.items[place]), *heading))
                return place;
    return NOWHERE;
}

/* The row near the top that has most of the headings, if any has two. */
static const struct csv_row *find_header(struct arena *arena, const struct csv *csv)
{
    const struct csv_row *best = NULL;
    size_t most = 1;
    for (size_t i = 0; i < LESSER(csv->rows.count, MOST_TITLE_ROWS); i++) {
        size_t known = 0;
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            known += find_column(arena, &csv->rows.items[i], column) != NOWHERE;
        if (known > most && !isdigit((unsigned char)*csv->rows.items[i].cells.items[0])) {
            most = known;
            best = &csv->rows.items[i];
        }
    }
    return best;
}

static int place_columns(struct parser *parser, struct error *err)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        parser->places[column] = parser->header ? find_column(parser->arena, parser->header, column)
                                 : column <= COLUMN_QUEUE ? column
                                                          : NOWHERE;
        if (parser->header && column < FIRST_OPTIONAL_COLUMN && parser->places[column] == NOWHERE)
            return error_set(err,
                             "line %zu: no column is called %s; a trace needs arrival, run_time "
                             "and gpus",
                             parser->header->line, COLUMNS[column].label);
    }
    return 0;
}

static struct texts list_unused(const struct parser *parser)
{
    struct texts unused = {0};
    if (!parser->header)
        return unused;

    struct texts cells = parser->header->cells;
    unused.items = arena_alloc(parser->arena, cells.count, sizeof(*unused.items));
    for (size_t place = 0; place < cells.count; place++) {
        bool is_used = !*cells.items[place];
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            is_used |= parser->places[column] == place;
        if (!is_used)
            unused.items[unused.count++] = cells.items[place];
    }
    return unused;
}

static bool parse_arrival(struct parser *parser, const char *text, int64_t *ret_ms)
{
    bool is_date = cell_to_date(text, ret_ms);
    if (!is_date && !cell_to_duration(text, parser->mark, ret_ms))
        return false;
    ++*(is_date ? &parser->dates : &parser->offsets);
    return true;
}

static bool parse_run_time(const struct parser *parser, const char *text, int64_t *ret_ms)
{
    return cell_to_duration(text, parser->mark, ret_ms) && *ret_ms <= LONGEST_RUN_MS;
}

static bool parse_priority(const struct parser *parser, const char *text, int32_t *ret)
{
    int64_t milli;
    if (!cell_to_milli(text + (*text == '-'), parser->mark, &milli) || milli % 1000 != 0 ||
        milli / 1000 > INT32_MAX)
        return false;
    *ret = (int32_t)((*text == '-' ? -milli : milli) / 1000);
    return true;
}

static bool parse_cpu(const struct parser *parser, const char *text, int64_t *ret_milli)
{
    wide milli;
    if (cell_to_milli(text, parser->mark, ret_milli))
        return true;
    if (!quantity_parse(text, &milli) || milli < 0)
        return false;
    *ret_milli = wide_clamp(milli);
    return true;
}

/* A small bare number is surely not bytes, and could be either MiB or GiB. */
static bool parse_memory(const char *text, int64_t *ret_bytes)
{
    wide milli;
    if (!quantity_parse(text, &milli) || milli < 0)
        return false;
    *ret_bytes = quantity_units(milli);
    return *ret_bytes == 0 || *ret_bytes >= 4 << 20 ||
           isalpha((unsigned char)text[strlen(text) - 1]);
}

static bool parse_cell(struct parser *parser, enum column column, const char *text,
                       struct trace_job *job)
{
    switch (column) {
    case COLUMN_ARRIVAL:
        return parse_arrival(parser, text, &job->arrival_ms);
    case COLUMN_RUN_TIME:
        return parse_run_time(parser, text, &job->run_ms);
    case COLUMN_GPUS:
        return cell_to_milli(text, parser->mark, &job->gpus_milli) &&
               job->gpus_milli <= MOST_GPUS * INT64_C(1000);
    case COLUMN_DECLARED:
        return strcasecmp(text, "unlimited") == 0 ||
               parse_run_time(parser, text, &job->declared_ms);
    case COLUMN_PRIORITY:
        return parse_priority(parser, text, &job->priority);
    case COLUMN_CPU:
        return parse_cpu(parser, text, &job->cpu_milli);
    case COLUMN_MEMORY:
        return parse_memory(text, &job->memory_bytes);
    case COLUMN_QUEUE:
        job->queue = queue_name_fold(parser->arena, text);
        return true;
    default:
        *(column == COLUMN_NAME ? &job->name : &job->user) = text;
        return true;
    }
}

static int parse_row(struct parser *parser, const struct csv_row *row, struct trace_job *job,
                     struct error *err)
{
    size_t width = parser->header ? parser->header->cells.count : COLUMN_QUEUE + 1;
    if (row->cells.count > width)
        return error_set(err, "line %zu, column %zu: %s", row->line, width + 1,
                         parser->header ? "it has no heading"
                                        : "a trace with over four columns needs a header that "
                                          "names arrival, run_time and gpus");

    *job = (struct trace_job){row->line, "", "", .queue = "default"};
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        size_t place = parser->places[column];
        const char *text = place < row->cells.count ? row->cells.items[place] : "";
        if ((*text || column < FIRST_OPTIONAL_COLUMN) && !parse_cell(parser, column, text, job))
            return error_set(err, "line %zu, column %zu (%s): expected %s, not \"%.*s\"", row->line,
                             place + 1, COLUMNS[column].label, COLUMNS[column].expected,
                             (int)text_cut_length(text, 80), text);
    }
    if (parser->dates > 0 && parser->offsets > 0)
        return error_set(err, "line %zu, column %zu (arrival): dates and seconds are mixed",
                         row->line, parser->places[COLUMN_ARRIVAL] + 1);
    return 0;
}

/* A comment, or the header again where files were joined. */
static bool is_aside(const struct parser *parser, const struct csv_row *row)
{
    if (row->cells.items[0][0] == '#' &&
        (row->cells.count == 1 || parser->places[COLUMN_NAME] != 0))
        return true;
    size_t place = parser->places[COLUMN_ARRIVAL];
    return parser->header && place < row->cells.count &&
           text_equal(row->cells.items[place], parser->header->cells.items[place]);
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct trace_job *a = left, *b = right;
    return a->arrival_ms != b->arrival_ms ? COMPARE(a->arrival_ms, b->arrival_ms)
                                          : COMPARE(a->line, b->line);
}

/* Spreadsheets count days from 1900. These are those of the years 2000 to 2099. */
static bool looks_like_days(const struct trace *trace)
{
    bool has_fraction = false;
    FOR_EACH (job, trace->jobs) {
        if (job->arrival_ms < INT64_C(36526000) || job->arrival_ms > INT64_C(73050000))
            return false;
        has_fraction |= job->arrival_ms % 1000 != 0;
    }
    return has_fraction;
}

int trace_parse(struct arena *arena, const struct csv *csv, struct trace *ret, struct error *err)
{
    struct parser parser = {arena, csv->separator == ';' ? ',' : '.',
                            .header = find_header(arena, csv)};
    if (place_columns(&parser, err) < 0)
        return -1;

    struct trace trace = {.has_declared = parser.places[COLUMN_DECLARED] != NOWHERE,
                          .unused_columns = list_unused(&parser)};
    trace.jobs.items = arena_alloc(arena, csv->rows.count, sizeof(*trace.jobs.items));
    FOR_EACH (row, csv->rows)
        if ((!parser.header || row > parser.header) && !is_aside(&parser, row) &&
            parse_row(&parser, row, &trace.jobs.items[trace.jobs.count++], err) < 0)
            return -1;
    if (trace.jobs.count == 0)
        return error_set(err, "it has no jobs");

    trace.may_count_days = looks_like_days(&trace);
    SORT(trace.jobs, compare_arrivals);
    int64_t first_ms = trace.jobs.items[0].arrival_ms;
    FOR_EACH (job, trace.jobs)
        job->arrival_ms -= first_ms;
    *ret = trace;
    return 0;
}

void trace_declare(struct trace *trace, int64_t factor_milli)
{
    FOR_EACH (job, trace->jobs) {
        wide declared_ms = ((wide)GREATER(job->run_ms, 1) * factor_milli + 999) / 1000;
        job->declared_ms = (int64_t)LESSER(declared_ms, LONGEST_RUN_MS);
    }
}
