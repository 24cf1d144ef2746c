#include "scheduler/webhook/keeper.h"

#include "base/log.h"
#include "base/timestamp.h"
#include "format/rbac.h"
#include "kube/mirror.h"
#include "net/clock.h"
#include "scheduler/webhook/papers.h"

enum {
    FIRST_PAUSE_MS = 200,
    LONGEST_PAUSE_MS = 5 * 1000,
    /* For every API server to learn of a new caBundle. */
    LONGEST_SETTLING_MS = 60 * 1000,
};

/* One object, followed by name. */
struct followed {
    const char *group, *resource, *ns, *name;
    struct mirror *mirror;
};

struct keeper {
    struct kube_client *client;
    struct tls_acceptor *acceptor;
    int64_t lifetime_ms, settling_ms;
    struct followed secret, configuration, stamp_configuration;
    struct timer *timer;

    char *presented_pem;
    int64_t presented_expiry_ms;
    char *trusted_pem; /* the newest certificate, while the caBundle has its authority */
    int64_t trusted_since_ms;

    struct kube_call *call;
    const struct followed *written; /* by that call */
    int64_t pause_ms, paused_until_ms;
    struct error failure; /* the last; empty after a write that worked */
};

static const struct tree *object_of(const struct followed *followed)
{
    return mirror_get(followed->mirror, followed->ns, followed->name);
}

static void fail(struct keeper *keeper, const struct error *err)
{
    if (!text_equal(keeper->failure.message, err->message))
        log_warn("the webhook's certificate cannot be kept", "error", err->message);
    keeper->failure = *err;
}

static void on_written(void *context, const struct kube_response *response)
{
    struct keeper *keeper = context;
    const struct followed *written = keeper->written;
    keeper->call = NULL;
    if (!response->failure)
        log_info(written == &keeper->secret ? "made a certificate" : "updated the caBundle");

    /* A conflict is another replica's success. */
    if (response->failure && response->status != HTTP_CONFLICT) {
        struct rbac_advice advice =
            rbac_advise(written->group, written->resource, object_of(written) ? "patch" : "create");
        struct error err;
        error_format(&err, "cannot write %s/%s: %s", written->resource, written->name,
                     response->lacks_right ? advice.text : response->failure);
        fail(keeper, &err);
        keeper->pause_ms = LESSER(keeper->pause_ms * 2, LONGEST_PAUSE_MS);
    } else {
        *keeper->failure.message = '\0';
        keeper->pause_ms = FIRST_PAUSE_MS;
    }

    /* A pause follows a success too, since another program may keep undoing the write. */
    keeper->paused_until_ms = clock_steady_ms() + keeper->pause_ms;
    timer_start(keeper->timer, keeper->pause_ms);
}

static void send_write(struct keeper *keeper, const struct followed *target, const char *patch_type,
                       const char *body)
{
    bool exists = object_of(target);
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, target->group, target->resource, target->ns, exists ? target->name : NULL);
    keeper->written = target;
    keeper->call =
        kube_send(keeper->client, &(struct kube_request){exists ? "PATCH" : "POST", path.bytes,
                                                         exists ? patch_type : NULL, body,
                                                         .on_done = on_written, .context = keeper});
}

static void renew(struct keeper *keeper, struct arena *arena, struct texts names,
                  const struct paper *outgoing)
{
    int64_t now_ms = clock_wall_ms();
    struct papers papers = {.newest.expiry_ms = now_ms + keeper->lifetime_ms};
    if (outgoing->expiry_ms > now_ms)
        papers.previous = *outgoing;

    struct error err;
    if (certificate_make(arena, names, now_ms, keeper->lifetime_ms, &papers.newest.certificate,
                         &err) < 0)
        fail(keeper, &err);
    else
        send_write(keeper, &keeper->secret, KUBE_MERGE_PATCH,
                   papers_secret_body(arena, object_of(&keeper->secret), &papers));
}

static const struct paper *choose(struct keeper *keeper, struct arena *arena,
                                  const struct papers *papers)
{
    const struct paper *newest = &papers->newest;
    if (!papers_are_trusted(arena, object_of(&keeper->configuration), newest) ||
        !papers_are_trusted(arena, object_of(&keeper->stamp_configuration), newest)) {
        free(MOVE(keeper->trusted_pem));
    } else if (!text_equal(keeper->trusted_pem, newest->certificate.pem)) {
        free(keeper->trusted_pem);
        keeper->trusted_pem = xstrdup(newest->certificate.pem);
        keeper->trusted_since_ms = clock_steady_ms();
    }
    bool has_settled =
        keeper->trusted_pem && clock_steady_ms() - keeper->trusted_since_ms >= keeper->settling_ms;
    return !has_settled && papers->previous.expiry_ms > clock_wall_ms() ? &papers->previous
                                                                        : newest;
}

static void present(struct keeper *keeper, const struct paper *paper)
{
    if (!paper->expiry_ms || text_equal(keeper->presented_pem, paper->certificate.pem))
        return;
    struct error err;
    if (tls_acceptor_present(keeper->acceptor, &paper->certificate, &err) < 0) {
        fail(keeper, &err);
        return;
    }
    free(keeper->presented_pem);
    keeper->presented_pem = xstrdup(paper->certificate.pem);
    keeper->presented_expiry_ms = paper->expiry_ms;
    log_info("presenting a certificate", "until", timestamp_seconds(paper->expiry_ms).text);
}

/* Whether it needed a write. */
static bool mend_bundle(struct keeper *keeper, struct arena *arena,
                        const struct followed *configuration, const struct papers *papers)
{
    const char *patch = papers_bundle_patch(arena, object_of(configuration), papers);
    if (patch)
        send_write(keeper, configuration, KUBE_STRATEGIC_PATCH, patch);
    return patch;
}

/* While the Secret or the main configuration is out of sight, the certificate that is presented
 * stays. */
static void reconcile(void *context)
{
    struct keeper *keeper = context;
    int64_t paused_ms = keeper->paused_until_ms - clock_steady_ms();
    timer_start(keeper->timer, paused_ms > 0 ? paused_ms : keeper->settling_ms / 4);

    SCOPED(arena_free) struct arena arena = {0};
    struct texts names = papers_names(&arena, object_of(&keeper->configuration));
    if (mirror_failure(keeper->secret.mirror) || mirror_failure(keeper->configuration.mirror) ||
        names.count == 0)
        return;

    struct papers papers = papers_read(&arena, object_of(&keeper->secret), names);
    const struct paper *chosen = choose(keeper, &arena, &papers);
    present(keeper, chosen);
    if (keeper->call || paused_ms > 0)
        return;

    /* One renewal ends before the next begins, or that would drop a certificate in use. */
    bool is_due = papers.newest.expiry_ms - clock_wall_ms() < keeper->lifetime_ms / 3;
    if (!papers.newest.expiry_ms || (is_due && chosen == &papers.newest)) {
        renew(keeper, &arena, names, chosen);
        return;
    }
    if (!mend_bundle(keeper, &arena, &keeper->configuration, &papers))
        mend_bundle(keeper, &arena, &keeper->stamp_configuration, &papers);
}

static void follow(struct keeper *keeper, struct followed *followed, const char *selector)
{
    followed->mirror = mirror_start(
        keeper->client,
        (struct mirror_options){followed->group, NULL, followed->resource, followed->ns, selector,
                                .on_change = reconcile, keeper});
}

static struct followed configuration_named(const char *name)
{
    return (struct followed){"admissionregistration.k8s.io", "mutatingwebhookconfigurations", NULL,
                             .name = name};
}

struct keeper *keeper_start(struct kube_client *client, const char *secret_ns, int64_t lifetime_ms,
                            struct tls_acceptor *acceptor)
{
    struct keeper *keeper = NEW(struct keeper);
    *keeper = (struct keeper){
        .client = client,
        .acceptor = acceptor,
        .lifetime_ms = lifetime_ms,
        .settling_ms = LESSER(lifetime_ms / 9, LONGEST_SETTLING_MS),
        .secret = {"", "secrets", secret_ns, .name = SECRET_NAME},
        .configuration = configuration_named(CONFIGURATION_NAME),
        .stamp_configuration = configuration_named(STAMP_CONFIGURATION_NAME),
        .timer = timer_new(kube_client_loop(client), reconcile, keeper),
        .pause_ms = FIRST_PAUSE_MS,
    };
    follow(keeper, &keeper->secret, "metadata.name=" SECRET_NAME);
    follow(keeper, &keeper->configuration, "metadata.name=" CONFIGURATION_NAME);
    follow(keeper, &keeper->stamp_configuration, "metadata.name=" STAMP_CONFIGURATION_NAME);
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    if (keeper->call)
        kube_cancel(keeper->call);
    mirror_free(keeper->secret.mirror);
    mirror_free(keeper->configuration.mirror);
    mirror_free(keeper->stamp_configuration.mirror);
    timer_free(keeper->timer);
    free(keeper->presented_pem);
    free(keeper->trusted_pem);
    free(keeper);
}

const char *keeper_lack(const struct keeper *keeper)
{
    const struct followed *configuration = &keeper->configuration;
    if (keeper->presented_expiry_ms > clock_wall_ms())
        return NULL;
    if (!mirror_failure(configuration->mirror) &&
        !tree_first(tree_get(object_of(configuration), "webhooks")))
        return "there is no MutatingWebhookConfiguration " CONFIGURATION_NAME " with a webhook";
    return text_or(mirror_failure(configuration->mirror),
                   text_or(mirror_failure(keeper->secret.mirror),
                           text_or(keeper->failure.message, "no certificate yet")));
}

int64_t keeper_expiry_ms(const struct keeper *keeper)
{
    return keeper->presented_expiry_ms;
}
