#include "explain/doctor/logs.h"

const struct log *logs_ask(struct logs *logs, const struct record *pod, const char *container,
                           bool previous)
{
    AUTO_FREE char *name = xasprintf("%d %s/%s", previous, pod->key, container);
    struct log *log = map_get(&logs->by_name, name);
    if (!log) {
        log = ARENA_NEW(&logs->arena, struct log);
        *log = (struct log){pod->ns, pod->name, container, .previous = previous};
        map_put(&logs->by_name, arena_strdup(&logs->arena, name), log);
        VEC_PUSH(logs->all, log);
    }
    return log;
}

void logs_free(struct logs *logs)
{
    VEC_FREE(logs->all);
    map_free(&logs->by_name);
    arena_free(&logs->arena);
}
