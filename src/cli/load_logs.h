/* Settling the logs that the doctor has asked for. */
#pragma once

#include "explain/doctor/logs.h"
#include "kube/client.h"

/* Looks in each directory, and then asks the cluster if there is a client. False if no log was
 * waiting to be settled. */
bool load_logs(struct logs *logs, const struct text_list *directories, struct kube_client *client);

/* "NAMESPACE/POD/CONTAINER.log"; NULL if a name could lead out of the directory. */
const char *log_relative_path(struct arena *arena, const struct log *log);
