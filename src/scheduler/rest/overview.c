/* The cluster, its one partition, and the scheduler's health. */
#include "scheduler/rest/exchange.h"
#include "scheduler/rest/fields.h"

void rest_clusters(struct exchange *exchange)
{
    struct json_writer *json = &exchange->json;
    json_begin_array(json, NULL);
    json_begin_object(json, NULL);
    field_time(json, "startTime", exchange->daemon->started_ms);
    json_begin_array(json, "rmBuildInformation");
    json_begin_object(json, NULL);
    json_string(json, "buildVersion", "berth " BERTH_VERSION);
    json_string(json, "rmId", CLUSTER_ID);
    json_end_object(json);
    json_end_array(json);
    json_string(json, "partition", exchange->survey.books->file->partition);
    json_string(json, "clusterName", "kubernetes");
    json_end_object(json);
    json_end_array(json);
}

static void write_capacity(struct json_writer *json, const struct queue_report *root)
{
    SCOPED(tally_free) struct tally capacity = {0};
    SCOPED(tally_free) struct tally used = {0};
    figure_list(root, FIGURE_MAX, &capacity);
    figure_list(root, FIGURE_HELD, &used);
    figure_list(root, FIGURE_TERMINATING, &used);

    json_begin_object(json, "capacity");
    field_amounts(json, "capacity", &capacity, ROUND_UP);
    field_amounts(json, "usedCapacity", &used, ROUND_UP);
    field_percentages(json, "utilization", &used, &capacity);
    json_end_object(json);
}

static void write_counts(struct json_writer *json, const struct queue_survey *survey)
{
    SCOPED(application_reports_free)
    struct application_reports reports = application_reports_gather(survey);
    int64_t counts[APPLICATION_STATE_COUNT] = {0}, pods = 0;
    FOR_EACH (report, reports.all) {
        counts[(*report)->state]++;
        pods += (int64_t)(*report)->placed.count;
    }

    field_count(json, "totalNodes", (int64_t)survey->cluster->nodes.count);
    field_count(json, "totalContainers", pods);
    json_begin_object(json, "applications");
    for (enum application_state state = 0; state < APPLICATION_STATE_COUNT; state++)
        field_count(json, YUNIKORN_STATES[state], counts[state]);
    json_int(json, "total", (int64_t)reports.all.count);
    json_end_object(json);
}

void rest_partitions(struct exchange *exchange)
{
    struct json_writer *json = &exchange->json;
    const struct queue_survey *survey = &exchange->survey;
    const struct control_settings *settings = &exchange->daemon->options->control;
    json_begin_array(json, NULL);
    json_begin_object(json, NULL);
    json_string(json, "clusterId", CLUSTER_ID);
    json_string(json, "name", survey->books->file->partition);
    write_capacity(json, survey->queues.items[0]);
    json_begin_object(json, "nodeSortingPolicy");
    json_string(json, "type",
                settings->engine.node_packing == PACKING_SPREAD ? "fair" : "binpacking");
    json_end_object(json);
    json_bool(json, "preemptionEnabled",
              survey->books->file->preempts && settings->preemption == PREEMPT_ON);
    json_bool(json, "quotaPreemptionEnabled", false);
    write_counts(json, survey);
    json_string(json, "state", "Active");
    field_time(json, "lastStateTransitionTime", exchange->daemon->started_ms);
    json_end_object(json);
    json_end_array(json);
}

static void write_check(struct json_writer *json, const char *name, const char *description,
                        bool succeeded, const char *diagnosis)
{
    json_begin_object(json, NULL);
    json_string(json, "Name", name);
    json_bool(json, "Succeeded", succeeded);
    json_string(json, "Description", description);
    field_text(json, "DiagnosisMessage", diagnosis);
    json_end_object(json);
}

/* As YuniKorn's, it answers 200 whatever it finds. */
void rest_health(struct exchange *exchange)
{
    const struct term *term = exchange->daemon->term;
    bool is_loading = term && !control_is_synced(term->control);
    struct bad_file bad = term && !is_loading ? queue_news_bad_file(term) : (struct bad_file){0};
    SCOPED(buffer_free) struct buffer fault = {0};
    if (bad.object)
        bad_file_put(&fault, bad);
    const char *standing = is_loading ? "The cluster has not been read yet" : "In charge";

    struct json_writer *json = &exchange->json;
    json_begin_object(json, NULL);
    json_bool(json, "Healthy", !is_loading && !bad.object);
    json_begin_array(json, "HealthChecks");
    write_check(json, "Cluster state", "A leader knows the cluster well enough to decide",
                !is_loading, term ? standing : "Standing by");
    write_check(json, "Queue file", "The stored queue file is valid", !bad.object,
                buffer_text(&fault));
    json_end_array(json);
    json_end_object(json);
}
