/* Keeps the node's NodeResourceTopology in line with the survey. Nothing else depends on it. */
#pragma once

#include "kube/client.h"

struct agent;
struct zone_report;

struct zone_report *zone_report_start(struct agent *agent, struct kube_client *client);

/* Takes NULL. */
void zone_report_free(struct zone_report *report);

/* To be called when the Node, a card or a plugin's registration may have changed. */
void zone_report_update(struct zone_report *report);

/* Why the object is not being kept current, or NULL. */
const char *zone_report_failure(const struct zone_report *report);
