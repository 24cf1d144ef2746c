#include "cli/overview_json.h"

static void write_uses(struct json_writer *json, const struct use_totals *totals)
{
    static const char *const keys[USE_COUNT] = {"heldMilli", "idleMilli", "spareMilli",
                                                "strandedMilli", "outMilli"};
    json_int(json, "cards", totals->cards);
    for (enum use use = 0; use < USE_COUNT; use++)
        json_int(json, keys[use], totals->milli[use]);
}

void overview_write_summary(struct json_writer *json, const struct overview *overview)
{
    json_begin_object(json, "totals");
    json_int(json, "nodes", (int64_t)overview->all_nodes);
    json_int(json, "gpuNodes", (int64_t)overview->nodes.count);
    write_uses(json, &overview->totals);
    json_int(json, "waitingPods", (int64_t)overview->waiting_pods);
    json_int(json, "waitingMilli", overview->waiting_milli);
    json_end_object(json);

    json_string(json, "teamsAre", overview->teams_are_queues ? "queues" : "namespaces");
    json_begin_array(json, "teams");
    FOR_EACH (team, overview->teams) {
        json_begin_object(json, NULL);
        json_string(json, "name", (*team)->name);
        json_int(json, "heldMilli", (*team)->held_milli);
        json_int(json, "pods", (int64_t)(*team)->pods);
        json_int(json, "waitingPods", (int64_t)(*team)->waiting_pods);
        json_end_object(json);
    }
    json_end_array(json);
}

void overview_write_team(struct json_writer *json, const char *key, const struct team *team,
                         enum team_form form)
{
    if (form == TEAM_BY_NAME)
        json_string(json, key, team ? team->name : NULL);
    else
        json_int(json, key, team ? (int64_t)team->position : -1);
}

void overview_write_waiting(struct json_writer *json, const struct overview *overview,
                            enum team_form form)
{
    json_begin_array(json, "waiting");
    FOR_EACH (row, overview->waiting) {
        json_begin_object(json, NULL);
        json_string(json, "namespace", row->ns);
        json_string(json, "name", row->name);
        json_string(json, "owner", row->owner);
        overview_write_team(json, "team", row->team, form);
        json_int(json, "pods", (int64_t)row->pods);
        json_int(json, "milli", row->milli);
        json_string(json, "asks", row->asks);
        json_int(json, "sinceMs", row->since_ms);
        json_bool(json, "stuck", row->is_stuck);
        json_string(json, "message", row->message);
        json_end_object(json);
    }
    json_end_array(json);
    json_int(json, "moreWaiting", (int64_t)overview->unlisted_pods);
}

const char *card_state_name(const struct card_view *card)
{
    return card->rest == USE_HELD ? "full" : USE_NAMES[card->rest];
}

static void write_holder(struct json_writer *json, const struct card_holder *holder)
{
    json_begin_object(json, NULL);
    json_string(json, "namespace", holder->ns);
    json_string(json, "name", holder->name);
    overview_write_team(json, "team", holder->team, TEAM_BY_NAME);
    json_int(json, "milli", holder->milli);
    json_int(json, "memoryMiB", holder->memory_mib);
    json_int(json, "cores", holder->cores);
    json_bool(json, "guessed", holder->is_guessed);
    json_end_object(json);
}

static void write_card(struct json_writer *json, const struct card_view *card)
{
    json_begin_object(json, NULL);
    json_string(json, "id", card->id);
    json_string(json, "model", card->model);
    json_int(json, "memoryMiB", card->memory_mib);
    json_string(json, "state", card_state_name(card));
    json_string(json, "fault", card->fault);
    json_int(json, "heldMilli", card->held_milli);
    json_begin_array(json, "holders");
    FOR_EACH (holder, card->holders)
        write_holder(json, holder);
    json_end_array(json);
    json_end_object(json);
}

static void write_stock(struct json_writer *json, const char *key, struct node_stock stock)
{
    json_begin_object(json, key);
    json_int(json, "allocatable", stock.allocatable);
    json_int(json, "free", stock.free);
    json_end_object(json);
}

void overview_write_node(struct json_writer *json, const struct node_view *node)
{
    json_begin_object(json, NULL);
    json_string(json, "name", node->name);
    json_string(json, "mode", node->mode);
    json_string(json, "model", node->model);
    json_string(json, "out", node->outage);
    json_string(json, "stranded", node->stranding);
    json_int(json, "moreCards", node->totals.cards - (int64_t)node->cards.count);
    write_stock(json, "cpuMilli", node->cpu_milli);
    write_stock(json, "memoryBytes", node->memory_bytes);
    json_begin_object(json, "totals");
    write_uses(json, &node->totals);
    json_end_object(json);
    json_begin_array(json, "cards");
    FOR_EACH (card, node->cards)
        write_card(json, card);
    json_end_array(json);
    json_end_object(json);
}

void overview_write_gaps(struct json_writer *json, struct problem problem,
                         const struct text_list *unread)
{
    if (problem.kind) {
        json_begin_object(json, "problem");
        json_string(json, "kind", problem.kind);
        json_string(json, "message", problem.message);
        json_end_object(json);
    } else {
        json_string(json, "problem", NULL);
    }
    json_strings(json, "unread", unread);
}
