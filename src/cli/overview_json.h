/* The parts of an overview that `top -o json` and the page's server both write. */
#pragma once

#include "cli/track/tracker.h"
#include "explain/overview/overview.h"

enum team_form {
    TEAM_BY_NAME,
    TEAM_BY_POSITION
};

/* The members "totals", "teamsAre" and "teams". */
void overview_write_summary(struct json_writer *json, const struct overview *overview);

/* The members "waiting" and "moreWaiting". */
void overview_write_waiting(struct json_writer *json, const struct overview *overview,
                            enum team_form form);

/* An object, with every holder by name. */
void overview_write_node(struct json_writer *json, const struct node_view *node);

/* The members "problem" and "unread". */
void overview_write_gaps(struct json_writer *json, struct problem problem,
                         const struct text_list *unread);

void overview_write_team(struct json_writer *json, const char *key, const struct team *team,
                         enum team_form form);

/* What the rest of a card is, or "full". */
const char *card_state_name(const struct card_view *card);
