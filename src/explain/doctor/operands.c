#include "explain/doctor/operands.h"

#include "explain/kubectl.h"
#include "format/json_writer.h"

const char *operand_merge(struct inquiry *inquiry, const struct record *record, const char *path,
                          const struct tree *value)
{
    struct arena *arena = &inquiry->arena;
    struct tree *patch = tree_new(arena, TREE_MAP, NULL, 0);
    const char *dot = strrchr(path, '.');
    tree_set(tree_ensure_at(arena, patch, arena_strndup(arena, path, (size_t)(dot - path))),
             dot + 1, tree_copy(arena, value));
    return kubectl_patch(inquiry, record->ref, "merge", json_text(arena, patch));
}

const char *operand_merge_text(struct inquiry *inquiry, const struct record *record,
                               const char *path, const char *text)
{
    return operand_merge(inquiry, record, path, tree_new(&inquiry->arena, TREE_STRING, text, 0));
}

static const char *position_of(struct inquiry *inquiry, const struct tree *variables,
                               const char *name)
{
    size_t position = 0;
    TREE_FOR_EACH (variable, variables) {
        if (tree_is_at(variable, "name", name))
            return inquiry_text(inquiry, "%zu", position);
        position++;
    }
    return "-";
}

const char *operand_set_variables(struct inquiry *inquiry, const struct record *policy,
                                  const char *path, const char *const *settings)
{
    struct arena *arena = &inquiry->arena;
    const char *dotted = inquiry_text(inquiry, "spec.%s.env", path);
    const struct tree *known = record_at(policy, dotted);
    char *pointer = arena_strdup(arena, dotted);
    for (char *dot; (dot = strchr(pointer, '.'));)
        *dot = '/';

    /* A merge replaces a list whole, so one that exists is added to by a JSON patch. */
    struct tree *list = tree_new(arena, TREE_LIST, NULL, 0);
    for (; *settings; settings += 2) {
        struct tree *variable = tree_append_map(arena, list);
        if (known) {
            const char *position = position_of(inquiry, known, settings[0]);
            tree_set_text(arena, variable, "op", *position == '-' ? "add" : "replace");
            tree_set_text(arena, variable, "path",
                          inquiry_text(inquiry, "/%s/%s", pointer, position));
            variable = tree_ensure_at(arena, variable, "value");
        }
        tree_set_text(arena, variable, "name", settings[0]);
        tree_set_text(arena, variable, "value", settings[1]);
    }
    return known ? kubectl_patch(inquiry, policy->ref, "json", json_text(arena, list))
                 : operand_merge(inquiry, policy, dotted, list);
}
