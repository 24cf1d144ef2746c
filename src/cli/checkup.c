#include "cli/checkup.h"

#include <sys/stat.h>

#include "cli/load_logs.h"

const struct flag *checkup_flags(struct arena *arena, struct checkup *checkup, bool has_output)
{
    checkup->snapshot.depth = NEEDED_FOR_DOCTOR;
    const struct flag flags[] = {
        {.more = snapshot_flags(arena, &checkup->snapshot, has_output)},
        {"logs", 0, "DIR",
         "Container logs, as DIR/NAMESPACE/POD/CONTAINER.log. Those under -f DIR are found.",
         .list = &checkup->log_directories},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

static bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void end_round(struct checkup *checkup)
{
    report_free(&checkup->report);
    if (checkup->inquiry.engine)
        inquiry_free(&checkup->inquiry);
}

int checkup_find_logs(struct checkup *checkup, struct error *err)
{
    FOR_EACH (path, checkup->log_directories)
        if (!is_directory(*path))
            return error_set(err, "--logs %s: no such directory", *path);
    FOR_EACH (path, checkup->snapshot.files)
        if (!text_equal(*path, "-") && is_directory(*path))
            VEC_PUSH(checkup->log_directories, *path);
    return 0;
}

struct inquiry checkup_inquiry(struct snapshot *snapshot)
{
    static const char *own_names[] = {"berth"};
    struct engine_settings settings = {.scheduler_names = {own_names, 1}, .overlooks = GAP_CLAIMS};
    return snapshot_inquiry(snapshot, settings);
}

int checkup_run(struct checkup *checkup, struct error *err)
{
    struct snapshot *snapshot = &checkup->snapshot;
    if (checkup_find_logs(checkup, err) < 0 || snapshot_load(snapshot, err) < 0)
        return -1;
    do {
        end_round(checkup);
        checkup->inquiry = checkup_inquiry(snapshot);
        doctor_run(&checkup->inquiry, snapshot->seen, &checkup->logs, &checkup->report);
    } while (load_logs(&checkup->logs, &checkup->log_directories, snapshot->client));

    report_finish(&checkup->report, snapshot->all_namespaces ? NULL : snapshot->ns);
    return 0;
}

void checkup_list_unread(struct snapshot *snapshot, const struct report *report,
                         struct text_list *lines)
{
    snapshot_list_unread(snapshot, lines);
    FOR_EACH (line, report->unread)
        VEC_PUSH(*lines, *line);
}

void checkup_free(struct checkup *checkup)
{
    end_round(checkup);
    logs_free(&checkup->logs);
    VEC_FREE(checkup->log_directories);
    snapshot_free(&checkup->snapshot);
}
