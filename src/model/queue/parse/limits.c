#include "model/queue/parse/limits.h"

#include "model/queue/names.h"
#include "model/queue/parse/amounts.h"

#define ANYONE "*"

/* One user or group of a limit. */
struct subject {
    bool is_group;
    const char *name;
    const struct limit *limit;
    const struct tree *entry, *at; /* of the limit, and of the name */
};

void limit_scope_free(struct limit_scope *scope)
{
    map_free(&scope->users);
    map_free(&scope->groups);
}

static const char *noun_of(const struct subject *subject)
{
    return subject->is_group ? "group" : "user";
}

static void check_within(struct conf_reader *reader, const struct subject *subject,
                         const struct limit *outer, const char *outer_path)
{
    const struct limit *limit = subject->limit;
    const struct cap *over = caps_first_over(limit->max, outer->max);
    if (over)
        conf_fail(reader, conf_cap_at(tree_get(subject->entry, "maxresources"), over, subject->at),
                  "%s \"%.80s\" is allowed %s here, but only %s in %s", noun_of(subject),
                  subject->name, conf_amount(reader, over),
                  conf_amount(reader, caps_find(outer->max, over->name)), outer_path);
    if (outer->max_applications > 0 &&
        (limit->max_applications == 0 || limit->max_applications > outer->max_applications))
        conf_fail(reader, conf_at(subject->entry, "maxapplications"),
                  "%s \"%.80s\" needs a maxapplications of at most %lld, its limit in %s",
                  noun_of(subject), subject->name, (long long)outer->max_applications, outer_path);
}

/* False if no scope has a limit for that name. */
static bool check_against(struct conf_reader *reader, const struct subject *subject,
                          const struct limit_scope *scope, const char *name)
{
    bool is_found = false;
    for (; scope && !reader->fault; scope = scope->outer) {
        const struct limit *outer =
            map_get(subject->is_group ? &scope->groups : &scope->users, name);
        if (outer)
            check_within(reader, subject, outer, scope->spec->path);
        is_found |= outer != NULL;
    }
    return is_found;
}

static void add_subject(struct conf_reader *reader, struct limit_scope *scope,
                        const struct subject *subject)
{
    struct map *known = subject->is_group ? &scope->groups : &scope->users;
    const char *name = subject->name, *noun = noun_of(subject);
    bool is_anyone = text_equal(name, ANYONE);

    if (!is_anyone && !(subject->is_group ? group_name_is_valid : user_name_is_valid)(name))
        conf_fail(reader, subject->at, "\"%.80s\" is not a %s's name", name, noun);
    else if (map_get(known, name))
        conf_fail(reader, subject->at, "%s \"%.80s\" already has a limit in this queue", noun,
                  name);
    else if (map_get(known, ANYONE))
        conf_fail(reader, subject->at, "%s \"%.80s\" must come before the limit for \"*\"", noun,
                  name);
    else if (is_anyone && subject->is_group && known->count == 0)
        conf_fail(reader, subject->at,
                  "a limit for the group \"*\" needs one for a named group before it");

    map_put(known, name, (void *)subject->limit);
    if (!check_against(reader, subject, scope->outer, name))
        check_against(reader, subject, scope->outer, ANYONE);
}

static void add_subjects(struct conf_reader *reader, struct limit_scope *scope,
                         const struct limit *limit, const struct tree *entry, bool are_groups)
{
    TREE_FOR_EACH (item, tree_get(entry, are_groups ? "groups" : "users"))
        if (!reader->fault)
            add_subject(reader, scope,
                        &(struct subject){are_groups, item->text, limit, entry, item});
}

static void check_amounts(struct conf_reader *reader, const struct queue_spec *spec,
                          const struct limit *limit, const struct tree *entry)
{
    const struct queue_terms *terms = &spec->terms;
    const struct cap *over = caps_first_over(limit->max, terms->max);
    if (limit->max.count == 0 && limit->max_applications == 0)
        conf_fail(reader, entry, "a limit needs maxresources or maxapplications");
    else if (limit->max.count > 0 && caps_are_zero(limit->max))
        conf_fail(reader, conf_at(entry, "maxresources"), "maxresources needs an amount above 0");
    else if (over)
        conf_fail(reader, conf_cap_at(tree_get(entry, "maxresources"), over, entry),
                  "a limit of %s is over the max of %s, %s", conf_amount(reader, over), spec->path,
                  conf_amount(reader, caps_find(terms->max, over->name)));
    else if (terms->max_applications > 0 && limit->max_applications > terms->max_applications)
        conf_fail(reader, conf_at(entry, "maxapplications"),
                  "a limit of %lld applications is over the maxapplications of %s, %lld",
                  (long long)limit->max_applications, spec->path,
                  (long long)terms->max_applications);
}

static void read_limit(struct conf_reader *reader, struct limit_scope *scope, struct limit *limit,
                       const struct tree *item)
{
    const struct tree *entry =
        conf_fields(reader, item, "a limit",
                    WORDS("limit", "users", "groups", "maxresources", "maxapplications"));
    limit->label = tree_text_at(entry, "limit");
    limit->users = conf_texts(reader, entry, "users");
    limit->groups = conf_texts(reader, entry, "groups");
    limit->max = conf_caps(reader, conf_map(reader, entry, "maxresources"));
    limit->max_applications = conf_count(reader, entry, "maxapplications");

    if (limit->users.count == 0 && limit->groups.count == 0)
        conf_fail(reader, item, "a limit needs users or groups");
    check_amounts(reader, scope->spec, limit, item);
    add_subjects(reader, scope, limit, entry, false);
    add_subjects(reader, scope, limit, entry, true);
}

/* Removes a "*" that follows other names, and returns it as a list of its own. */
static struct texts split_off_anyone(struct texts *names)
{
    if (names->count < 2 || !text_equal(names->items[names->count - 1], ANYONE))
        return (struct texts){0};
    return (struct texts){&names->items[--names->count], 1};
}

void conf_limits(struct conf_reader *reader, struct limit_scope *scope, const struct tree *list)
{
    if (tree_count(list) == 0)
        return;

    /* Two are spare, for the "*" of users and that of groups. */
    struct limit *limits = arena_alloc(reader->arena, tree_count(list) + 2, sizeof(*limits));
    size_t count = 0;
    for (const struct tree *item = tree_first(list); item && !reader->fault; item = item->next) {
        struct limit *limit = &limits[count++];
        read_limit(reader, scope, limit, item);

        struct limit rest = *limit;
        rest.users = split_off_anyone(&limit->users);
        rest.groups = split_off_anyone(&limit->groups);
        if (!reader->fault && rest.users.count + rest.groups.count > 0)
            limits[count++] = rest;
    }
    scope->spec->limits.items = limits;
    scope->spec->limits.count = count;
}

static bool names_are_equal(struct texts a, struct texts b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (!text_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

static bool limit_equals(const struct limit *a, const struct limit *b)
{
    FOR_EACH (cap, a->max) {
        const struct cap *other = caps_find(b->max, cap->name);
        if (!other || other->milli != cap->milli)
            return false;
    }
    return a->max.count == b->max.count && a->max_applications == b->max_applications &&
           names_are_equal(a->users, b->users) && names_are_equal(a->groups, b->groups);
}

bool limits_are_equal(const struct queue_spec *a, const struct queue_spec *b)
{
    for (size_t i = 0; i < a->limits.count && i < b->limits.count; i++)
        if (!limit_equals(&a->limits.items[i], &b->limits.items[i]))
            return false;
    return a->limits.count == b->limits.count;
}
