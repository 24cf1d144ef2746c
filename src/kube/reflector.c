#include "kube/reflector.h"

#include "base/text.h"
#include "format/json_stream.h"
#include "net/clock.h"
#include "net/http_client.h"

enum {
    PAGE_SIZE = 500,
    LIST_TIMEOUT_MS = 90 * 1000,
    /* The server ends each watch after about this long, which also bounds how long a connection
     * that has silently died can go unnoticed. */
    WATCH_S = 60,
    WATCH_GRACE_S = 10,
    /* A resumed watch says 200 first, and only then sends what was missed, or that it cannot. */
    CATCH_UP_MS = 250,
    MOST_THROTTLED_TRIES = 4,
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 5 * 1000,
};

struct reflector {
    struct kube_client *client;
    struct reflector_options options;
    struct timer *timer;
    struct buffer version;   /* to watch from; empty if a list is needed */
    struct buffer next_page; /* the token, in the middle of a list */
    bool unpaged;            /* a list has outlived its token, so the next is taken whole */
    bool lost;
    int failures;
    struct buffer refusal; /* while it is being asked whether the API is served */

    /* The request under way. */
    struct kube_call *call;
    struct json_stream *stream;
    bool watching, answered, complete;
    int64_t started_ms;
    int error_status; /* from an ERROR event */
};

static void send_next(struct reflector *reflector);

static void tell(const struct reflector *reflector, struct reflection reflection)
{
    reflector->options.callback(reflector->options.context, &reflection);
}

static void set_text(struct buffer *buffer, const char *text)
{
    buffer_truncate(buffer, 0);
    buffer_puts(buffer, text ? text : "");
}

static int take_item(void *context, const struct tree *item, struct error *err)
{
    (void)err;
    tell(context, (struct reflection){REFLECT_PUT, .object = item});
    return 0;
}

static int take_page_end(void *context, const struct tree *list, struct error *err)
{
    struct reflector *reflector = context;
    const char *version = tree_text_at(list, "metadata.resourceVersion");
    if (!version)
        return error_set(err, "the list has no resourceVersion");
    set_text(&reflector->next_page, tree_text_at(list, "metadata.continue"));
    set_text(&reflector->version, reflector->next_page.length ? NULL : version);
    reflector->complete = true;
    return 0;
}

static int take_event(void *context, const struct tree *event, struct error *err)
{
    struct reflector *reflector = context;
    const char *type = tree_text_at(event, "type");
    const struct tree *object = tree_get(event, "object");
    const char *version = tree_text_at(object, "metadata.resourceVersion");

    if (text_equal(type, "ERROR") || !version) {
        const char *code = tree_text_at(object, "code"), *message = tree_text_at(object, "message");
        int64_t status;
        reflector->error_status = code && text_to_int(code, &status) ? (int)status : 0;
        return error_set(err, "%s", message ? message : "an event has no resourceVersion");
    }
    if (!text_equal(type, "BOOKMARK"))
        tell(reflector,
             (struct reflection){text_equal(type, "DELETED") ? REFLECT_REMOVE : REFLECT_PUT,
                                 .object = object});
    set_text(&reflector->version, version);
    reflector->failures = 0;
    return 0;
}

static void retry(struct reflector *reflector, int64_t at_least_ms)
{
    int64_t wait_ms = (int64_t)FIRST_RETRY_MS << LESSER(reflector->failures, 16);
    reflector->failures++;
    wait_ms = LESSER(wait_ms, LONGEST_RETRY_MS);
    timer_start(reflector->timer,
                GREATER(wait_ms + clock_steady_us() % (wait_ms / 4), at_least_ms));
}

static void fail(struct reflector *reflector, int status, const char *failure, bool can_resume,
                 int64_t retry_after_ms)
{
    if (status == HTTP_GONE)
        reflector->unpaged = !reflector->watching;
    if (!can_resume)
        set_text(&reflector->version, NULL);

    /* A throttled page is only asked for again, unless that goes on. An expired version is no
     * failure of the resource, only a reason to start over. */
    bool waits = status == HTTP_TOO_MANY_REQUESTS && !reflector->watching &&
                 reflector->failures < MOST_THROTTLED_TRIES;
    if (!waits)
        set_text(&reflector->next_page, NULL);
    if (status == HTTP_GONE)
        tell(reflector, (struct reflection){.type = REFLECT_LIST_BEGIN});
    else if (!waits)
        tell(reflector, (struct reflection){REFLECT_LOST, .status = status, .failure = failure});
    reflector->lost = true;
    retry(reflector, retry_after_ms);
}

static void end_request(struct reflector *reflector)
{
    reflector->call = NULL;
    if (reflector->stream)
        json_stream_free(MOVE(reflector->stream));
}

static void on_data(void *context, const char *bytes, size_t length)
{
    struct reflector *reflector = context;
    if (!reflector->answered && !reflector->watching && reflector->next_page.length == 0)
        tell(reflector, (struct reflection){.type = REFLECT_LIST_BEGIN});
    if (!reflector->answered && reflector->watching && reflector->lost)
        timer_start(reflector->timer, CATCH_UP_MS);
    reflector->answered = true;

    struct error err;
    if (json_stream_feed(reflector->stream, bytes, length, &err) < 0) {
        kube_cancel(reflector->call);
        end_request(reflector);
        fail(reflector, reflector->error_status, err.message, false, 0);
    }
}

static void on_discovered(void *context, const struct kube_response *response)
{
    struct reflector *reflector = context;
    bool is_absent = response->status == HTTP_NOT_FOUND;
    reflector->call = NULL;
    fail(reflector, is_absent ? HTTP_NOT_FOUND : HTTP_FORBIDDEN,
         is_absent ? response->failure : reflector->refusal.bytes, false, 0);
}

/* The API server checks rights before it looks for the resource. Anyone may ask what it serves. */
static void discover(struct reflector *reflector, const char *refusal)
{
    const struct reflector_options *options = &reflector->options;
    AUTO_FREE char *path =
        xasprintf("/apis/%s/%s", options->group, text_or(options->version, "v1"));
    set_text(&reflector->refusal, refusal);
    timer_stop(reflector->timer);
    reflector->call = kube_send(
        reflector->client, &(struct kube_request){"GET", path, .timeout_ms = LIST_TIMEOUT_MS,
                                                  .on_done = on_discovered, .context = reflector});
}

static void on_done(void *context, const struct kube_response *response)
{
    struct reflector *reflector = context;
    int status = response->status;
    end_request(reflector);

    /* A watch that has held for a while shows that all was well, however it ends. A whole list does
     * not, or a watch that always fails would have it listed in a loop. */
    bool held = reflector->answered && clock_steady_ms() - reflector->started_ms >= CATCH_UP_MS;
    if (reflector->watching ? held : reflector->complete && reflector->next_page.length > 0)
        reflector->failures = 0;

    if (status == HTTP_FORBIDDEN && reflector->options.may_be_absent) {
        discover(reflector, response->failure);
    } else if (response->failure) {
        bool can_resume =
            reflector->watching && status != HTTP_GONE && status != HTTP_NOT_FOUND && status != 504;
        fail(reflector, status, response->failure, can_resume, response->retry_after_ms);
    } else if (reflector->watching) {
        /* The server drops a watcher that lags, so an early end is no failure unless it repeats. */

        if (reflector->failures++ == 0)
            send_next(reflector);
        else
            retry(reflector, 0);
    } else if (!reflector->complete) {
        fail(reflector, 0, "the answer is not a whole list; is this an API server?", false, 0);
    } else if (reflector->next_page.length > 0) {
        send_next(reflector);
    } else {
        reflector->lost = reflector->unpaged = false;
        tell(reflector,
             (struct reflection){REFLECT_LIST_END, .resource_version = reflector->version.bytes});
        if (!reflector->options.lists_only)
            send_next(reflector);
    }
}

static void put_parameter(struct buffer *path, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buffer_printf(path, "&%s=", name);
    http_put_escaped(path, value);
}

static void send_next(struct reflector *reflector)
{
    const struct reflector_options *options = &reflector->options;
    timer_stop(reflector->timer);
    reflector->watching = reflector->version.length > 0;
    reflector->answered = reflector->complete = false;
    reflector->error_status = 0;
    reflector->started_ms = clock_steady_ms();

    /* Spread out, so that the watches of a cluster do not all end together. */
    int64_t watch_s = WATCH_S + clock_steady_us() % (WATCH_S / 4);
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_versioned_path(&path, options->group, text_or(options->version, "v1"),
                            options->resource, options->ns, NULL);
    if (reflector->watching)
        buffer_printf(&path, "?watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
                      (int)watch_s);
    else
        buffer_printf(&path, "?limit=%d", reflector->unpaged ? 0 : PAGE_SIZE);
    put_parameter(&path, "resourceVersion", reflector->version.bytes);
    put_parameter(&path, "continue", reflector->next_page.bytes);
    put_parameter(&path, "fieldSelector", options->field_selector);

    reflector->stream = json_stream_new(
        reflector->watching ? (struct item_sink){take_event, .context = reflector}
                            : (struct item_sink){take_item, take_page_end, .context = reflector});
    json_stream_mend_items(reflector->stream);
    reflector->call = kube_send(
        reflector->client,
        &(struct kube_request){
            .method = "GET",
            .path = path.bytes,
            .timeout_ms = reflector->watching ? (watch_s + WATCH_GRACE_S) * 1000 : LIST_TIMEOUT_MS,
            .compressed = options->lists_only, /* which is for people, often far from the cluster */
            .on_data = on_data,
            .on_done = on_done,
            .context = reflector,
        });
}

/* With a request under way, the timer means that a resumed watch has held. */
static void on_timer(void *context)
{
    struct reflector *reflector = context;
    if (!reflector->call) {
        send_next(reflector);
        return;
    }
    reflector->lost = false;
    tell(reflector, (struct reflection){.type = REFLECT_RESUMED});
}

struct reflector *reflector_start(struct kube_client *client, struct reflector_options options)
{
    struct reflector *reflector = NEW(struct reflector);
    reflector->client = client;
    reflector->options = options;
    reflector->timer = timer_new(kube_client_loop(client), on_timer, reflector);
    set_text(&reflector->version, options.listed_at);
    send_next(reflector);
    return reflector;
}

void reflector_free(struct reflector *reflector)
{
    if (reflector->call) {
        kube_cancel(reflector->call);
        end_request(reflector);
    }
    timer_free(reflector->timer);
    buffer_free(&reflector->version);
    buffer_free(&reflector->next_page);
    buffer_free(&reflector->refusal);
    free(reflector);
}
