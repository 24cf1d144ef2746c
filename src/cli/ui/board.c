#include "cli/ui/board.h"

#include "cli/overview_json.h"
#include "cli/queues_output.h"
#include "cli/why_output.h"
#include "explain/overview/upgrades.h"

enum {
    MOST_WAITING = 500
};

static void write_card(struct json_writer *json, const struct card_view *card)
{
    json_begin_array(json, NULL);
    json_string(json, NULL, card_state_name(card));
    FOR_EACH (holder, card->holders) {
        overview_write_team(json, NULL, holder->team, TEAM_BY_POSITION);
        json_int(json, NULL, holder->milli);
    }
    json_end_array(json);
}

/* With no holder's name, which at 5,000 nodes would be most of the document. */
static void write_node(struct json_writer *json, const struct node_view *node)
{
    json_begin_object(json, NULL);
    json_string(json, "name", node->name);
    json_string(json, "mode", node->mode);
    json_string(json, "model", node->model);
    if (node->outage)
        json_string(json, "out", node->outage);
    if (node->stranding)
        json_string(json, "stranded", node->stranding);
    if (node->totals.cards > (int64_t)node->cards.count)
        json_int(json, "moreCards", node->totals.cards - (int64_t)node->cards.count);
    json_begin_array(json, "cards");
    FOR_EACH (card, node->cards)
        write_card(json, card);
    json_end_array(json);
    json_end_object(json);
}

static void write_upgrade(struct json_writer *json, const struct upgrade *upgrade)
{
    json_begin_object(json, NULL);
    json_string(json, "kind", upgrade->kind);
    json_string(json, "namespace", upgrade->ns);
    json_string(json, "name", upgrade->name);
    json_string(json, "component", upgrade->component);
    json_int(json, "desired", upgrade->desired);
    json_int(json, "updated", upgrade->updated);
    json_int(json, "ready", upgrade->ready);
    json_string(json, "state", upgrade->state);
    json_string(json, "message", upgrade->message);
    json_end_object(json);
}

static void write_upgrades(struct json_writer *json, const struct board *board,
                           const struct snapshot *snapshot)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_VEC struct tree_list fleets = {0};
    AUTO_VEC struct upgrades upgrades = {0};
    tracker_list_fleets(board->tracker, &arena, &fleets);
    FOR_EACH (fleet, fleets)
        upgrades_add_fleet(*fleet, &upgrades);
    upgrades_add_workloads(&arena, &snapshot->records, &upgrades);

    json_begin_array(json, "rollouts");
    FOR_EACH (upgrade, upgrades)
        if (!*upgrade->ns || snapshot_covers(snapshot, upgrade->ns))
            write_upgrade(json, upgrade);
    json_end_array(json);
}

static void publish_map(struct board *board, const struct snapshot *snapshot)
{
    struct buffer out = {0};
    struct json_writer json = {.out = &out};
    json_begin_object(&json, NULL);
    overview_write_summary(&json, &board->overview);
    json_begin_array(&json, "nodes");
    FOR_EACH (node, board->overview.nodes)
        write_node(&json, node);
    json_end_array(&json);
    overview_write_waiting(&json, &board->overview, TEAM_BY_POSITION);
    write_upgrades(&json, board, snapshot);
    json_end_object(&json);
    part_publish(&board->map, &out);
}

static void publish_queues(struct board *board, const struct snapshot *snapshot)
{
    SCOPED(queue_survey_free) struct queue_survey survey = queue_survey_take(snapshot->cluster);
    SCOPED(queues_view_free)
    struct queues_view view = {&survey, queue_survey_find(&survey, ROOT_QUEUE),
                               .now_ms = snapshot->now_ms};
    queues_view_list_pods(&view, &(struct application_reports){0}, snapshot);
    struct buffer out = {0};
    queues_write_json(&(struct json_writer){.out = &out}, &view);
    part_publish(&board->queues, &out);
}

static void make(struct board *board)
{
    struct snapshot *snapshot = tracker_read(board->tracker);
    AUTO_VEC struct pod_list pending = {0};
    snapshot_list_pending(snapshot, &pending);

    SCOPED(hearing_close) struct hearing hearing = hearing_open(snapshot, board->options);
    overview_free(&board->overview);
    board->overview = overview_make(&hearing.inquiry, &pending, MOST_WAITING);
    publish_map(board, snapshot);
    publish_queues(board, snapshot);
}

void board_refresh(struct board *board)
{
    if (!refresh_begin(&board->refresh, board->tracker, board->overview.waiting_pods > 0))
        return;
    make(board);
    refresh_end(&board->refresh);
    board->makings++;
}

void board_free(struct board *board)
{
    overview_free(&board->overview);
    buffer_free(&board->map.json);
    buffer_free(&board->queues.json);
}

bool board_explain(struct board *board, const char *key, struct json_writer *json)
{
    struct snapshot *snapshot = tracker_read(board->tracker);
    const struct pod *pod = cluster_get(snapshot->cluster, KIND_POD, key);
    if (!pod || !pod_is_pending(pod))
        return false;
    SCOPED(hearing_close) struct hearing hearing = hearing_open(snapshot, board->options);
    SCOPED(answer_free) struct answer answer = why_answer(&hearing.inquiry, pod, NULL);
    why_write_json(json, &answer);
    return true;
}
