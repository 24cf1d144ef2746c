/* Settling the logs that the doctor has asked for. */
#pragma once

#include "explain/doctor/logs.h"
#include "kube/client.h"

/* Looks in each directory, and then asks the cluster if there is a client. False if no log was
 * waiting to be settled. */
bool load_logs(struct logs *logs, const struct text_list *directories, struct kube_client *client);

struct log_fetch;

/* The same beside a loop that runs already. Returns NULL if all are settled by then, and otherwise
 * `on_done` follows. */
struct log_fetch *log_fetch_start(struct logs *logs, const struct text_list *directories,
                                  struct kube_client *client, loop_callback *on_done,
                                  void *context);

/* Not after `on_done` has begun. The logs that it leaves unsettled are of no more use. */
void log_fetch_cancel(struct log_fetch *fetch);

bool logs_are_settled(const struct logs *logs);

/* "NAMESPACE/POD/CONTAINER.log"; NULL if a name could lead out of the directory. */
const char *log_relative_path(struct arena *arena, const struct log *log);
