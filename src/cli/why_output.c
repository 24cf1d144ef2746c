#include "cli/why_output.h"

#include <stdio.h>

#include "cli/terminal.h"

/* So that a pod's answer is one screen, however many nodes there are. */
enum {
    MOST_FEASIBLE_NAMED = 10,
    MOST_NAMED_IN_GROUP = 3,
    GROUP_LINES = 14,
};

static void write_fix(struct json_writer *json, const struct fix *fix)
{
    json_begin_object(json, NULL);
    json_string(json, "summary", fix->summary);
    json_string(json, "node", fix->node);
    json_strings(json, "commands",
                 &(struct text_list){fix->commands.items, .count = fix->commands.count});
    json_tree(json, "patch", fix->patch);
    json_string(json, "caveat", text_or(fix->caveat, ""));
    json_end_object(json);
}

void why_write_json(struct json_writer *json, const struct answer *answer)
{
    json_begin_object(json, NULL);
    json_string(json, "namespace", answer->pod->meta.ns->text);
    json_string(json, "name", answer->pod->meta.name);
    json_strings(json, "feasibleNodes", &answer->feasible);
    json_string(json, "message", answer->message);
    json_begin_array(json, "fixes");
    FOR_EACH (fix, answer->details->fixes)
        write_fix(json, fix);
    json_end_array(json);

    json_begin_array(json, "blockers");
    FOR_EACH (group, answer->details->groups) {
        json_begin_object(json, NULL);
        json_int(json, "nodeCount", (int64_t)group->node_count);
        json_strings(json, "nodes", &group->nodes);
        json_strings(json, "reasons", &group->reasons);
        json_end_object(json);
    }
    json_end_array(json);
    json_string(json, "gang", text_or(answer->details->gang, ""));
    json_string(json, "heldBack", text_or(answer->held_back, ""));
    json_end_object(json);
}

static void print_group(struct inquiry *inquiry, const struct blocked_group *group)
{
    struct text_list named = {group->nodes.items,
                              .count = LESSER(group->nodes.count, MOST_NAMED_IN_GROUP)};
    const char *names = text_list_join(&inquiry->arena, &named, MOST_NAMED_IN_GROUP);
    if (group->node_count == 1)
        terminal_styled(STYLE_HEADING, "  %s", names);
    else
        terminal_styled(STYLE_HEADING, "  %zu nodes: %s%s; on the first:", group->node_count, names,
                        group->node_count > named.count ? ", ..." : "");
    FOR_EACH (reason, group->reasons)
        terminal_paragraph("    - ", *reason);
}

static void print_groups(struct inquiry *inquiry, const struct details *details)
{
    size_t lines = 0, hidden_groups = 0, hidden_nodes = 0;
    FOR_EACH (group, details->groups) {
        lines += 1 + group->reasons.count;
        if (group == details->groups.items || lines <= GROUP_LINES) {
            print_group(inquiry, group);
        } else {
            hidden_groups++;
            hidden_nodes += group->node_count;
        }
    }
    if (hidden_groups > 0)
        terminal_styled(STYLE_FAINT,
                        "  %zu more node%s in %zu group%s, further from fitting; -o json has them",
                        hidden_nodes, plural((int64_t)hidden_nodes), hidden_groups,
                        plural((int64_t)hidden_groups));
}

static void print_fixes(struct inquiry *inquiry, const struct fixes *fixes)
{
    if (fixes->count > 0)
        terminal_styled(STYLE_HEADING, "  %s makes it fit; nothing has been applied:",
                        fixes->count > 1 ? "Each of these" : "This");
    FOR_EACH (fix, *fixes) {
        terminal_paragraph(
            inquiry_text(inquiry, "  %d. ", (int)(fix - fixes->items) + 1),
            inquiry_text(inquiry, "%s It then fits on %s.", fix->summary, fix->node));
        FOR_EACH (command, fix->commands)
            terminal_styled(STYLE_COMMAND, "       %s", *command);
        if (fix->caveat)
            terminal_paragraph("     ", fix->caveat);
    }
}

void why_print_text(struct inquiry *inquiry, const struct answer *answer, size_t alike)
{
    const struct details *details = answer->details;
    const char *key = answer->pod->meta.key;
    const char *others = alike ? inquiry_text(inquiry, " (and %zu more like it)", alike) : "";
    size_t nodes = inquiry->cluster->nodes.count;
    if (answer->feasible.count > 0) {
        terminal_line("%s%s fits on %zu of %zu node%s: %s", key, others, answer->feasible.count,
                      nodes, plural((int64_t)nodes),
                      text_list_join(&inquiry->arena, &answer->feasible, MOST_FEASIBLE_NAMED));
    } else {
        terminal_styled(STYLE_ALARM, "%s%s %s:", key, others,
                        answer->is_judged ? "fits on no node" : "cannot be judged");
        terminal_paragraph("  ", answer->message);
    }
    if (details->gang && (answer->feasible.count > 0 || details->gang != answer->message))
        terminal_paragraph("  ", details->gang);
    if (answer->held_back)
        terminal_paragraph("  ", answer->held_back);
    if (answer->remark)
        terminal_paragraph("  ", answer->remark);

    if (details->groups.count > 0)
        putchar('\n');
    print_groups(inquiry, details);
    if (details->fixes.count > 0)
        putchar('\n');
    print_fixes(inquiry, &details->fixes);
    if (details->groups.count > 0 && details->fixes.count == 0 && !details->gang)
        terminal_line("  No small change was found that makes it fit; `berth doctor` looks for a "
                      "deeper cause.");
}
