#include <stdio.h>

#include "cli/plan_moves.h"
#include "cli/terminal.h"

enum {
    MOST_NAMED = 4
};

static void begin_pod(struct json_writer *json, const struct pod *pod)
{
    json_begin_object(json, NULL);
    json_string(json, "namespace", pod->meta.ns->text);
    json_string(json, "name", pod->meta.name);
}

static void write_moves(struct json_writer *json, const struct defragmentation *found)
{
    json_begin_array(json, "moves");
    FOR_EACH (step, found->steps) {
        FOR_EACH (move, step->moves) {
            begin_pod(json, move->pod);
            json_string(json, "from", move->pod->node_name->text);
            json_string(json, "to", move->to->node_name->text);
            allocation_write(json, "gpus", move->to->allocation);
            json_int(json, "step", step - found->steps.items);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void write_step(struct json_writer *json, const struct step *step)
{
    json_begin_object(json, NULL);
    json_begin_array(json, "starts");
    FOR_EACH (hold, step->starts) {
        begin_pod(json, (*hold)->pod);
        json_string(json, "node", (*hold)->node_name->text);
        allocation_write(json, "gpus", (*hold)->allocation);
        json_end_object(json);
    }
    json_end_array(json);
    json_bool(json, "proven", step->is_fewest);
    json_strings(json, "commands", &step->commands);
    json_end_object(json);
}

static void write_stalemate(struct json_writer *json, const struct stalemate *stalemate)
{
    json_begin_object(json, NULL);
    json_begin_array(json, "pods");
    FOR_EACH (pod, stalemate->pods)
        json_string(json, NULL, (*pod)->meta.key);
    json_end_array(json);
    json_string(json, "message", stalemate->message);
    json_bool(json, "proven", stalemate->is_proven);
    json_begin_array(json, "inTheWay");
    FOR_EACH (hindrance, stalemate->hindrances) {
        begin_pod(json, hindrance->pod);
        json_string(json, "reason", hindrance->reason);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void plan_moves_write(struct json_writer *json, const struct defragmentation *found)
{
    write_moves(json, found);
    json_begin_array(json, "steps");
    FOR_EACH (step, found->steps)
        write_step(json, step);
    json_end_array(json);
    json_begin_array(json, "unhelped");
    FOR_EACH (stalemate, found->stalemates)
        write_stalemate(json, stalemate);
    json_end_array(json);
}

/* "gpu-1 (cards 0,2)". */
static const char *describe_place(struct arena *arena, const struct cluster *cluster, symbol node,
                                  struct allocation allocation)
{
    const struct inventory *inventory = &cluster_node(cluster, node->text)->node->inventory;
    SCOPED(buffer_free) struct buffer cards = {0};
    int64_t count = 0;
    FOR_EACH (card, inventory->cards) {
        bool is_held = false;
        FOR_EACH (grant, allocation)
            is_held |= grant->uuid == card->uuid;
        if (is_held)
            buffer_printf(&cards, "%s%d", count++ ? "," : "", card->index);
    }
    return count ? arena_printf(arena, "%s (card%s %s)", node->text, plural(count), cards.bytes)
                 : node->text;
}

static void print_step(const struct step *step, size_t number, const struct cluster *cluster)
{
    SCOPED(arena_free) struct arena arena = {0};
    terminal_styled(STYLE_HEADING, "Step %zu: move %zu pod%s%s", number, step->moves.count,
                    plural((int64_t)step->moves.count),
                    step->is_fewest ? "" : " (not proven to be the fewest)");
    FOR_EACH (move, step->moves)
        terminal_line("  move %s from %s, likely to %s", move->pod->meta.key,
                      describe_place(&arena, cluster, move->pod->node_name, move->pod->allocation),
                      describe_place(&arena, cluster, move->to->node_name, move->to->allocation));
    FOR_EACH (hold, step->starts)
        terminal_line("  then %s starts on %s", (*hold)->meta.key,
                      describe_place(&arena, cluster, (*hold)->node_name, (*hold)->allocation));
    putchar('\n');
    FOR_EACH (command, step->commands)
        terminal_styled(STYLE_COMMAND, "    %s", *command);
    putchar('\n');
}

static void print_stalemate(const struct stalemate *stalemate)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_VEC struct text_list keys = {0};
    FOR_EACH (pod, stalemate->pods)
        VEC_PUSH(keys, (*pod)->meta.key);
    terminal_line("  %s", text_list_join(&arena, &keys, MOST_NAMED));
    terminal_line("    %s", stalemate->message);
    FOR_EACH (hindrance, stalemate->hindrances)
        terminal_line("      %s %s", hindrance->pod->meta.key, hindrance->reason);
}

void plan_moves_print(const struct defragmentation *found, const struct cluster *cluster)
{
    if (found->steps.count + found->stalemates.count == 0) {
        puts("No pod needs to move.");
        return;
    }

    size_t moves = 0, starts = 0, unhelped = 0;
    putchar('\n');
    FOR_EACH (step, found->steps) {
        print_step(step, (size_t)(step - found->steps.items) + 1, cluster);
        moves += step->moves.count;
        starts += step->starts.count;
    }
    if (found->stalemates.count > 0)
        puts("Not helped by moves:");
    FOR_EACH (stalemate, found->stalemates) {
        print_stalemate(stalemate);
        unhelped += stalemate->pods.count;
    }
    if (unhelped > 0)
        putchar('\n');
    if (moves == 0)
        puts("Found no moves that would let a waiting pod start.");
    else
        printf(
            "Moving %zu pod%s would let %zu of %zu waiting start. A pod that moves starts again.\n",
            moves, plural((int64_t)moves), starts, starts + unhelped);
}
