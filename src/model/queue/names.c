#include "model/queue/names.h"

#include <ctype.h>

#include "model/queue/file.h"

enum {
    NAME_MAX_LENGTH = 64
};

char *queue_name_fold(struct arena *arena, const char *name)
{
    char *folded = arena_strdup(arena, name);
    for (char *c = folded; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return folded;
}

/* Skips letters, digits and those marks. */
static const char *skip_name(const char *text, const char *marks)
{
    while (*text && (isalnum((unsigned char)*text) || strchr(marks, *text)))
        text++;
    return text;
}

bool queue_name_is_valid(const char *name)
{
    return !strchr(name, '.') && queue_path_is_valid(name);
}

bool queue_path_is_valid(const char *path)
{
    for (int depth = 0; depth < QUEUE_MAX_DEPTH; depth++) {
        const char *end = skip_name(path, "_:#/@-");
        if (end == path || end - path > NAME_MAX_LENGTH)
            return false;
        if (*end != '.')
            return *end == '\0';
        path = end + 1;
    }
    return false;
}

bool queue_path_is_qualified(const char *path)
{
    return text_starts_with(path, ROOT_QUEUE ".");
}

static bool starts_well(const char *name)
{
    return isalpha((unsigned char)*name) || *name == '_';
}

bool user_name_is_valid(const char *name)
{
    const char *rest = skip_name(name, ":#/_.@-");
    return starts_well(name) && (!*rest || text_equal(rest, "$"));
}

bool group_name_is_valid(const char *name)
{
    return starts_well(name) && !*skip_name(name, ":_.-");
}
