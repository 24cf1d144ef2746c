#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/checkup.h"
#include "cli/cli.h"
#include "cli/dump_header.h"
#include "cli/load_logs.h"
#include "cli/terminal.h"

#define OBJECTS_FILE "cluster.json"

/* Files of an earlier dump would be read back with this one's. */
static int check_unused(const char *path, struct error *err)
{
    DIR *directory = opendir(path);
    if (!directory)
        return errno == ENOENT ? 0 : error_from_errno(err, "%s", path);
    bool is_empty = true;
    for (struct dirent *entry; (entry = readdir(directory));)
        is_empty = is_empty && words_contain(WORDS(".", ".."), entry->d_name);
    closedir(directory);
    return is_empty ? 0 : error_set(err, "%s is not empty; name a new directory", path);
}

/* Makes the directories on the way too. */
static FILE *create_file(const char *path)
{
    AUTO_FREE char *parent = xstrdup(path);
    for (char *slash = parent; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(parent, 0700); /* a failure shows in the opening */
        *slash = '/';
    }
    return fopen(path, "wxe");
}

static int finish_file(FILE *file, const char *path, struct error *err)
{
    bool has_failed = !file || ferror(file);
    if ((file && fclose(file) != 0) || has_failed)
        return error_from_errno(err, "cannot write %s", path);
    return 0;
}

/* One object to a line. Returns how many. */
static int64_t write_objects(const struct snapshot *snapshot, const char *path, struct error *err)
{
    FILE *file = create_file(path);
    if (!file)
        return finish_file(file, path, err);
    SCOPED(buffer_free) struct buffer header = {0};
    dump_header_write(&(struct json_writer){.out = &header}, snapshot);
    fprintf(file, "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n%s", header.bytes);

    SCOPED(arena_free) struct arena arena = {0};
    int64_t count = 0;
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        FOR_EACH (record, snapshot->records.of[kind]) {
            fprintf(file, ",\n%s", json_text(&arena, record_glance(*record, &arena)));
            arena_reset(&arena);
        }
        count += (int64_t)snapshot->records.of[kind].count;
    }
    fputs("\n]}\n", file);
    return finish_file(file, path, err) < 0 ? -1 : count;
}

static int64_t write_logs(struct arena *arena, const struct logs *logs, const char *directory,
                          struct error *err)
{
    int64_t count = 0;
    FOR_EACH (log, logs->all) {
        const char *relative = log_relative_path(arena, *log);
        if (!(*log)->text || !relative)
            continue;
        const char *path = arena_printf(arena, "%s/logs/%s", directory, relative);
        FILE *file = create_file(path);
        if (file)
            fputs((*log)->text, file);
        if (finish_file(file, path, err) < 0)
            return -1;
        count++;
    }
    return count;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    SCOPED(checkup_free) struct checkup checkup = {0};
    if (flags_parse(invocation, checkup_flags(arena, &checkup, false), 1, err) < 0)
        return -1;
    if (invocation->operands.count == 0 || !*invocation->operands.items[0])
        return error_set(err, "name the directory to write: berth dump DIR");
    const char *directory = invocation->operands.items[0];
    if (check_unused(directory, err) < 0 || checkup_run(&checkup, err) < 0)
        return -1;

    umask(0077);
    int64_t objects =
        write_objects(&checkup.snapshot, arena_printf(arena, "%s/" OBJECTS_FILE, directory), err);
    int64_t logs = objects < 0 ? -1 : write_logs(arena, &checkup.logs, directory, err);
    if (logs < 0)
        return -1;

    AUTO_VEC struct text_list unread = {0};
    checkup_list_unread(&checkup.snapshot, &checkup.report, &unread);
    FOR_EACH (line, unread)
        terminal_complain("not read: ", *line);
    terminal_line("Saved %lld object%s and %lld log%s in %s. Names, messages and logs are as they "
                  "were: look them over before you share it.",
                  (long long)objects, plural(objects), (long long)logs, plural(logs), directory);
    return EXIT_ALL_WELL;
}

const struct command COMMAND_DUMP = {
    .name = "dump",
    .operands = " DIR",
    .summary = "Save what doctor needs, for a bug report",
    .description =
        "Writes the objects and logs that `berth doctor -f DIR` needs into a new directory. It\n"
        "never reads Secrets, and blanks the variables, arguments, annotations and ConfigMaps\n"
        "that no rule reads.",
    .example = "berth dump stuck-rollout",
    .run = run,
};
