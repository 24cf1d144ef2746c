/* Keeps a picture of the node's zones, and of the pods that it counts. */
#pragma once

#include "kube/mirror.h"

struct agent;
struct zone_survey;

struct zone_survey *zone_survey_start(struct agent *agent, struct kube_client *client,
                                      loop_callback *on_change, void *context);
void zone_survey_free(struct zone_survey *survey);

/* Looks again soon. A change of the pods, and the passing of --interval, need no such call. */
void zone_survey_hurry(struct zone_survey *survey);

/* A NodeResourceTopology's "attributes" and "zones"; NULL unless the last look worked. */
const struct tree *zone_survey_picture(const struct zone_survey *survey);

/* Why it did not, or NULL. */
const char *zone_survey_failure(const struct zone_survey *survey);
