#include "model/queue/placement.h"

#include "model/queue/names.h"
#include "model/queue/rule.h"

#define LAST_RESORT ROOT_QUEUE ".default"

/* Longer than any valid path. It bounds the work on names that a pod supplies. */
enum {
    MAX_NAME_BYTES = 4096
};

static const struct queue_choice NO_RULE = {.rejection = REJECTION_NO_RULE};

static bool is_listed(const struct name_filter *filter, const char *name)
{
    if (!filter->pattern)
        return texts_contain(filter->names, name);
    return strlen(name) <= MAX_NAME_BYTES && pattern_matches(filter->pattern, name);
}

static bool lists_applicant(const struct name_filter *users, const struct name_filter *groups,
                            const struct applicant *applicant)
{
    FOR_EACH (group, applicant->groups)
        if (is_listed(groups, *group))
            return true;
    return applicant->user && is_listed(users, applicant->user);
}

static bool passes_filter(const struct placement_rule *rule, const struct applicant *applicant)
{
    bool is_empty = rule->users.names.count == 0 && rule->groups.names.count == 0;
    return (is_empty || lists_applicant(&rule->users, &rule->groups, applicant)) != rule->denies;
}

static bool acl_admits(const struct acl *acl, const struct applicant *applicant)
{
    return acl->admits_all ||
           lists_applicant(&(struct name_filter){.names = acl->users},
                           &(struct name_filter){.names = acl->groups}, applicant);
}

static bool queue_admits(const struct queue_spec *spec, const struct applicant *applicant)
{
    for (; spec && !applicant->skips_acls; spec = spec->parent)
        if (acl_admits(&spec->submit, applicant) || acl_admits(&spec->admin, applicant))
            return true;
    return applicant->skips_acls;
}

static const char *value_of(const struct placement_rule *rule, const struct applicant *applicant)
{
    switch (rule->source) {
    case RULE_SOURCE_PROVIDED:
        return applicant->queue;
    case RULE_SOURCE_USER:
        return applicant->user;
    case RULE_SOURCE_FIXED:
        return rule->value;
    case RULE_SOURCE_NAMESPACE:
        return applicant->ns;
    case RULE_SOURCE_PARENT_QUEUE:
        return applicant->parent_queue;
    case RULE_SOURCE_NONE:
        break;
    }
    return NULL;
}

static const char *without_dots(struct arena *arena, const char *name)
{
    if (!strchr(name, '.'))
        return name;
    char *escaped = arena_alloc(arena, strlen(name) + 1, strlen("_dot_")), *end = escaped;
    for (; *name; name++)
        if (*name == '.')
            end = stpcpy(end, "_dot_");
        else
            *end++ = *name;
    return escaped;
}

static bool is_whole_path(const struct placement_rule *rule, const char *value)
{
    if (rule->source == RULE_SOURCE_FIXED && text_equal(value, ROOT_QUEUE))
        return true;
    return rule->source != RULE_SOURCE_USER && queue_path_is_qualified(value);
}

/* Whether there is such a queue, or the rule may create it. */
static enum rejection judge_path(const struct queue_file *file, const struct placement_rule *rule,
                                 const char *path, bool wants_parent)
{
    const struct queue_spec *spec = queue_file_find(file, path);
    if (spec)
        return spec->is_parent == wants_parent ? REJECTION_NONE : REJECTION_NOT_LEAF;
    if (!queue_path_is_valid(path))
        return REJECTION_BAD_NAME;
    if (!rule->creates)
        return REJECTION_MISSING;
    return queue_file_nearest(file, path)->is_parent ? REJECTION_NONE : REJECTION_NOT_LEAF;
}

static struct queue_choice follow_rule(struct arena *arena, const struct queue_file *file,
                                       const struct placement_rule *rule,
                                       const struct applicant *applicant, bool wants_parent)
{
    const char *value = text_or(value_of(rule, applicant), NULL);
    if (!value || !passes_filter(rule, applicant))
        return NO_RULE;
    if (strlen(value) > MAX_NAME_BYTES)
        return (struct queue_choice){.rejection = REJECTION_BAD_NAME};

    const char *path = queue_name_fold(arena, value);
    if (is_whole_path(rule, path))
        return (struct queue_choice){path, judge_path(file, rule, path, wants_parent)};

    struct queue_choice parent = {.path = ROOT_QUEUE};
    if (rule->parent)
        parent = follow_rule(arena, file, rule->parent, applicant, true);
    if (parent.rejection && parent.rejection != REJECTION_NOT_LEAF)
        return parent;

    path = arena_printf(arena, "%s.%s", parent.path,
                        rule->source == RULE_SOURCE_FIXED ? path : without_dots(arena, path));
    return (struct queue_choice){
        path, parent.rejection ? parent.rejection : judge_path(file, rule, path, wants_parent)};
}

struct queue_choice queue_choose(struct arena *arena, const struct queue_file *file,
                                 const struct applicant *applicant)
{
    struct queue_choice most_telling = NO_RULE;
    FOR_EACH (rule, file->rules) {
        struct queue_choice choice = follow_rule(arena, file, rule, applicant, false);
        if (!choice.rejection && !queue_admits(queue_file_nearest(file, choice.path), applicant))
            choice.rejection = REJECTION_ACL;
        if (!choice.rejection)
            return choice;
        if (choice.rejection > most_telling.rejection)
            most_telling = choice;
    }

    const struct queue_spec *last = queue_file_find(file, LAST_RESORT);
    if (!last || last->is_parent)
        return most_telling;
    if (queue_admits(last, applicant))
        return (struct queue_choice){.path = last->path};

    /* What was wrong with the queue that a rule named says more than this one's ACL. */
    return most_telling.rejection == REJECTION_NO_RULE
               ? (struct queue_choice){last->path, REJECTION_ACL}
               : most_telling;
}

bool queue_rules_ask_who(const struct queue_file *file)
{
    FOR_EACH (first, file->rules)
        for (const struct placement_rule *rule = first; rule; rule = rule->parent)
            if (rule->source == RULE_SOURCE_USER || rule->users.names.count > 0 ||
                rule->groups.names.count > 0)
                return true;
    return false;
}
