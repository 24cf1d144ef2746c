#include "scheduler/webhook/webhook.h"

#include "base/log.h"
#include "net/http_server.h"
#include "net/metrics.h"
#include "scheduler/webhook/keeper.h"
#include "scheduler/webhook/review.h"

enum {
    /* The API server takes objects of up to 3 MiB, and the review of an update holds two. */
    LARGEST_REVIEW_BYTES = 7 * 1024 * 1024,
};

struct webhook {
    const struct webhook_options *options;
    struct tls_acceptor *acceptor;
    struct http_server *server;
    struct keeper *keeper;
    uint64_t rulings[RULING_COUNT], malformed;
};

/* A pod comes twice: early to be routed, and after YuniKorn's webhook to be stamped. */
static void receive(void *context, const struct http_call *call, struct http_answer *answer)
{
    struct webhook *webhook = context;
    bool wants_stamp = text_equal(call->path, "/identity");
    enum ruling_result result;
    struct error err;
    if (!wants_stamp && !text_equal(call->path, "/pods")) {
        answer->status = HTTP_NOT_FOUND;
    } else if (review_answer(&webhook->options->rules, wants_stamp, call->body, call->length,
                             &answer->body, &result, &err) < 0) {
        log_debug("malformed review", "error", err.message);
        buffer_printf(&answer->body, "%s\n", err.message);
        answer->status = HTTP_BAD_REQUEST;
        webhook->malformed++;
    } else {
        answer->content_type = "application/json";
        webhook->rulings[result]++;
    }
}

static const struct http_service SERVICE = {LARGEST_REVIEW_BYTES, receive};

int webhook_start(struct kube_client *client, const struct webhook_options *options,
                  struct webhook **ret, struct error *err)
{
    AUTO_FREE struct webhook *webhook = NEW(struct webhook);
    *webhook = (struct webhook){options, .acceptor = tls_acceptor_new()};
    if (http_server_start_tls(kube_client_loop(client), options->listen, webhook->acceptor,
                              &SERVICE, webhook, &webhook->server, err) < 0) {
        tls_acceptor_free(webhook->acceptor);
        return -1;
    }
    log_info("serving the webhook", "address", http_server_address(webhook->server));
    webhook->keeper =
        keeper_start(client, options->secret_ns, options->lifetime_ms, webhook->acceptor);
    *ret = MOVE(webhook);
    return 0;
}

void webhook_free(struct webhook *webhook)
{
    keeper_free(webhook->keeper);
    http_server_free(webhook->server);
    tls_acceptor_free(webhook->acceptor);
    free(webhook);
}

const char *webhook_lack(const struct webhook *webhook)
{
    return keeper_lack(webhook->keeper);
}

void webhook_put_metrics(const struct webhook *webhook, struct buffer *out)
{
    static const char *const results[RULING_COUNT] = {"routed", "passed", "refused", "stamped"};
    struct metric reviews = metric_begin(out, "berth_webhook_reviews_total", METRIC_COUNTER,
                                         "Admission reviews, by their result.");
    for (size_t i = 0; i < RULING_COUNT; i++)
        metric_sample(reviews, (double)webhook->rulings[i], "result", results[i], NULL);
    metric_sample(reviews, (double)webhook->malformed, "result", "malformed", NULL);

    metric_sample(metric_begin(out, "berth_webhook_certificate_expiry_timestamp_seconds",
                               METRIC_GAUGE, "When the certificate in use ends; 0 with none."),
                  (double)keeper_expiry_ms(webhook->keeper) / 1000, NULL);
}
