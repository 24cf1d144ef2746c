#include "kube/lease.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "format/json.h"
#include "format/json_writer.h"
#include "format/rbac.h"
#include "net/clock.h"

#define LEASE_GROUP "coordination.k8s.io"

enum {
    GLANCES_PER_PERIOD = 20,
    SHORTEST_GLANCE_MS = 50,
};

struct lease {
    struct kube_client *client;
    struct lease_options options;
    char *identity;
    struct timer *attempt_timer, *expiry_timer;
    struct kube_call *call;
    int64_t sent_ms;
    struct error failure;

    struct arena arena;
    struct tree *record; /* the Lease as last seen, or NULL */
    int64_t changed_ms;  /* when it was seen to change */
    bool glancing;       /* the last look came soon after the one before */
    bool is_in_step;     /* the change was seen at such a look */
    bool record_is_ours; /* and as we wrote it, so it need not be read before it is renewed */

    bool leading;
    int64_t held_until_ms;
    loop_callback *on_released;
};

static void read_lease(struct lease *lease);

int64_t lease_margin_ms(int64_t duration_ms)
{
    return duration_ms / 3;
}

/* Between a holder's renewals. */
static int64_t period_ms(int64_t duration_ms)
{
    return duration_ms * 2 / 15;
}

static void choose_identity(struct lease *lease)
{
    uint64_t random = (uint64_t)clock_steady_us();
    if (getrandom(&random, sizeof(random), 0) < 0)
        log_warn("no random bytes for the lease's identity; using the time");
    free(lease->identity);
    lease->identity = xasprintf("%s_%016" PRIx64, lease->options.holder, random);
}

static int64_t spec_int(const struct lease *lease, const char *path)
{
    const char *text = tree_text_at(lease->record, path);
    int64_t value;
    return text && text_to_int(text, &value) ? GREATER(LESSER(value, INT32_MAX - 1), 0) : 0;
}

static int64_t holders_duration_ms(const struct lease *lease)
{
    return spec_int(lease, "spec.leaseDurationSeconds") * 1000;
}

static bool names_us(const struct lease *lease)
{
    return text_equal(tree_text_at(lease->record, "spec.holderIdentity"), lease->identity);
}

static void stop_leading(struct lease *lease)
{
    if (!lease->leading)
        return;

    /* Under a new name we wait out our old term like any rival, so its last writes have ended. */
    lease->leading = lease->record_is_ours = false;
    lease->changed_ms = clock_steady_ms();
    choose_identity(lease);
    timer_stop(lease->expiry_timer);
    lease->options.on_lost(lease->options.context);
}

static void on_expiry(void *context)
{
    stop_leading(context);
}

/* A rival's wait runs from when it sees the last renewal, and ends when it next looks. So it looks
 * often while a renewal is due, and once more just as the term runs out. */
static void await_holder(struct lease *lease)
{
    int64_t duration_ms = holders_duration_ms(lease), renewal_ms = period_ms(duration_ms);
    int64_t glance_ms = GREATER(renewal_ms / GLANCES_PER_PERIOD, SHORTEST_GLANCE_MS);
    int64_t age_ms = clock_steady_ms() - lease->changed_ms;

    int64_t wait_ms = LESSER(period_ms(lease->options.duration_ms), duration_ms - age_ms);
    int64_t quiet_ms = lease->is_in_step ? renewal_ms - 2 * glance_ms - age_ms : 0;
    if (age_ms < 2 * renewal_ms)
        wait_ms = LESSER(wait_ms, GREATER(quiet_ms, glance_ms));
    lease->glancing = wait_ms <= glance_ms;
    timer_start(lease->attempt_timer, wait_ms);
}

static void end_attempt(struct lease *lease, const char *failure, int status)
{
    struct rbac_advice advice = rbac_advise(LEASE_GROUP, "leases", "get,create,update");
    if (failure && !text_equal(failure, lease->failure.message))
        log_warn("cannot read or write the lease", "lease", lease->options.name, "namespace",
                 lease->options.ns, "error", failure, "fix",
                 status == HTTP_FORBIDDEN ? advice.text : NULL);
    error_format(&lease->failure, "%s", failure ? failure : "");
    lease->glancing = false;
    if (lease->on_released)
        lease->on_released(lease->options.context);
    else
        timer_start(lease->attempt_timer, period_ms(lease->options.duration_ms));
}

static bool observe(struct lease *lease, const char *body)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *record;
    if (json_parse(&arena, body, &record, &(struct error){0}) < 0 || !tree_get(record, "metadata"))
        return false;

    const char *version = "metadata.resourceVersion";
    if (!text_equal(tree_text_at(record, version), tree_text_at(lease->record, version))) {
        lease->changed_ms = clock_steady_ms();
        lease->is_in_step = lease->glancing;
    }
    arena_free(&lease->arena);
    lease->arena.chunk = MOVE(arena.chunk);
    lease->record = record;
    return true;
}

static void on_written(void *context, const struct kube_response *response)
{
    struct lease *lease = context;
    lease->call = NULL;
    if (lease->leading && !lease_is_held(lease))
        stop_leading(lease);

    lease->record_is_ours = !response->failure && observe(lease, response->body) && names_us(lease);
    if (response->status == HTTP_CONFLICT && lease->on_released) {
        read_lease(lease);
        return;
    }
    end_attempt(lease, response->status == HTTP_CONFLICT ? NULL : response->failure,
                response->status);

    int64_t duration_ms = lease->options.duration_ms;
    int64_t until_ms = lease->sent_ms + duration_ms - lease_margin_ms(duration_ms);
    if (!lease->record_is_ours || until_ms <= clock_steady_ms())
        return;
    lease->held_until_ms = until_ms;
    timer_start(lease->expiry_timer, until_ms - clock_steady_ms());
    if (!lease->leading) {
        lease->leading = true;
        lease->options.on_won(lease->options.context);
    }
}

static void send_request(struct lease *lease, const char *method, const char *body,
                         void (*on_done)(void *context, const struct kube_response *response))
{
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, LEASE_GROUP, "leases", lease->options.ns,
                  text_equal(method, "POST") ? NULL : lease->options.name);
    lease->sent_ms = clock_steady_ms();
    lease->call =
        kube_send(lease->client,
                  &(struct kube_request){.method = method,
                                         .path = path.bytes,
                                         .body = body,
                                         .timeout_ms = lease_margin_ms(lease->options.duration_ms),
                                         .on_done = on_done,
                                         .context = lease});
}

/* The metadata goes back as it came, so the write fails if anyone else has written since. */
static void write_lease(struct lease *lease, bool exists)
{
    struct timestamp_text now = timestamp_micro(clock_wall_ms());
    bool renews = exists && names_us(lease);
    SCOPED(buffer_free) struct buffer body = {0};
    struct json_writer json = {.out = &body};

    json_begin_object(&json, NULL);
    json_string(&json, "apiVersion", LEASE_GROUP "/v1");
    json_string(&json, "kind", "Lease");
    if (exists) {
        json_tree(&json, "metadata", tree_get(lease->record, "metadata"));
    } else {
        json_begin_object(&json, "metadata");
        json_string(&json, "name", lease->options.name);
        json_end_object(&json);
    }
    json_begin_object(&json, "spec");
    json_string(&json, "holderIdentity", lease->on_released ? "" : lease->identity);
    json_int(&json, "leaseDurationSeconds", (lease->options.duration_ms + 999) / 1000);
    json_string(&json, "acquireTime",
                renews ? tree_text_at(lease->record, "spec.acquireTime") : now.text);
    json_string(&json, "renewTime", now.text);
    json_int(&json, "leaseTransitions",
             spec_int(lease, "spec.leaseTransitions") + (exists && !renews));
    json_end_object(&json);
    json_end_object(&json);
    send_request(lease, exists ? "PUT" : "POST", body.bytes, on_written);
}

/* Whether whoever was last seen to hold it must have stopped. */
static bool is_free(const struct lease *lease)
{
    const char *holder = tree_text_at(lease->record, "spec.holderIdentity");
    return !holder || !*holder ||
           clock_steady_ms() >= lease->changed_ms + holders_duration_ms(lease);
}

static void on_read(void *context, const struct kube_response *response)
{
    struct lease *lease = context;
    lease->call = NULL;
    bool exists = response->status != HTTP_NOT_FOUND;
    if (exists && (response->failure || !observe(lease, response->body))) {
        end_attempt(lease, response->failure ? response->failure : "the answer is not a Lease",
                    response->status);
        return;
    }

    /* A Lease that was deleted may have let a rival in, or may still have a holder at work. */
    bool ours = exists && names_us(lease);
    if (!ours)
        stop_leading(lease);
    if (ours || (is_free(lease) && !lease->on_released)) {
        write_lease(lease, exists);
    } else if (lease->on_released) {
        end_attempt(lease, NULL, 0);
    } else {
        *lease->failure.message = '\0';
        await_holder(lease);
    }
}

static void read_lease(struct lease *lease)
{
    send_request(lease, "GET", NULL, on_read);
}

static void attempt(void *context)
{
    struct lease *lease = context;
    if (lease->leading && !lease_is_held(lease))
        stop_leading(lease);

    if (lease->on_released && !lease->leading)
        end_attempt(lease, NULL, 0);
    else if (lease->record_is_ours)
        write_lease(lease, true);
    else
        read_lease(lease);
}

struct lease *lease_start(struct kube_client *client, struct lease_options options)
{
    struct lease *lease = NEW(struct lease);
    lease->client = client;
    lease->options = options;
    lease->attempt_timer = timer_new(kube_client_loop(client), attempt, lease);
    lease->expiry_timer = timer_new(kube_client_loop(client), on_expiry, lease);
    error_format(&lease->failure, "not read yet");
    choose_identity(lease);
    read_lease(lease);
    return lease;
}

void lease_free(struct lease *lease)
{
    if (lease->call)
        kube_cancel(lease->call);
    timer_free(lease->attempt_timer);
    timer_free(lease->expiry_timer);
    arena_free(&lease->arena);
    free(lease->identity);
    free(lease);
}

bool lease_is_held(const struct lease *lease)
{
    return lease->leading && clock_steady_ms() < lease->held_until_ms;
}

const char *lease_failure(const struct lease *lease)
{
    return *lease->failure.message ? lease->failure.message : NULL;
}

void lease_release(struct lease *lease, loop_callback *on_released)
{
    if (lease->call)
        kube_cancel(MOVE(lease->call));
    lease->on_released = on_released;
    timer_start(lease->attempt_timer, 0);
}
