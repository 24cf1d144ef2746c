#include "operator/courier.h"

#include "base/log.h"
#include "base/text.h"
#include "net/clock.h"

enum {
    FIRST_PAUSE_MS = 200, /* in which the watch shows the write */
    LONGEST_PAUSE_MS = 30 * 1000,
    REMEMBERED_MS = 2 * 1000, /* after a pause, so that a fight is known for one */
    MOST_UNDER_WAY = 16,
};

struct errand {
    struct courier *courier;
    char *path, *body, *failure;
    int status;
    struct kube_call *call;
    struct timer *pause;
    int64_t pause_ms, free_ms;
    bool is_busy, is_repeat;
};

static void errand_free(struct errand *errand)
{
    if (errand->call)
        kube_cancel(errand->call);
    timer_free(errand->pause);
    free(errand->path);
    free(errand->body);
    free(errand->failure);
    free(errand);
}

static void end_pause(void *context)
{
    struct errand *errand = context;
    errand->is_busy = false;
    errand->free_ms = clock_steady_ms();
    errand->courier->on_free(errand->courier->context);
}

static void on_done(void *context, const struct kube_response *response)
{
    struct errand *errand = context;
    struct courier *courier = errand->courier;
    bool is_overtaken = response->status == HTTP_CONFLICT ||
                        (response->status == HTTP_NOT_FOUND && !errand->is_repeat);
    errand->call = NULL;
    errand->status = response->status;
    free(errand->failure);
    errand->failure = response->failure && !is_overtaken ? xstrdup(response->failure) : NULL;
    courier->under_way--;
    *(errand->failure ? &courier->failed : &courier->succeeded) += 1;
    if (errand->failure)
        log_warn("cannot write", "path", errand->path, "error", errand->failure);

    errand->pause_ms = errand->failure || errand->is_repeat
                           ? LESSER(errand->pause_ms * 2, LONGEST_PAUSE_MS)
                           : FIRST_PAUSE_MS;
    timer_start(errand->pause, errand->pause_ms);
    courier->on_free(courier->context);
}

struct write_outcome courier_recall(const struct courier *courier, const char *path)
{
    const struct errand *errand = map_get(&courier->errands, path);
    return errand ? (struct write_outcome){errand->status, errand->failure, false}
                  : (struct write_outcome){0};
}

struct write_outcome courier_send(struct courier *courier, const char *method, const char *path,
                                  const char *type, const char *body)
{
    struct write_outcome outcome = courier_recall(courier, path);
    struct errand *errand = map_get(&courier->errands, path);
    if ((errand && errand->is_busy) || courier->under_way == MOST_UNDER_WAY)
        return outcome;
    if (!errand) {
        errand = NEW(struct errand);
        *errand = (struct errand){
            courier, xstrdup(path),
            .pause = timer_new(kube_client_loop(courier->client), end_pause, errand),
            FIRST_PAUSE_MS};
        map_put(&courier->errands, errand->path, errand);
    }

    errand->is_repeat = text_equal(errand->body, text_or(body, ""));
    free(errand->body);
    errand->body = xstrdup(text_or(body, ""));
    errand->is_busy = outcome.is_sent = true;
    courier->under_way++;
    log_debug("writing", "method", method, "path", path, "body", body);
    errand->call =
        kube_send(courier->client, &(struct kube_request){method, path, type, body,
                                                          .on_done = on_done, .context = errand});
    return outcome;
}

void courier_sweep(struct courier *courier)
{
    AUTO_VEC struct text_list idle = {0};
    MAP_FOR_EACH (const struct errand, errand, &courier->errands)
        if (!errand->is_busy && clock_steady_ms() - errand->free_ms > REMEMBERED_MS)
            VEC_PUSH(idle, errand->path);
    FOR_EACH (path, idle)
        errand_free(map_remove(&courier->errands, *path));
}

void courier_free(struct courier *courier)
{
    MAP_FOR_EACH (struct errand, errand, &courier->errands)
        errand_free(errand);
    map_free(&courier->errands);
    courier->errands = (struct map){0};
    courier->under_way = 0;
}
