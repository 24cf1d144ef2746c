#include "cli/load_logs.h"

#include <unistd.h>

#include "format/input.h"
#include "format/utf8.h"
#include "net/http_client.h"

enum {
    TAIL_LINES = 1000,
    TAIL_BYTES = 1 << 20,
    MOST_FETCHED = 300,
    AT_ONCE = 8,
    TIMEOUT_MS = 15 * 1000,
};

struct fetching {
    struct logs *logs;
    struct kube_client *client;
    size_t next, under_way;
};

struct fetch {
    struct fetching *fetching;
    struct log *log;
    struct buffer tail;
};

static void append_to_tail(struct buffer *tail, const char *bytes, size_t length)
{
    buffer_append(tail, bytes, length);
    if (tail->length > (size_t)2 * TAIL_BYTES) {
        memmove(tail->bytes, tail->bytes + tail->length - TAIL_BYTES, TAIL_BYTES);
        buffer_truncate(tail, TAIL_BYTES);
    }
}

static void settle(struct logs *logs, struct log *log, struct buffer *tail)
{
    if (tail->length > 0)
        utf8_replace_nul(tail->bytes, tail->length);
    log->text = arena_strdup(&logs->arena, buffer_text(tail));
    log->settled = true;
}

static bool is_safe_name(const char *name)
{
    return *name && *name != '.' && !strchr(name, '/');
}

const char *log_relative_path(struct arena *arena, const struct log *log)
{
    if (!is_safe_name(log->ns) || !is_safe_name(log->pod) || !is_safe_name(log->container))
        return NULL;
    return arena_printf(arena, "%s/%s/%s%s.log", log->ns, log->pod, log->container,
                        log->previous ? ".previous" : "");
}

static int read_file(const char *path, struct buffer *tail, struct error *err)
{
    AUTO(input_close) struct input *input = NULL;
    if (input_open(path, &input, err) < 0)
        return -1;
    for (;;) {
        const char *bytes;
        size_t length;
        if (input_peek(input, &bytes, &length, err) < 0)
            return -1;
        if (length == 0)
            return 0;
        append_to_tail(tail, bytes, length);
        input_consume(input, length);
    }
}

/* As `berth dump` lays them out, or must-gather. */
static void look_in(struct logs *logs, struct log *log, const char *directory)
{
    struct arena *arena = &logs->arena;
    const char *relative = log_relative_path(arena, log);
    if (!relative)
        return;
    const char *const *paths =
        WORDS(arena_printf(arena, "%s/%s", directory, relative),
              arena_printf(arena, "%s/logs/%s", directory, relative),
              arena_printf(arena, "%s/namespaces/%s/pods/%s/%s/%s/logs/%s.log", directory, log->ns,
                           log->pod, log->container, log->container,
                           log->previous ? "previous" : "current"));
    while (*paths && access(*paths, F_OK) != 0)
        paths++;

    SCOPED(buffer_free) struct buffer tail = {0};
    struct error err;
    if (*paths && read_file(*paths, &tail, &err) == 0)
        settle(logs, log, &tail);
    else
        log->failure = *paths ? arena_printf(arena, "%s: %s", *paths, err.message)
                              : "it is not among the logs given";
}

static void fetch_more(struct fetching *fetching);

static void on_data(void *context, const char *bytes, size_t length)
{
    append_to_tail(&((struct fetch *)context)->tail, bytes, length);
}

static void on_done(void *context, const struct kube_response *response)
{
    struct fetch *fetch = context;
    struct fetching *fetching = fetch->fetching;
    if (!response->failure)
        settle(fetching->logs, fetch->log, &fetch->tail);
    else
        fetch->log->failure = response->lacks_right
                                  ? "berth may not get pods/log there"
                                  : arena_strdup(&fetching->logs->arena, response->failure);
    buffer_free(&fetch->tail);
    fetching->under_way--;
    fetch_more(fetching);
    if (fetching->under_way == 0)
        loop_stop(kube_client_loop(fetching->client));
}

static void fetch_more(struct fetching *fetching)
{
    struct logs *logs = fetching->logs;
    while (fetching->under_way < AT_ONCE && fetching->next < logs->all.count) {
        struct log *log = logs->all.items[fetching->next++];
        if (log->settled)
            continue;
        if (fetching->next > MOST_FETCHED) {
            log->failure = "too many others were fetched first";
            continue;
        }

        SCOPED(buffer_free) struct buffer path = {0};
        kube_put_path(&path, "", "pods", log->ns, log->pod);
        buffer_printf(&path, "/log?tailLines=%d&previous=%s&container=", TAIL_LINES,
                      log->previous ? "true" : "false");
        http_put_escaped(&path, log->container);
        struct fetch *fetch =
            arena_copy(&logs->arena, &(struct fetch){fetching, .log = log}, 1, sizeof(*fetch));
        kube_send(fetching->client,
                  &(struct kube_request){"GET", path.bytes, .timeout_ms = TIMEOUT_MS,
                                         .on_data = on_data, .on_done = on_done, .context = fetch});
        fetching->under_way++;
    }
}

bool load_logs(struct logs *logs, const struct text_list *directories, struct kube_client *client)
{
    bool any = false;
    FOR_EACH (log, logs->all) {
        any |= !(*log)->settled;
        FOR_EACH (directory, *directories)
            if (!(*log)->settled)
                look_in(logs, *log, *directory);
    }

    struct fetching fetching = {logs, .client = client};
    if (client)
        fetch_more(&fetching);
    if (fetching.under_way > 0)
        loop_run(kube_client_loop(client));

    FOR_EACH (log, logs->all) {
        (*log)->failure = text_or((*log)->failure, "no logs were given; see --logs");
        (*log)->settled = true;
    }
    return any;
}
