/* A queue's amounts, gathered by resource. Only the survey uses this. */
#pragma once

#include "explain/queues/survey.h"

/* Sets the report's `resources`, once all that is asked of it is known. */
void figures_gather(struct queue_survey *survey, struct queue_report *report);
