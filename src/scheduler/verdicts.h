/* Puts into words the actions that change nothing. */
#pragma once

#include "scheduler/term.h"

/* ACTION_ANNOUNCE, as an event. */
void verdicts_report_binding(struct term *term, const struct action *action);

/* ACTION_REFUSE, as the pod's condition. */
void verdicts_report_refusal(struct term *term, const struct action *action);

/* ACTION_COMPARE, in the log. */
void verdicts_report_comparison(struct term *term, const struct action *action);
