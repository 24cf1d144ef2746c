#include "cli/cli.h"
#include "cli/queues_output.h"
#include "cli/snapshot.h"
#include "model/queue/names.h"

/* By its path, with or without "root.". */
static int find_queue(struct arena *arena, const struct queue_survey *survey, const char *name,
                      const struct queue_report **ret, struct error *err)
{
    const char *path = queue_name_fold(arena, name);
    if (!text_equal(path, ROOT_QUEUE) && !queue_path_is_qualified(path))
        path = arena_printf(arena, ROOT_QUEUE ".%s", path);
    if ((*ret = queue_survey_find(survey, path)))
        return 0;

    AUTO_VEC struct text_list paths = {0};
    const char *meant = NULL;
    FOR_EACH (report, survey->queues) {
        VEC_PUSH(paths, (*report)->queue->path);
        if (!meant && text_equal((*report)->queue->name, strrchr(path, '.') + 1))
            meant = (*report)->queue->path;
    }
    meant = meant ? meant : text_nearest(path, paths.items, paths.count);
    if (meant)
        return error_set(err, "there is no queue %.200s; did you mean %s?", path, meant);
    return error_set(err, "there is no queue %.200s in the file, and no pod is in one", path);
}

static int show(struct invocation *invocation, const struct snapshot *snapshot, struct error *err)
{
    SCOPED(queue_survey_free) struct queue_survey survey = queue_survey_take(snapshot->cluster);
    SCOPED(queues_view_free)
    struct queues_view view = {&survey, .is_detailed = invocation->operands.count > 0,
                               .now_ms = snapshot->now_ms};
    const char *name = view.is_detailed ? invocation->operands.items[0] : ROOT_QUEUE;
    bool is_flawed = survey.source && survey.source->fault.text;
    if (find_queue(&invocation->arena, &survey, is_flawed ? ROOT_QUEUE : name, &view.top, err) < 0)
        return -1;

    SCOPED(application_reports_free)
    struct application_reports applications = application_reports_gather(&survey);
    queues_view_list_pods(&view, &applications, snapshot);
    if (snapshot->output == OUTPUT_JSON)
        queues_print_json(&view);
    else
        queues_print_text(&view);
    return is_flawed || view.rejected.count > 0 ? EXIT_FINDINGS : EXIT_ALL_WELL;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    SCOPED(snapshot_free)
    struct snapshot snapshot = {.depth = NEEDED_BY_SOME, .may_lack_nodes = true};
    struct policy_options policy;
    const struct flag flags[] = {
        {.more = snapshot_flags(arena, &snapshot, true)},
        {.more = policy_flags(arena, &policy)},
        {0},
    };
    if (flags_parse(invocation, flags, 1, err) < 0 || snapshot_load(&snapshot, err) < 0)
        return -1;

    /* It tells the books whose pods count, and where the file is. */
    SCOPED(inquiry_free)
    struct inquiry inquiry = snapshot_inquiry(&snapshot, policy_settings(arena, &policy, "berth"));
    return show(invocation, &snapshot, err);
}

const struct command COMMAND_QUEUES = {
    .name = "queues",
    .operands = " [QUEUE]",
    .summary = "Show the queues: what each holds, may hold, and has waiting",
    .description =
        "Shows the tree of queues or, with a name, one queue in detail with its applications.\n"
        "The queue file's ConfigMap alone is input enough. Exits with 1 if the stored file is\n"
        "bad, or if no queue takes some pod.",
    .example = "berth queues root.research",
    .run = run,
};
