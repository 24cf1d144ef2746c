#include "model/queue/parse/queues.h"

#include <strings.h>

#include "model/queue/names.h"
#include "model/queue/parse/amounts.h"
#include "model/queue/parse/limits.h"
#include "model/queue/parse/properties.h"

enum {
    MAX_QUEUES = 20000
};

/* A queue while it and those below it are read. */
struct level {
    struct queue_file *file;
    struct queue_spec *spec;
    const struct tree *entry; /* NULL for a root that is not written */
    struct limit_scope limits;
    struct tally promised; /* the guarantees below it */
};

static void read_children(struct conf_reader *reader, struct level *level, const struct tree *list);

static void level_free(struct level *level)
{
    limit_scope_free(&level->limits);
    tally_free(&level->promised);
}

static const struct tree *queue_fields(struct conf_reader *reader, const struct tree *item)
{
    return conf_fields(reader, item, "a queue",
                       WORDS("name", "parent", "queues", "resources", "maxapplications",
                             "submitacl", "adminacl", "properties", "limits", "childtemplate"));
}

static bool is_anyone(struct texts names)
{
    return names.count == 1 && text_equal(names.items[0], "*");
}

static struct acl read_acl(struct conf_reader *reader, const struct tree *entry, const char *key)
{
    const char *text = text_or(conf_text(reader, entry, key), ""), *space = strchrnul(text, ' ');
    if (*space && strchr(space + 1, ' '))
        conf_fail(reader, conf_at(entry, key),
                  "%s has more than one space; write it as \"user,user group,group\"", key);

    const char *users = arena_strndup(reader->arena, text, (size_t)(space - text));
    struct acl acl = {.users = text_split(reader->arena, users, ','),
                      .groups = text_split(reader->arena, space, ',')};
    if (is_anyone(acl.users) || is_anyone(acl.groups))
        return (struct acl){.admits_all = true};
    if (texts_contain(acl.users, "*") || texts_contain(acl.groups, "*"))
        conf_remark(reader, conf_at(entry, key), "* has no effect in %s beside other names", key);
    return acl;
}

/* Reads the keys that a queue and a template share. */
static void read_terms(struct conf_reader *reader, const struct tree *entry,
                       struct queue_terms *terms)
{
    const struct tree *resources =
        conf_fields(reader, tree_get(entry, "resources"), "resources", WORDS("guaranteed", "max"));
    terms->guaranteed = conf_caps(reader, conf_map(reader, resources, "guaranteed"));
    if (caps_are_zero(terms->guaranteed))
        terms->guaranteed = (struct caps){0};
    terms->max = conf_caps(reader, conf_map(reader, resources, "max"));
    terms->max_applications = conf_count(reader, entry, "maxapplications");
    queue_terms_apply(terms, conf_properties(reader, entry));
}

static bool sets_anything(const struct queue_terms *terms)
{
    TREE_FOR_EACH (property, terms->properties)
        if (text_or(property->text, NULL))
            return true;
    return terms->guaranteed.count > 0 || terms->max.count > 0 || terms->max_applications > 0;
}

static void read_template(struct conf_reader *reader, struct queue_spec *spec,
                          const struct tree *entry)
{
    const struct tree *written =
        conf_fields(reader, tree_get(entry, "childtemplate"), "childtemplate",
                    WORDS("resources", "maxapplications", "properties"));
    struct queue_terms own = {0};
    read_terms(reader, written, &own);
    if (sets_anything(&own) && !spec->is_parent)
        conf_remark(reader, written, "childtemplate has no effect on %s without \"parent: true\"",
                    spec->path);

    const struct queue_terms *nearest =
        sets_anything(&own) || !spec->parent ? &own : &spec->parent->template;
    spec->template = queue_terms_inherited(spec);
    spec->template.guaranteed = nearest->guaranteed;
    spec->template.max = nearest->max;
    spec->template.max_applications = nearest->max_applications;
    queue_terms_apply(&spec->template, nearest->properties);
}

/* Checks caps against the max of the queue and of each above it. */
static void check_under_max(struct conf_reader *reader, const struct level *level, struct caps caps,
                            const char *how)
{
    const struct tree *map = tree_at(level->entry, "resources.max");
    for (const struct queue_spec *above = level->spec; above; above = above->parent) {
        const struct cap *over = caps_first_over(caps, above->terms.max);
        if (over)
            conf_fail(reader, conf_cap_at(map, over, level->entry),
                      "%s %s %s, but the max of %s is %s", level->spec->path, how,
                      conf_amount(reader, over), above->path,
                      conf_amount(reader, caps_find(above->terms.max, over->name)));
    }
}

static void check_applications(struct conf_reader *reader, const struct level *level)
{
    const struct queue_spec *spec = level->spec;
    int64_t own = spec->terms.max_applications, most = spec->parent->terms.max_applications;
    if (most > 0 && (own == 0 || own > most))
        conf_fail(reader, conf_at(level->entry, "maxapplications"),
                  "%s needs a maxapplications of at most %lld, that of %s", spec->path,
                  (long long)most, spec->parent->path);
}

/* Once its children are read. Leaves in `promised` what the queue counts for in its parent. */
static void check_promises(struct conf_reader *reader, struct level *level)
{
    const struct queue_spec *spec = level->spec;
    struct caps sum;
    SPAN_ALLOC(reader->arena, sum, level->promised.count);
    struct cap *cap = sum.items;
    FOR_EACH (entry, level->promised)
        *cap++ = cap_make(entry->name, entry->milli);

    const struct cap *over = caps_first_over(sum, spec->terms.guaranteed);
    if (over)
        conf_fail(reader,
                  conf_cap_at(tree_at(level->entry, "resources.guaranteed"), over, level->entry),
                  "%s is guaranteed %s, but the queues below it %s in all", spec->path,
                  conf_amount(reader, caps_find(spec->terms.guaranteed, over->name)),
                  conf_amount(reader, over));
    check_under_max(reader, level, sum, "has queues below it that are guaranteed");

    if (spec->terms.guaranteed.count > 0)
        level->promised.count = 0;
    FOR_EACH (own, spec->terms.guaranteed)
        *tally_entry(&level->promised, own->name) = own->milli;
}

static void read_settings(struct conf_reader *reader, struct level *level)
{
    struct queue_spec *spec = level->spec;
    const struct tree *entry = level->entry;
    spec->is_parent = conf_bool(reader, entry, "parent", false) || !spec->parent ||
                      tree_count(conf_list(reader, entry, "queues")) > 0;
    spec->submit = read_acl(reader, entry, "submitacl");
    spec->admin = read_acl(reader, entry, "adminacl");
    spec->terms = queue_terms_inherited(spec->parent);
    read_terms(reader, entry, &spec->terms);
    read_template(reader, spec, entry);
    conf_limits(reader, &level->limits, conf_list(reader, entry, "limits"));
}

static void read_name(struct conf_reader *reader, struct level *level, const struct tree *item)
{
    struct queue_spec *spec = level->spec;
    const char *name = text_or(conf_text(reader, level->entry, "name"), "");
    spec->name = queue_name_fold(reader->arena, name);
    spec->path = arena_printf(reader->arena, "%s.%s", spec->parent->path, spec->name);

    const struct tree *at = conf_at(item, "name");
    if (!*name)
        conf_fail(reader, at, "a queue needs a name");
    else if (!queue_name_is_valid(name))
        conf_fail(reader, at,
                  "\"%.80s\" is not a queue's name: use up to 64 letters, digits and _:#/@-", name);
    else if (!queue_path_is_valid(spec->path))
        conf_fail(reader, at, "queues are nested more than %d deep", QUEUE_MAX_DEPTH);
    else if (map_put(&level->file->by_path, spec->path, spec))
        conf_fail(reader, at, "there is already a queue %s", spec->path);
    else if (level->file->by_path.count > MAX_QUEUES)
        conf_fail(reader, at, "there are more than %d queues", MAX_QUEUES);
}

static void read_queue(struct conf_reader *reader, struct level *parent, struct queue_spec *spec,
                       const struct tree *item)
{
    SCOPED(level_free)
    struct level level = {parent->file, spec, queue_fields(reader, item),
                          .limits = {.spec = spec, .outer = &parent->limits}};
    spec->parent = parent->spec;
    read_name(reader, &level, item);
    read_settings(reader, &level);
    check_under_max(reader, &level, spec->terms.max, "has a max of");
    const struct cap *over = caps_first_over(spec->terms.guaranteed, spec->terms.max);
    if (over)
        conf_fail(reader, conf_cap_at(tree_at(item, "resources.guaranteed"), over, item),
                  "%s is guaranteed %s, but its max is %s", spec->path, conf_amount(reader, over),
                  conf_amount(reader, caps_find(spec->terms.max, over->name)));
    check_applications(reader, &level);

    read_children(reader, &level, conf_list(reader, level.entry, "queues"));
    check_promises(reader, &level);
    tally_add(&parent->promised, &level.promised);
}

static void read_children(struct conf_reader *reader, struct level *level, const struct tree *list)
{
    SPAN_ALLOC(reader->arena, level->spec->children, LESSER(tree_count(list), MAX_QUEUES));
    struct queue_spec *child = level->spec->children.items;
    for (const struct tree *item = tree_first(list); item && !reader->fault; item = item->next)
        read_queue(reader, level, child++, item);
}

static void read_partition_limits(struct conf_reader *reader, struct level *root,
                                  const struct tree *list)
{
    if (root->spec->limits.count == 0) {
        conf_limits(reader, &root->limits, list);
        return;
    }
    struct queue_spec twin = *root->spec;
    SCOPED(limit_scope_free) struct limit_scope scope = {.spec = &twin};
    conf_limits(reader, &scope, list);
    if (!limits_are_equal(root->spec, &twin))
        conf_fail(reader, list, "the partition's limits differ from those of root; keep one list");
}

void conf_queues(struct conf_reader *reader, struct queue_file *file, const struct tree *partition)
{
    const struct tree *top = conf_list(reader, partition, "queues");
    if (!top)
        conf_fail(reader, partition, "a partition needs queues");

    const char *first_name = text_or(tree_text_at(tree_first(top), "name"), "");
    bool has_root = tree_count(top) == 1 && strcasecmp(first_name, ROOT_QUEUE) == 0;
    struct queue_spec *root = &file->root;
    root->name = root->path = ROOT_QUEUE;
    map_put(&file->by_path, root->path, root);

    SCOPED(level_free)
    struct level level = {file, root, has_root ? queue_fields(reader, tree_first(top)) : NULL,
                          .limits = {.spec = root}};
    read_settings(reader, &level);
    if (root->terms.guaranteed.count > 0 || root->terms.max.count > 0)
        conf_fail(reader, conf_at(level.entry, "resources"),
                  "root may not set resources: it has the whole cluster");
    read_partition_limits(reader, &level, conf_list(reader, partition, "limits"));
    read_children(reader, &level, has_root ? conf_list(reader, level.entry, "queues") : top);
}
