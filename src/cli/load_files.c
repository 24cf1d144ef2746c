#include "cli/load_files.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#include "format/file.h"

struct source {
    struct intake *intake;
    struct progress *progress;
    const char *name;
    bool in_directory;
    size_t objects;
};

static int take_item(void *context, const struct tree *item, struct error *err)
{
    /* A dump or a chart holds other YAML too, such as values and timestamps; and Helm prints a line
     * or two before a chart that it has pulled. */
    struct source *source = context;
    bool is_object = tree_get(item, "kind") || tree_get(item, "spec");
    if (!is_object && (source->in_directory || tree_get(item, "Pulled")))
        return 0;
    source->objects++;
    progress_count(source->progress);
    return intake_add(source->intake, item, source->name, err);
}

static int take_list_end(void *context, const struct tree *list, struct error *err)
{
    (void)list, (void)err;
    struct source *source = context;
    source->objects++;
    return 0;
}

static int load_file(struct source *source, const char *path, struct error *err)
{
    source->name = file_display_name(path);
    if (file_read_items(path, &(struct item_sink){take_item, take_list_end, source}, err) < 0)
        return -1;
    if (source->objects == 0 && !source->in_directory)
        intake_note(source->intake, "%s is empty", source->name);
    return 0;
}

static bool is_manifest(const char *name)
{
    static const char *const endings[] = {".yaml",    ".yml",    ".json",
                                          ".yaml.gz", ".yml.gz", ".json.gz"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length > strlen(endings[i]) &&
            strcasecmp(name + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int visit(struct source *source, struct arena *arena, FTS *walk, FTSENT *entry,
                 struct error *err)
{
    if (entry->fts_level > 0 && entry->fts_name[0] == '.')
        return fts_set(walk, entry, FTS_SKIP);
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
        errno = entry->fts_errno;
        return error_from_errno(err, "%s: cannot read", entry->fts_path);
    }

    bool is_file =
        entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE || entry->fts_info == FTS_NS;
    return is_file && is_manifest(entry->fts_name)
               ? load_file(source, arena_strdup(arena, entry->fts_path), err)
               : 0;
}

static int load_directory(struct source *source, struct arena *arena, const char *path,
                          struct error *err)
{
    FTS *walk = fts_open((char *[]){arena_strdup(arena, path), NULL}, FTS_LOGICAL, compare_entries);
    if (!walk)
        return error_from_errno(err, "%s: cannot read", path);

    int result = 0;
    for (FTSENT *entry; result >= 0 && (entry = fts_read(walk));)
        result = visit(source, arena, walk, entry, err);
    fts_close(walk);
    if (result >= 0 && source->objects == 0)
        return error_set(err, "%s: no .yaml, .yml or .json file under it holds a Kubernetes object",
                         path);
    return result;
}

int load_files(struct intake *intake, struct progress *progress, struct arena *arena,
               const char *path, struct error *err)
{
    struct stat status;
    struct source source = {
        .intake = intake,
        .progress = progress,
        .in_directory =
            !text_equal(path, "-") && stat(path, &status) == 0 && S_ISDIR(status.st_mode),
    };
    return source.in_directory ? load_directory(&source, arena, path, err)
                               : load_file(&source, path, err);
}
