#include "cli/load_files.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#include "base/xxh64.h"
#include "explain/overview/upgrades.h"
#include "format/file.h"

struct source {
    struct intake *intake;
    struct progress *progress;
    struct arena *arena;
    struct tree_list *fleets;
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
    if (tree_is_at(item, "kind", GPU_FLEET_KIND) &&
        kind_in_group(tree_text_at(item, "apiVersion"), GPU_FLEET_GROUP))
        VEC_PUSH(*source->fleets, tree_copy(source->arena, item));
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
    if (file_read_items(path, &(struct item_sink){take_item, take_list_end, .context = source},
                        err) < 0)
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

static FTS *start_walk(const char *path)
{
    AUTO_FREE char *root = xstrdup(path);
    return fts_open((char *[]){root, NULL}, FTS_LOGICAL, compare_entries);
}

/* The next manifest, or the next directory that cannot be read; NULL at the end. */
static const FTSENT *walk_on(FTS *walk)
{
    for (FTSENT *entry; (entry = fts_read(walk));) {
        int type = entry->fts_info;
        bool is_file = type == FTS_F || type == FTS_SLNONE || type == FTS_NS;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (type == FTS_DNR || type == FTS_ERR ||
                 (is_file && (entry->fts_level == 0 || is_manifest(entry->fts_name))))
            return entry;
    }
    return NULL;
}

static int visit(struct source *source, const FTSENT *entry, struct error *err)
{
    if (entry->fts_info != FTS_DNR && entry->fts_info != FTS_ERR)
        return load_file(source, arena_strdup(source->arena, entry->fts_path), err);
    errno = entry->fts_errno;
    return error_from_errno(err, "%s: cannot read", entry->fts_path);
}

static int load_directory(struct source *source, const char *path, struct error *err)
{
    FTS *walk = start_walk(path);
    if (!walk)
        return error_from_errno(err, "%s: cannot read", path);

    int result = 0;
    for (const FTSENT *entry; result >= 0 && (entry = walk_on(walk));)
        result = visit(source, entry, err);
    fts_close(walk);
    if (result >= 0 && source->objects == 0)
        return error_set(err, "%s: no .yaml, .yml or .json file under it holds a Kubernetes object",
                         path);
    return result;
}

int load_files(struct intake *intake, struct progress *progress, struct arena *arena,
               const char *path, struct tree_list *fleets, struct error *err)
{
    struct source source = {intake, progress, arena, fleets,
                            .in_directory = S_ISDIR(file_status(path).st_mode)};
    return source.in_directory ? load_directory(&source, path, err) : load_file(&source, path, err);
}

bool files_are_lasting(const char *path)
{
    mode_t mode = file_status(path).st_mode;
    return S_ISDIR(mode) || S_ISREG(mode);
}

uint64_t files_fingerprint(const char *path, uint64_t seed)
{
    FTS *walk = start_walk(path);
    if (!walk)
        return seed;
    for (const FTSENT *entry; (entry = walk_on(walk));) {
        seed = xxh64(entry->fts_path, entry->fts_pathlen, seed);
        if (entry->fts_info == FTS_F) {
            const struct stat *status = entry->fts_statp;
            const int64_t marks[] = {(int64_t)status->st_ino, status->st_size,
                                     status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
            seed = xxh64(marks, sizeof(marks), seed);
        }
    }
    fts_close(walk);
    return seed;
}
