#include "scheduler/writer.h"

#include <sys/queue.h>

#include "base/log.h"
#include "format/json.h"
#include "format/rbac.h"
#include "net/clock.h"
#include "scheduler/bodies.h"
#include "scheduler/claim_bodies.h"
#include "scheduler/claim_update.h"
#include "scheduler/reporter.h"

static const struct event_class PREEMPTED = {"Normal", "Preempted", "Preempting"};
static const struct event_class GANG_SHORT = {"Warning", "GangIncomplete", "Evicting"};

struct write {
    struct writer *writer;
    struct action action; /* with references to its pod, hold, claim and victim */
    struct kube_call *call;
    struct rbac_advice advice; /* should that call be forbidden */
    size_t need;
    enum claim_edit edit; /* that is being made to its claim */
    LIST_ENTRY(write) link;
};

struct writer {
    struct term *term;
    LIST_HEAD(, write) writes;
};

static void write_free(struct write *write)
{
    LIST_REMOVE(write, link);
    object_release(&write->action.pod->meta);
    if (write->action.hold)
        object_release(&write->action.hold->meta);
    if (write->action.claim)
        object_release(&write->action.claim->meta);
    if (write->action.victim)
        object_release(&write->action.victim->meta);
    free(write);
}

struct writer *writer_new(struct term *term)
{
    struct writer *writer = NEW(struct writer);
    writer->term = term;
    return writer;
}

void writer_free(struct writer *writer)
{
    for (struct write *write = LIST_FIRST(&writer->writes), *next; write; write = next) {
        next = LIST_NEXT(write, link);
        kube_cancel(write->call);
        write_free(write);
    }
    free(writer);
}

bool writer_is_idle(const struct writer *writer)
{
    return LIST_EMPTY(&writer->writes);
}

static bool may_send(void *context)
{
    const struct write *write = context;
    return daemon_may_write(write->writer->term->daemon);
}

static const char *verb_of(const char *method)
{
    return text_equal(method, "POST")    ? "create"
           : text_equal(method, "PATCH") ? "patch"
           : text_equal(method, "PUT")   ? "update"
           : text_equal(method, "GET")   ? "get"
                                         : "delete";
}

/* The server gives up on a write before a rival could take the lease and list without seeing it. */
static void send_write(struct write *write, struct kube_request request,
                       const struct object *object, const char *subresource)
{
    const struct daemon *daemon = write->writer->term->daemon;
    const struct kind_info *kind = &KINDS[object->kind];
    int64_t timeout_ms = lease_margin_ms(daemon->options->lease_duration_ms);

    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, kind->group, kind->resource, kind->namespaced ? object->ns->text : NULL,
                  object->name);
    buffer_printf(&path, "%s?timeout=%dms", subresource, (int)timeout_ms);
    AUTO_FREE char *resource = xasprintf("%s%s", kind->resource, subresource);
    const char *verb = verb_of(request.method);
    write->advice = rbac_advise(kind->group, resource, verb);
    write->need = needs_find_write(kind->group, resource, verb);
    request.path = path.bytes;
    request.timeout_ms = timeout_ms + 1000;
    request.may_send = may_send;
    request.context = write;
    write->call = kube_send(daemon->client, &request);
}

static enum outcome outcome_of(const struct kube_response *response)
{
    if (response->status / 100 == 2)
        return OUTCOME_DONE;
    return response->had_no_effect ? OUTCOME_REFUSED : OUTCOME_UNKNOWN;
}

/* The object has changed or gone, which the watch is about to show. */
static bool was_overtaken(const struct kube_response *response)
{
    return response->status == HTTP_CONFLICT || response->status == HTTP_NOT_FOUND;
}

static void report_failure(const struct write *write, const char *what,
                           const struct kube_response *response)
{
    struct term *term = write->writer->term;
    const struct hold *hold = write->action.hold;
    const struct pod *pod = write->action.pod;
    log_write(was_overtaken(response) ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "a write failed", "write",
              what, "pod", pod->meta.key, "node", hold ? hold->node_name->text : NULL, "error",
              response->failure, "fix", response->lacks_right ? write->advice.text : NULL, NULL);

    if (response->status == HTTP_TOO_MANY_REQUESTS) {
        term_pause(term, GREATER(response->retry_after_ms, 100));
    } else if (response->status && !was_overtaken(response)) {
        AUTO_FREE char *message = xasprintf("%s rejected: %s", what, response->failure);
        reporter_refuse(term->reporter, pod, REFUSAL_ERROR, message, NULL);
    }
}

static void conclude(struct write *write, const char *what, enum outcome outcome,
                     const struct kube_response *response)
{
    daemon_note_write(write->writer->term->daemon, write->need, response);
    term_step(write->writer->term,
              (struct control_event){EVENT_ANSWER, .action = &write->action, .outcome = outcome});
    if (outcome != OUTCOME_DONE)
        report_failure(write, what, response);
    write_free(write);
}

/* The API server calls any failure of a Binding's write a conflict, even a connection to etcd that
 * broke after the commit. So none is a refusal, and the watch has to tell. */
static void on_bound(void *context, const struct kube_response *response)
{
    struct write *write = context;
    struct kube_response answer = *response;
    if (answer.status == HTTP_CONFLICT) {
        answer.had_no_effect = false;
        if (!text_mentions_any(answer.body, WORDS("already assigned", "being deleted", "UID in")))
            answer.status = HTTP_SERVER_ERROR;
    }
    write->writer->term->daemon->statistics.binds[outcome_of(&answer)]++;
    conclude(write, "binding", outcome_of(&answer), &answer);
}

static void on_volume_claimed(void *context, const struct kube_response *response)
{
    conclude(context, "volume binding", outcome_of(response), response);
}

static void report_eviction(struct term *term, const struct action *action)
{
    const struct pod *victim = action->victim;
    const char *node = victim->node_name->text;
    term->daemon->statistics.evictions++;
    log_info("evicted", "pod", victim->meta.key, "node", node, "for",
             action->hold ? action->pod->meta.key : "its gang being short");

    AUTO_FREE char *note =
        action->hold ? xasprintf("Preempted by pod %s on node %s", action->pod->meta.uid, node)
                     : xasprintf("The gang %s was still short of members at its deadline",
                                 membership_gang_name(victim->membership));
    reporter_add_event(term->reporter, victim, action->pod->scheduler_name,
                       action->hold ? &PREEMPTED : &GANG_SHORT, note);
}

static void on_victim_deleted(void *context, const struct kube_response *response)
{
    struct write *write = context;
    if (outcome_of(response) == OUTCOME_DONE)
        report_eviction(write->writer->term, &write->action);
    conclude(write, "eviction", was_overtaken(response) ? OUTCOME_DONE : outcome_of(response),
             response);
}

static void on_victim_marked(void *context, const struct kube_response *response)
{
    struct write *write = context;
    if (outcome_of(response) != OUTCOME_DONE) {
        on_victim_deleted(write, response);
        return;
    }
    SCOPED(buffer_free) struct buffer body = {0};
    body_deletion(&body, write->action.victim);
    send_write(write,
               (struct kube_request){"DELETE", .body = body.bytes, .on_done = on_victim_deleted},
               &write->action.victim->meta, "");
}

static void on_failed(void *context, const struct kube_response *response)
{
    struct write *write = context;
    if (outcome_of(response) == OUTCOME_DONE)
        log_info("failed a pod whose gang timed out", "pod", write->action.pod->meta.key);
    conclude(write, "failing", outcome_of(response), response);
}

static void start_failure(struct write *write)
{
    SCOPED(buffer_free) struct buffer body = {0};
    body_pod_failure(&body, write->action.pod, "ResourceReservationTimeout",
                     "The gang's task groups did not all fit within placeholderTimeoutInSeconds, "
                     "and its gangSchedulingStyle is Hard.");
    send_write(write,
               (struct kube_request){"PATCH", .content_type = KUBE_STRATEGIC_PATCH,
                                     .body = body.bytes, .on_done = on_failed},
               &write->action.pod->meta, "/status");
}

static const char *cause_of_eviction(const struct action *action)
{
    if (!action->hold)
        return "evicting a gang that is short of members";
    return action->victim->priority < action->pod->priority
               ? "preempting to accommodate a higher priority pod"
               : "preempting to return room to a queue that is under its guarantee";
}

static void start_eviction(struct write *write)
{
    AUTO_FREE char *message = xasprintf("%s: %s", write->action.pod->scheduler_name->text,
                                        cause_of_eviction(&write->action));
    SCOPED(buffer_free) struct buffer body = {0};
    body_pod_condition(&body, write->action.victim,
                       &(struct condition){"DisruptionTarget", "True", "PreemptionByScheduler",
                                           message, clock_wall_ms()});
    send_write(write,
               (struct kube_request){"PATCH", .content_type = KUBE_STRATEGIC_PATCH,
                                     .body = body.bytes, .on_done = on_victim_marked},
               &write->action.victim->meta, "/status");
}

static void start_volume_claim(struct write *write)
{
    const struct volume_choice *choice = write->action.choice;
    SCOPED(buffer_free) struct buffer body = {0};
    body_volume_choice(&body, choice, write->action.hold->node_name);
    send_write(write,
               (struct kube_request){"PATCH", .content_type = KUBE_MERGE_PATCH, .body = body.bytes,
                                     .on_done = on_volume_claimed},
               choice->volume ? &choice->volume->meta : &choice->claim->meta, "");
}

static void send_reservation(struct write *write, const char *version);

/* An answer that cannot be read leaves the old version, with which the next write fails. */
static void on_claim_written(void *context, const struct kube_response *response)
{
    struct write *write = context;
    if (write->edit != CLAIM_ADD_FINALIZER || outcome_of(response) != OUTCOME_DONE) {
        conclude(write, "writing a ResourceClaim", outcome_of(response), response);
        return;
    }
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *claim = NULL;
    json_parse(&arena, text_or(response->body, ""), &claim, &(struct error){0});
    send_reservation(write, text_or(tree_text_at(claim, "metadata.resourceVersion"),
                                    write->action.claim->meta.version));
}

static void send_to_claim(struct write *write, struct kube_request request)
{
    send_write(write, request, &write->action.claim->meta,
               write->edit == CLAIM_ADD_FINALIZER ? "" : "/status");
}

static void on_claim_read(void *context, const struct kube_response *response)
{
    struct write *write = context;
    SCOPED(buffer_free) struct buffer body = {0};
    if (response->failure || !claim_update_body(&body, response, write->edit, write->action.claim,
                                                &write->action.pod->meta)) {
        struct kube_response failed = *response;
        failed.failure = text_or(response->failure, "the claim did not come in protobuf");
        conclude(write, "reading a ResourceClaim", OUTCOME_REFUSED, &failed);
        return;
    }
    daemon_note_write(write->writer->term->daemon, write->need, response);
    send_to_claim(write,
                  (struct kube_request){"PUT", .content_type = KUBE_PROTOBUF, .body = body.bytes,
                                        .body_length = body.length, .on_done = on_claim_written});
}

static void on_claim_patched(void *context, const struct kube_response *response)
{
    struct write *write = context;
    if (response->status == HTTP_UNPROCESSABLE && text_mentions(response->body, "is immutable"))
        send_write(write,
                   (struct kube_request){"GET", .wants_protobuf = true, .on_done = on_claim_read},
                   &write->action.claim->meta, "");
    else
        on_claim_written(write, response);
}

static void patch_claim(struct write *write, const struct buffer *body, enum claim_edit edit)
{
    write->edit = edit;
    const char *type = edit == CLAIM_ADD_FINALIZER ? KUBE_MERGE_PATCH : KUBE_STRATEGIC_PATCH;
    send_to_claim(write, (struct kube_request){"PATCH", .content_type = type, .body = body->bytes,
                                               .on_done = on_claim_patched});
}

static void send_reservation(struct write *write, const char *version)
{
    SCOPED(buffer_free) struct buffer body = {0};
    body_claim_reservation(&body, write->action.hold, write->action.claim, version);
    patch_claim(write, &body, CLAIM_ADD_CONSUMER);
}

static void start_reservation(struct write *write)
{
    const struct device_claim *claim = write->action.claim;
    if (claim->is_allocated || claim->has_finalizer) {
        send_reservation(write, claim->meta.version);
        return;
    }
    SCOPED(buffer_free) struct buffer body = {0};
    body_claim_finalizer(&body, claim);
    patch_claim(write, &body, CLAIM_ADD_FINALIZER);
}

static void start_release(struct write *write)
{
    SCOPED(buffer_free) struct buffer body = {0};
    body_claim_release(&body, write->action.pod, write->action.claim);
    patch_claim(write, &body, CLAIM_DROP_CONSUMER);
}

static void start_binding(struct write *write)
{
    SCOPED(buffer_free) struct buffer body = {0};
    struct cluster *cluster = write->writer->term->cluster;
    const struct hold *hold = write->action.hold;
    const struct queue *queue = queue_of_resident(cluster, (struct resident){hold->pod, hold});
    body_binding(&body, hold, cluster->books.config ? queue->path : NULL);
    send_write(write, (struct kube_request){"POST", .body = body.bytes, .on_done = on_bound},
               &write->action.hold->pod->meta, "/binding");
}

void writer_start(struct writer *writer, const struct action *action)
{
    struct write *write = NEW(struct write);
    write->writer = writer;
    write->action = *action;
    object_retain(&action->pod->meta);
    if (action->hold)
        object_retain(&action->hold->meta);
    if (action->claim)
        object_retain(&action->claim->meta);
    if (action->victim)
        object_retain(&action->victim->meta);
    LIST_INSERT_HEAD(&writer->writes, write, link);

    if (action->type == ACTION_BIND)
        start_binding(write);
    else if (action->type == ACTION_CLAIM_VOLUME)
        start_volume_claim(write);
    else if (action->type == ACTION_RESERVE_CLAIM)
        start_reservation(write);
    else if (action->type == ACTION_RELEASE_CLAIM)
        start_release(write);
    else if (action->type == ACTION_FAIL)
        start_failure(write);
    else
        start_eviction(write);
}
