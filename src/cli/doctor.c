#include <stdio.h>

#include "cli/checkup.h"
#include "cli/cli.h"
#include "cli/doctor_json.h"
#include "cli/terminal.h"

enum {
    MOST_FINDINGS = 30,
    MOST_NAMED = 4,
    MOST_LISTED = 10,
};

static void print_json(const struct report *report, const struct text_list *unread)
{
    SCOPED(buffer_free) struct buffer out = {0};
    doctor_write_json(&(struct json_writer){.out = &out, .indented = true}, report, unread);
    puts(out.bytes);
}

static void print_finding(struct arena *arena, const struct finding *finding)
{
    static const char indent[] = "            ";
    terminal_styled(STYLE_ALARM, "%s", finding->cause);
    terminal_paragraph("  ", finding->summary);
    terminal_paragraph("  At fault: ", text_list_join(arena, &finding->culprits, MOST_NAMED));
    if (finding->affected.count > 0)
        terminal_paragraph("  Affects:  ", text_list_join(arena, &finding->affected, MOST_NAMED));
    FOR_EACH (line, finding->evidence)
        terminal_paragraph(line == finding->evidence.items ? "  Evidence: - " : "            - ",
                           *line);
    FOR_EACH (advice, finding->fix) {
        if (advice->is_command)
            terminal_styled(STYLE_COMMAND, "%s  %s", indent, advice->text);
        else
            terminal_paragraph(advice == finding->fix.items ? "  Fix:      " : indent,
                               advice->text);
    }
    putchar('\n');
}

static void print_list(const char *heading, const struct text_list *lines)
{
    if (lines->count == 0)
        return;
    terminal_styled(STYLE_HEADING, "%s", heading);
    for (size_t i = 0; i < LESSER(lines->count, MOST_LISTED); i++)
        terminal_paragraph("  - ", lines->items[i]);
    if (lines->count > MOST_LISTED)
        terminal_line("  and %zu more, which -o json lists", lines->count - MOST_LISTED);
    putchar('\n');
}

static void print_text(struct arena *arena, const struct checkup *checkup,
                       const struct text_list *unread)
{
    const struct report *report = &checkup->report;
    AUTO_VEC struct text_list waiting = {0};
    for (size_t i = 0; i < LESSER(report->findings.count, MOST_FINDINGS); i++)
        print_finding(arena, report->findings.items[i]);
    if (report->findings.count > MOST_FINDINGS)
        printf("And %zu more findings, which -o json lists.\n\n",
               report->findings.count - MOST_FINDINGS);
    FOR_EACH (waiter, report->waiting)
        VEC_PUSH(waiting, arena_printf(arena, "%s: %s", waiter->ref, waiter->message));
    print_list("Waiting, with no fault found (`berth why` says more):", &waiting);
    print_list("Not read:", unread);

    const struct cluster *cluster = checkup->snapshot.cluster;
    size_t found = report->findings.count, nodes = cluster->nodes.count,
           pods = cluster->objects[KIND_POD].count;
    terminal_line("%s finding%s in %zu node%s and %zu pod%s.",
                  found ? arena_printf(arena, "%zu", found) : "No", plural((int64_t)found), nodes,
                  plural((int64_t)nodes), pods, plural((int64_t)pods));
}

static int run(struct invocation *invocation, struct error *err)
{
    SCOPED(checkup_free) struct checkup checkup = {0};
    if (flags_parse(invocation, checkup_flags(&invocation->arena, &checkup, true), 0, err) < 0 ||
        checkup_run(&checkup, err) < 0)
        return -1;

    AUTO_VEC struct text_list unread = {0};
    checkup_list_unread(&checkup.snapshot, &checkup.report, &unread);
    if (checkup.snapshot.output == OUTPUT_JSON)
        print_json(&checkup.report, &unread);
    else
        print_text(&invocation->arena, &checkup, &unread);
    return checkup.report.findings.count > 0 ? EXIT_FINDINGS : EXIT_ALL_WELL;
}

const struct command COMMAND_DOCTOR = {
    .name = "doctor",
    .operands = "",
    .summary = "Find the root cause of whatever is stuck, and what mends it",
    .description =
        "Follows each symptom in the cluster to its cause, and gives one finding for each cause,\n"
        "worst first. It writes nothing. Exits with 1 if there are findings.",
    .example = "berth doctor -n research",
    .run = run,
};
