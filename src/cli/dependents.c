#include "explain/dependents/dependents.h"

#include <stdio.h>

#include "cli/cli.h"
#include "cli/snapshot.h"
#include "cli/terminal.h"
#include "format/json_writer.h"

enum {
    MOST_NAMED = 4
};

struct reckoning {
    const struct departure *departure;
    VEC(const struct dependent *) shown;
    struct text_list unread;
    bool is_complete; /* what is unread cannot hide a dependent */
};

static void reckoning_free(struct reckoning *reckoning)
{
    VEC_FREE(reckoning->shown);
    VEC_FREE(reckoning->unread);
}

static bool was_read(const struct snapshot *snapshot, enum kind kind)
{
    enum kind_state state = snapshot->seen[kind];
    bool is_narrowed = snapshot->ns && !snapshot->all_namespaces &&
                       text_equal(snapshot->ns, snapshot->seen_namespace);
    return state == STATE_READY || state == STATE_ABSENT || (state == STATE_PARTIAL && is_narrowed);
}

/* Files other than a dump are all that was asked about, so a kind that they lack is only noted. */
static void list_unread(struct snapshot *snapshot, struct reckoning *reckoning)
{
    bool kinds[KIND_API_COUNT] = {0};
    reckoning->is_complete = true;
    for (size_t i = 0; i < DEPENDENTS_KIND_COUNT; i++) {
        enum kind kind = DEPENDENTS_KINDS[i];
        kinds[kind] = !was_read(snapshot, kind);
        if (kinds[kind] && (snapshot->client || snapshot->intake.dump_header))
            reckoning->is_complete = false;
    }
    snapshot_list_unread_of(snapshot, kinds, &reckoning->unread);
}

static void write_dependent(struct json_writer *json, const struct departure *departure,
                            const struct dependent *dependent)
{
    json_begin_object(json, NULL);
    json_string(json, "object", dependent->ref);
    json_strings(json, "templates", &dependent->templates);
    json_strings(json, "pods", &dependent->pods);
    json_begin_array(json, "reasons");
    for (enum tie tie = 0; tie < TIE_COUNT; tie++) {
        if (dependent->to[tie].count == 0)
            continue;
        struct tie_words words = dependent_explain(departure, dependent, tie);
        json_begin_object(json, NULL);
        json_string(json, "reason", words.reason);
        json_strings(json, "on", &dependent->to[tie]);
        json_string(json, "message", words.why);
        json_string(json, "fix", words.fix);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void print_json(const struct reckoning *reckoning)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out, .indented = true};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "dependents");
    FOR_EACH (dependent, reckoning->shown)
        write_dependent(&json, reckoning->departure, *dependent);
    json_end_array(&json);
    json_strings(&json, "unread", &reckoning->unread);
    json_bool(&json, "complete", reckoning->is_complete);
    json_end_object(&json);
    puts(out.bytes);
}

static void print_dependent(const struct departure *departure, const struct dependent *dependent)
{
    terminal_styled(STYLE_HEADING, "%s", dependent->ref);
    if (dependent->pods.count > 0 && !text_equal(dependent->pods.items[0], dependent->ref))
        terminal_paragraph(
            "  Pods: ", text_list_join(&departure->inquiry->arena, &dependent->pods, MOST_NAMED));
    for (enum tie tie = 0; tie < TIE_COUNT; tie++) {
        if (dependent->to[tie].count == 0)
            continue;
        struct tie_words words = dependent_explain(departure, dependent, tie);
        terminal_paragraph("  Why:  ", words.why);
        terminal_paragraph("  Fix:  ", words.fix);
    }
    putchar('\n');
}

static void print_text(const struct reckoning *reckoning)
{
    const struct departure *departure = reckoning->departure;
    FOR_EACH (dependent, reckoning->shown)
        print_dependent(departure, *dependent);
    FOR_EACH (line, reckoning->unread)
        terminal_paragraph("Not read: ", *line);

    size_t count = reckoning->shown.count;
    const char *where =
        departure->only ? inquiry_text(departure->inquiry, " on %s", departure->only->name->text)
                        : "";
    if (count > 0)
        terminal_line("%zu workload%s on berth%s.", count, count == 1 ? " depends" : "s depend",
                      where);
    else if (reckoning->is_complete)
        terminal_line("Nothing%s depends on berth%s.",
                      reckoning->unread.count > 0 ? " in the input" : "", where);
    else
        terminal_line("What was not read may depend on berth%s. Nothing else does.", where);
}

static int report(struct snapshot *snapshot, const struct departure *departure)
{
    SCOPED(dependents_free) struct dependents dependents = dependents_find(departure);
    SCOPED(reckoning_free) struct reckoning reckoning = {.departure = departure};
    FOR_EACH (dependent, dependents)
        if (snapshot_covers(snapshot, (*dependent)->ns))
            VEC_PUSH(reckoning.shown, *dependent);
    list_unread(snapshot, &reckoning);
    (snapshot->output == OUTPUT_JSON ? print_json : print_text)(&reckoning);
    return reckoning.shown.count == 0 && reckoning.is_complete ? EXIT_ALL_WELL : EXIT_FINDINGS;
}

static int find_node(const struct snapshot *snapshot, const char *name, const struct host **ret,
                     struct error *err)
{
    if (!was_read(snapshot, KIND_NODE))
        return error_set(err, "--node needs the nodes, which could not be read");
    if (!(*ret = cluster_node(snapshot->cluster, name)))
        return error_set(err, "--node: there is no node \"%s\"", name);
    return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
    SCOPED(snapshot_free) struct snapshot snapshot = {.depth = NEEDED_FOR_DEPENDENTS};
    const char *node_name = NULL, *given_names = NULL;
    const struct flag flags[] = {
        {.more = snapshot_flags(&invocation->arena, &snapshot, true)},
        {"node", 0, "NAME", "Only what stands in the way of giving this node to a vendor's plugin.",
         .text = &node_name},
        {"scheduler-name", 0, "A,B",
         "The names that mean berth. Default: berth, and those its Deployment has.",
         .text = &given_names},
        {0},
    };
    const struct host *only = NULL;
    if (flags_parse(invocation, flags, 0, err) < 0 || snapshot_load(&snapshot, err) < 0 ||
        (node_name && find_node(&snapshot, node_name, &only, err) < 0))
        return -1;

    SCOPED(inquiry_free)
    struct inquiry inquiry = snapshot_inquiry(&snapshot, (struct engine_settings){0});
    struct texts names = given_names ? text_split(&invocation->arena, given_names, ',')
                                     : dependents_scheduler_names(&inquiry);
    if (names.count == 0)
        return error_set(err, "--scheduler-name needs at least one name");
    SCOPED(departure_free) struct departure departure = departure_plan(&inquiry, names, only);
    return report(&snapshot, &departure);
}

const struct command COMMAND_DEPENDENTS = {
    .name = "dependents",
    .operands = "",
    .summary = "List what depends on berth, before it is uninstalled",
    .description =
        "Lists the pods and templates that depend on berth, each with why and what to do. It "
        "writes\n"
        "nothing. Exits with 1 if there are any, or if a kind that could hold some cannot be read.",
    .example = "berth dependents --node gpu-1",
    .run = run,
};
