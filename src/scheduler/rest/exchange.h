/* What the files of the REST API share: one request on its way to its answer. */
#pragma once

#include "explain/queues/survey.h"
#include "format/json_writer.h"
#include "net/http_server.h"
#include "scheduler/term.h"

/* YuniKorn's, unless it is configured otherwise. */
#define CLUSTER_ID "mycluster"

struct exchange {
    const struct daemon *daemon;
    const struct http_call *call;
    struct http_answer *answer;
    struct json_writer json; /* into the answer */
    struct arena arena;

    /* Only on a route that reads the cluster. */
    struct queue_survey survey;
    const struct queue_report *queue; /* that the path names, or NULL */
    const char *name;                 /* of the application, state or node that it names, or NULL */
};

/* Answers with YuniKorn's error body. Nothing may have been written yet. */
void exchange_fail(struct exchange *exchange, int status, const char *message);

/* In lower case; NULL if it is absent. */
const char *exchange_parameter(struct exchange *exchange, const char *name);

/* overview.c */
void rest_clusters(struct exchange *exchange);
void rest_partitions(struct exchange *exchange);
void rest_health(struct exchange *exchange);

/* config.c */
void rest_config(struct exchange *exchange);
void rest_validate(struct exchange *exchange);

/* queues.c */
void rest_queues(struct exchange *exchange);
void rest_queue(struct exchange *exchange);

/* applications.c */
void rest_applications(struct exchange *exchange);
void rest_application(struct exchange *exchange);

/* nodes.c */
void rest_nodes(struct exchange *exchange);
void rest_node(struct exchange *exchange);
