#include "agent/topology/zone_report.h"

#include "agent/state.h"
#include "agent/topology/zone_survey.h"
#include "base/log.h"
#include "format/rbac.h"

#define VERSION "v1alpha2"
#define RESOURCE "noderesourcetopologies"
#define NO_CRD                                                                                     \
    "the cluster does not serve " RESOURCE "." TOPOLOGY_GROUP " at " VERSION                       \
    "; install the CRD from github.com/k8stopologyawareschedwg/noderesourcetopology-api"

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5 * 1000,
    MOST_REPEATS = 3, /* of one write, before another writer is suspected */
};

struct zone_report {
    struct agent *agent;
    struct kube_client *client;
    struct zone_survey *survey;
    char *selector;
    struct mirror *objects;

    struct kube_call *call;
    char *last_written;
    int repeats;
    struct timer *pause;
    int64_t pause_ms;
    bool is_pausing;
    struct error write_failure, logged;
};

const char *zone_report_failure(const struct zone_report *report)
{
    const char *unread = mirror_failure(report->objects);
    if (unread && !text_equal(unread, MIRROR_LOADING))
        return unread;
    if (mirror_is_absent(report->objects))
        return NO_CRD;
    return text_or(zone_survey_failure(report->survey),
                   text_or(report->write_failure.message, NULL));
}

/* A mirror logs its own failures. */
static void log_failure(struct zone_report *report)
{
    const char *failure = zone_report_failure(report);
    if (failure && failure != mirror_failure(report->objects) &&
        !text_equal(failure, report->logged.message))
        log_warn("cannot publish the topology", "error", failure);
    error_format(&report->logged, "%s", text_or(failure, ""));
}

static void on_written(void *context, const struct kube_response *response)
{
    struct zone_report *report = context;
    struct error *failure = &report->write_failure;
    report->call = NULL;
    if (!response->failure)
        log_debug("published the topology");
    report->repeats += !response->failure;

    if (response->lacks_right)
        error_format(failure, "%s", rbac_advise(TOPOLOGY_GROUP, RESOURCE, "create,patch").text);
    else if (response->failure && response->status != HTTP_CONFLICT)
        error_format(failure, "%s", response->failure);
    else if (report->repeats > MOST_REPEATS)
        error_format(failure, "another program keeps changing it; run only one exporter");
    else
        *failure->message = '\0';

    report->pause_ms =
        *failure->message ? LESSER(report->pause_ms * 2, LONGEST_PAUSE_MS) : FIRST_PAUSE_MS;
    report->is_pausing = true;
    timer_start(report->pause, report->pause_ms);
    log_failure(report);
}

static struct tree *design(struct arena *arena, const struct tree *picture, const struct tree *node)
{
    struct tree *object = tree_copy(arena, picture);
    struct tree *metadata = tree_ensure_at(arena, object, "metadata");
    struct tree *owner =
        tree_append_map(arena, tree_ensure(arena, metadata, "ownerReferences", TREE_LIST));
    tree_set_text(arena, object, "apiVersion", TOPOLOGY_GROUP "/" VERSION);
    tree_set_text(arena, object, "kind", "NodeResourceTopology");
    tree_set_text(arena, metadata, "name", tree_text_at(node, "metadata.name"));
    tree_set_text(arena, tree_ensure_at(arena, metadata, "labels"), "app.kubernetes.io/managed-by",
                  "berth");
    tree_set_text(arena, owner, "apiVersion", "v1");
    tree_set_text(arena, owner, "kind", "Node");
    tree_set_text(arena, owner, "name", tree_text_at(node, "metadata.name"));
    tree_set_text(arena, owner, "uid", tree_text_at(node, "metadata.uid"));
    return object;
}

static bool differs(struct arena *arena, const struct tree *wanted, const struct tree *live)
{
    for (const char *const *path = WORDS("attributes", "zones", "metadata.ownerReferences"); *path;
         path++)
        if (!tree_at(live, *path) || !text_equal(json_text(arena, tree_at(wanted, *path)),
                                                 json_text(arena, tree_at(live, *path))))
            return true;
    return false;
}

/* The version keeps a write that was slow from undoing a later one. */
static void send(struct zone_report *report, struct arena *arena, struct tree *wanted,
                 const struct tree *live)
{
    const char *text = json_text(arena, wanted);
    if (!text_equal(text, report->last_written))
        report->repeats = 0;
    free(report->last_written);
    report->last_written = xstrdup(text);

    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_versioned_path(&path, TOPOLOGY_GROUP, VERSION, RESOURCE, NULL,
                            tree_text_at(live, "metadata.name"));
    if (live)
        tree_set_text(arena, tree_ensure_at(arena, wanted, "metadata"), "resourceVersion",
                      tree_text_at(live, "metadata.resourceVersion"));
    report->call = kube_send(
        report->client,
        &(struct kube_request){live ? "PATCH" : "POST", path.bytes, live ? KUBE_MERGE_PATCH : NULL,
                               json_text(arena, wanted), .on_done = on_written, .context = report});
}

static void pursue(void *context)
{
    struct zone_report *report = context;
    const struct tree *node = publisher_node(report->agent->publisher);
    const struct tree *picture = zone_survey_picture(report->survey);
    log_failure(report);
    if (!node || !picture || report->call || report->is_pausing ||
        mirror_failure(report->objects) || mirror_is_absent(report->objects))
        return;

    SCOPED(arena_free) struct arena arena = {0};
    const struct tree *live = mirror_get(report->objects, NULL, report->agent->options->node_name);
    struct tree *wanted = design(&arena, picture, node);
    if (differs(&arena, wanted, live))
        send(report, &arena, wanted, live);
    else
        *report->write_failure.message = '\0';
}

static void end_pause(void *context)
{
    ((struct zone_report *)context)->is_pausing = false;
    pursue(context);
}

void zone_report_update(struct zone_report *report)
{
    zone_survey_hurry(report->survey);
}

struct zone_report *zone_report_start(struct agent *agent, struct kube_client *client)
{
    struct zone_report *report = NEW(struct zone_report);
    *report = (struct zone_report){agent,
                                   client,
                                   zone_survey_start(agent, client, pursue, report),
                                   xasprintf("metadata.name=%s", agent->options->node_name),
                                   .pause = timer_new(agent->loop, end_pause, report),
                                   FIRST_PAUSE_MS};
    report->objects =
        mirror_start(client, (struct mirror_options){TOPOLOGY_GROUP, VERSION, RESOURCE,
                                                     .field_selector = report->selector,
                                                     .on_change = pursue, report});
    return report;
}

void zone_report_free(struct zone_report *report)
{
    if (!report)
        return;
    if (report->call)
        kube_cancel(report->call);
    zone_survey_free(report->survey);
    mirror_free(report->objects);
    timer_free(report->pause);
    free(report->selector);
    free(report->last_written);
    free(report);
}
