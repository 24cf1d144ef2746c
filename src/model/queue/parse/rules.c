#include "model/queue/parse/rules.h"

#include "model/queue/names.h"
#include "model/queue/rule.h"

enum {
    MAX_RULES = 1000,
    MAX_PATTERNS = 100,
};

static const struct pattern *read_pattern(struct conf_reader *reader, struct queue_file *file,
                                          const struct tree *item)
{
    struct pattern *pattern = NULL;
    struct error err;
    if (file->patterns.count >= MAX_PATTERNS)
        conf_fail(reader, item, "there are more than %d regular expressions", MAX_PATTERNS);
    else if (pattern_compile(item->text, &pattern, &err) < 0)
        conf_fail(reader, item, "bad regular expression \"%.80s\": %s", item->text, err.message);
    else
        VEC_PUSH(file->patterns, pattern);
    return pattern;
}

static struct name_filter read_names(struct conf_reader *reader, struct queue_file *file,
                                     const struct tree *filter, bool are_groups)
{
    const char *key = are_groups ? "groups" : "users";
    struct name_filter names = {.names = conf_texts(reader, filter, key)};
    if (reader->fault)
        return names;

    TREE_FOR_EACH (item, tree_get(filter, key)) {
        bool is_pattern = strpbrk(item->text, "^$*+?()[{}|"), is_alone = names.names.count == 1;
        bool is_name = (are_groups ? group_name_is_valid : user_name_is_valid)(item->text);
        if (is_alone && is_pattern)
            names.pattern = read_pattern(reader, file, item);
        else if (is_alone && !is_name)
            conf_fail(reader, item, "\"%.80s\" is neither a name nor a regular expression",
                      item->text);
        else if (is_pattern && !is_name)
            conf_remark(reader, item, "\"%.80s\" is a regular expression only if it is alone in %s",
                        item->text, key);
    }
    return names;
}

static enum rule_source source_of_tag(struct conf_reader *reader, const struct tree *at,
                                      const char *tag)
{
    const char *const *tags = WORDS("namespace", "namespace.parentqueue");
    if (words_contain(tags, tag))
        return text_equal(tag, tags[0]) ? RULE_SOURCE_NAMESPACE : RULE_SOURCE_PARENT_QUEUE;
    conf_remark(reader, at, "no pod has the tag \"%.80s\", so this rule has no effect%s", tag,
                conf_hint(reader, tag, tags));
    return RULE_SOURCE_NONE;
}

static enum rule_source read_source(struct conf_reader *reader, const struct tree *entry,
                                    const char *value)
{
    const char *const *names = WORDS("provided", "user", "fixed", "tag");
    const char *name = names[conf_choice(reader, entry, "name", names)];
    if (!text_or(tree_text_at(entry, "name"), NULL))
        conf_fail(reader, entry, "a placement rule needs a name");
    if (text_equal(name, "provided"))
        return RULE_SOURCE_PROVIDED;
    if (text_equal(name, "user"))
        return RULE_SOURCE_USER;
    if (!*value)
        conf_fail(reader, entry, "a %s rule needs a value", name);
    return text_equal(name, "fixed") ? RULE_SOURCE_FIXED
                                     : source_of_tag(reader, conf_at(entry, "value"), value);
}

static bool is_absolute(const char *value)
{
    return queue_path_is_qualified(value) || text_equal(value, ROOT_QUEUE);
}

static void check_fixed_value(struct conf_reader *reader, const struct placement_rule *rule,
                              const struct tree *entry)
{
    if (!queue_path_is_valid(rule->value))
        conf_fail(reader, conf_at(entry, "value"), "\"%.80s\" is not a queue's path", rule->value);
    else if (is_absolute(rule->value) && rule->parent)
        conf_fail(reader, conf_at(entry, "parent"),
                  "%s is a whole path, so its rule may not have a parent", rule->value);
}

static void read_rule(struct conf_reader *reader, struct queue_file *file,
                      struct placement_rule *rule, const struct tree *item, int depth)
{
    if (depth >= QUEUE_MAX_DEPTH)
        conf_fail(reader, item, "rules are nested more than %d deep", QUEUE_MAX_DEPTH);
    const struct tree *entry = conf_fields(reader, item, "a placement rule",
                                           WORDS("name", "value", "create", "parent", "filter"));
    if (reader->fault)
        return;
    rule->value = queue_name_fold(reader->arena, text_or(conf_text(reader, entry, "value"), ""));
    rule->source = read_source(reader, entry, rule->value);
    rule->creates = conf_bool(reader, entry, "create", false);

    const struct tree *filter =
        conf_fields(reader, tree_get(entry, "filter"), "filter", WORDS("type", "users", "groups"));
    rule->denies = conf_choice(reader, filter, "type", WORDS("allow", "deny")) == 1;
    rule->users = read_names(reader, file, filter, false);
    rule->groups = read_names(reader, file, filter, true);

    if (tree_get(entry, "parent")) {
        struct placement_rule *parent = ARENA_NEW(reader->arena, struct placement_rule);
        read_rule(reader, file, parent, tree_get(entry, "parent"), depth + 1);
        rule->parent = parent;
    }
    if (rule->source == RULE_SOURCE_FIXED)
        check_fixed_value(reader, rule, entry);
}

/* What a rule gives whatever the pod, or NULL. */
static const char *fixed_path(struct arena *arena, const struct placement_rule *rule)
{
    if (rule->source != RULE_SOURCE_FIXED)
        return NULL;
    if (is_absolute(rule->value))
        return rule->value;
    const char *parent = rule->parent ? fixed_path(arena, rule->parent) : ROOT_QUEUE;
    return parent ? arena_printf(arena, "%s.%s", parent, rule->value) : NULL;
}

/* Checks the longest part of a rule's result that is the same for every pod. */
static void check_target(struct conf_reader *reader, const struct queue_file *file,
                         const struct placement_rule *outermost, const struct tree *entry)
{
    const struct placement_rule *rule = outermost;
    const char *path = NULL;
    for (; rule && !(path = fixed_path(reader->arena, rule)); rule = rule->parent)
        entry = tree_get(entry, "parent");
    if (!path)
        return;

    const struct tree *at = conf_at(entry, "value");
    const struct queue_spec *nearest = queue_file_nearest(file, path);
    bool exists = text_equal(nearest->path, path), wants_leaf = rule == outermost;
    if (exists && wants_leaf && nearest->is_parent)
        conf_fail(reader, at, "%s is a parent, so no pod can be placed in it", path);
    else if (!nearest->is_parent && !(exists && wants_leaf))
        conf_fail(reader, at,
                  "%s is a leaf, so no queue can be below it; set \"parent: true\" on it",
                  nearest->path);
    else if (!exists && !outermost->creates)
        conf_fail(reader, at, "there is no queue %s, and the rule lacks \"create: true\"", path);
    else if (!exists && !rule->creates)
        conf_remark(reader, at,
                    "there is no queue %s, so without \"create: true\" here this "
                    "rule has no effect",
                    path);
}

void conf_rules(struct conf_reader *reader, struct queue_file *file, const struct tree *partition)
{
    const struct tree *list = conf_list(reader, partition, "placementrules");
    if (tree_count(list) > MAX_RULES) {
        conf_fail(reader, list, "there are more than %d placement rules", MAX_RULES);
        return;
    }

    SPAN_ALLOC(reader->arena, file->rules, GREATER(tree_count(list), 1));
    struct placement_rule *rule = file->rules.items;
    rule->source = RULE_SOURCE_PROVIDED; /* stays only if none is written */
    TREE_FOR_EACH (item, list) {
        read_rule(reader, file, rule, item, 0);
        if (reader->fault)
            return;
        check_target(reader, file, rule++, item);
    }
}
