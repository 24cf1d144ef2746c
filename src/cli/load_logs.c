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

struct transfer {
    struct log_fetch *fetch;
    struct log *log;
    struct kube_call *call; /* NULL while it is idle */
    struct buffer tail;
};

struct log_fetch {
    struct logs *logs;
    struct kube_client *client;
    loop_callback *on_done;
    void *context;
    size_t next;
    struct transfer transfers[AT_ONCE];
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

static bool carry_on(struct log_fetch *fetch);

static void on_data(void *context, const char *bytes, size_t length)
{
    append_to_tail(&((struct transfer *)context)->tail, bytes, length);
}

static void on_response(void *context, const struct kube_response *response)
{
    struct transfer *transfer = context;
    struct log_fetch *fetch = transfer->fetch;
    if (!response->failure)
        settle(fetch->logs, transfer->log, &transfer->tail);
    else
        transfer->log->failure = response->lacks_right
                                     ? "berth may not get pods/log there"
                                     : arena_strdup(&fetch->logs->arena, response->failure);
    buffer_free(&transfer->tail);
    transfer->call = NULL;
    if (!carry_on(fetch)) {
        fetch->on_done(fetch->context);
        free(fetch);
    }
}

static struct log *next_to_fetch(struct log_fetch *fetch)
{
    while (fetch->client && fetch->next < fetch->logs->all.count) {
        struct log *log = fetch->logs->all.items[fetch->next++];
        if (!log->settled && fetch->next <= MOST_FETCHED)
            return log;
        if (!log->settled)
            log->failure = "too many others were fetched first";
    }
    return NULL;
}

static void send_for(struct log_fetch *fetch, struct transfer *transfer, struct log *log)
{
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, "", "pods", log->ns, log->pod);
    buffer_printf(&path, "/log?tailLines=%d&previous=%s&container=", TAIL_LINES,
                  log->previous ? "true" : "false");
    http_put_escaped(&path, log->container);
    *transfer = (struct transfer){fetch, .log = log};
    transfer->call =
        kube_send(fetch->client, &(struct kube_request){"GET", path.bytes, .timeout_ms = TIMEOUT_MS,
                                                        .on_data = on_data, .on_done = on_response,
                                                        .context = transfer});
}

/* False once nothing is under way, and then every log is settled. */
static bool carry_on(struct log_fetch *fetch)
{
    bool is_busy = false;
    for (struct transfer *each = fetch->transfers; each < fetch->transfers + AT_ONCE; each++) {
        struct log *log = each->call ? NULL : next_to_fetch(fetch);
        if (log)
            send_for(fetch, each, log);
        is_busy |= each->call != NULL;
    }
    if (is_busy)
        return true;

    FOR_EACH (log, fetch->logs->all) {
        (*log)->failure = text_or((*log)->failure, "no logs were given; see --logs");
        (*log)->settled = true;
    }
    return false;
}

struct log_fetch *log_fetch_start(struct logs *logs, const struct text_list *directories,
                                  struct kube_client *client, loop_callback *on_done, void *context)
{
    FOR_EACH (log, logs->all)
        FOR_EACH (directory, *directories)
            if (!(*log)->settled)
                look_in(logs, *log, *directory);

    AUTO_FREE struct log_fetch *fetch = NEW(struct log_fetch);
    *fetch = (struct log_fetch){logs, client, on_done, .context = context};
    return carry_on(fetch) ? MOVE(fetch) : NULL;
}

void log_fetch_cancel(struct log_fetch *fetch)
{
    for (struct transfer *each = fetch->transfers; each < fetch->transfers + AT_ONCE; each++) {
        if (each->call)
            kube_cancel(each->call);
        buffer_free(&each->tail);
    }
    free(fetch);
}

bool logs_are_settled(const struct logs *logs)
{
    FOR_EACH (log, logs->all)
        if (!(*log)->settled)
            return false;
    return true;
}

static void stop_loop(void *client)
{
    loop_stop(kube_client_loop(client));
}

bool load_logs(struct logs *logs, const struct text_list *directories, struct kube_client *client)
{
    if (logs_are_settled(logs))
        return false;
    if (log_fetch_start(logs, directories, client, stop_loop, client))
        loop_run(kube_client_loop(client));
    return true;
}
