#include "model/queue/file.h"

#include "format/yaml_stream.h"
#include "model/queue/names.h"
#include "model/queue/parse/queues.h"
#include "model/queue/parse/rules.h"
#include "model/queue/pattern.h"

#define DEFAULT_PARTITION "default"

static const char DEFAULT_TEXT[] =
    "partitions:\n"
    "- name: default\n"
    "  placementrules: [{name: tag, value: namespace, create: true}]\n"
    "  queues: [{name: root, submitacl: '*'}]\n";

static const char *partition_name(struct conf_reader *reader, const struct tree *partition)
{
    return queue_name_fold(reader->arena,
                           text_or(conf_text(reader, partition, "name"), DEFAULT_PARTITION));
}

static const struct tree *choose_partition(struct conf_reader *reader, const struct tree *document)
{
    const struct tree *list = conf_list(reader, document, "partitions"), *chosen = NULL;
    SCOPED(map_free) struct map by_name = {0};
    TREE_FOR_EACH (item, list) {
        const struct tree *entry =
            conf_fields(reader, item, "a partition",
                        WORDS("name", "queues", "placementrules", "limits", "preemption",
                              "nodesortpolicy", "usergroupresolver"));
        const char *name = partition_name(reader, entry);
        if (map_put(&by_name, name, (void *)item))
            conf_fail(reader, item, "there is already a partition \"%.80s\"", name);
        else if (tree_count(list) == 1 || text_equal(name, DEFAULT_PARTITION))
            chosen = entry;
        else
            conf_remark(reader, item,
                        "the partition \"%.80s\" has no effect: only \"default\" is used", name);
    }
    if (!chosen)
        conf_fail(reader, conf_at(document, "partitions"), "there is no partition \"default\"");
    return chosen;
}

static void read_preemption(struct conf_reader *reader, struct queue_file *file,
                            const struct tree *partition)
{
    const struct tree *preemption =
        conf_fields(reader, tree_get(partition, "preemption"), "preemption",
                    WORDS("enabled", "quotapreemptionenabled"));
    file->preempts = conf_bool(reader, preemption, "enabled", true);
    if (conf_bool(reader, preemption, "quotapreemptionenabled", false))
        conf_remark(reader, conf_at(preemption, "quotapreemptionenabled"),
                    "quotapreemptionenabled has no effect in berth");
}

static void check_node_sorting(struct conf_reader *reader, const struct tree *partition)
{
    const struct tree *policy = conf_fields(reader, tree_get(partition, "nodesortpolicy"),
                                            "nodesortpolicy", WORDS("type", "resourceweights"));
    conf_choice(reader, policy, "type", WORDS("fair", "binpacking"));
    TREE_FOR_EACH (weight, conf_map(reader, policy, "resourceweights")) {
        wide milli;
        if (weight->type != TREE_NUMBER || !quantity_parse(weight->text, &milli) || milli < 0)
            conf_fail(reader, weight, "the weight of %.80s must be a number from 0 up",
                      weight->key);
    }
    if (tree_count(policy) > 0)
        conf_remark(reader, policy, "nodesortpolicy has no effect in berth");
}

static void check_resolver(struct conf_reader *reader, const struct tree *partition)
{
    const struct tree *resolver = conf_fields(reader, tree_get(partition, "usergroupresolver"),
                                              "usergroupresolver", WORDS("type"));
    if (text_or(conf_text(reader, resolver, "type"), NULL))
        conf_remark(reader, resolver, "usergroupresolver has no effect in berth");
}

static void read_file(struct conf_reader *reader, struct queue_file *file)
{
    const struct tree *document =
        conf_fields(reader, file->tree, "the file", WORDS("partitions", "checksum"));
    const struct tree *partition = choose_partition(reader, document);
    file->partition = partition_name(reader, partition);
    read_preemption(reader, file, partition);
    check_node_sorting(reader, partition);
    check_resolver(reader, partition);
    conf_queues(reader, file, partition);
    if (!reader->fault)
        conf_rules(reader, file, partition);
    file->remarks = conf_remarks(reader);
}

static int check_file(struct queue_file *file, struct error *err)
{
    SCOPED(conf_reader_free) struct conf_reader reader = {.arena = &file->arena};
    read_file(&reader, file);
    return reader.fault ? error_set(err, "line %u: %s", reader.fault_line, reader.fault) : 0;
}

int queue_file_check(const struct tree *tree, struct error *err)
{
    AUTO(queue_file_free) struct queue_file *file = NEW(struct queue_file);
    file->tree = tree;
    return check_file(file, err);
}

int queue_file_parse(const char *text, struct queue_file **ret, struct error *err)
{
    if (strlen(text) > QUEUE_FILE_MAX_BYTES)
        return error_set(err, "line 1: the file is over %d MiB", QUEUE_FILE_MAX_BYTES >> 20);

    AUTO(queue_file_free) struct queue_file *file = NEW(struct queue_file);
    if (yaml_parse(&file->arena, text, &file->tree, err) < 0)
        return -1;
    file->is_default = !file->tree || (file->tree->type == TREE_MAP && file->tree->count == 0);
    if (file->is_default)
        file->tree = yaml_parse_text(&file->arena, DEFAULT_TEXT);

    if (check_file(file, err) < 0)
        return -1;
    *ret = MOVE(file);
    return 0;
}

struct queue_file *queue_file_default(void)
{
    struct queue_file *file = NULL;
    queue_file_parse("", &file, &(struct error){0});
    assert(file);
    return file;
}

void queue_file_free(struct queue_file *file)
{
    if (!file)
        return;
    FOR_EACH (pattern, file->patterns)
        pattern_free(*pattern);
    VEC_FREE(file->patterns);
    map_free(&file->by_path);
    arena_free(&file->arena);
    free(file);
}

const struct queue_spec *queue_file_find(const struct queue_file *file, const char *path)
{
    return map_get(&file->by_path, path);
}

const struct queue_spec *queue_file_nearest(const struct queue_file *file, const char *path)
{
    const struct queue_spec *spec = queue_file_find(file, path);
    if (spec)
        return spec;

    AUTO_FREE char *ancestor = xstrdup(path);
    for (char *dot; !spec && (dot = strrchr(ancestor, '.'));) {
        *dot = '\0';
        spec = queue_file_find(file, ancestor);
    }
    return spec ? spec : &file->root;
}
