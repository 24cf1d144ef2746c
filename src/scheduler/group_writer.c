/* A change only puts its group in line. The status is worked out when the group's turn comes, so a
 * burst of changes makes one write. It is patched against the version that the cluster shows; if
 * that is stale, the watch brings the newer one, and with it another turn. */
#include "scheduler/group_writer.h"

#include <stdio.h>
#include <sys/queue.h>

#include "base/log.h"
#include "format/json.h"
#include "format/rbac.h"
#include "net/clock.h"
#include "scheduler/group_patch.h"

enum {
    MOST_IN_FLIGHT = 4,
    MOST_JUDGED_AT_ONCE = 100,
    GATHER_MS = 200,
    PAUSE_AFTER_FAILURE_MS = 1000,
    PAUSE_AFTER_REFUSAL_MS = 5000,
};

/* One for each PodGroup. */
struct entry {
    struct lane *lane;
    char *key;
    int64_t due_ms; /* 0 unless it is in line */
    TAILQ_ENTRY(entry) link;

    struct kube_call *call;
    const struct pod_group *patched; /* the version that the last patch was for, or NULL */
    bool to_subresource;
    char phase[16]; /* what that patch said */
    int64_t running, succeeded;
    bool has_other_writer;
};

/* Each API has one, so that trouble with either does not hold up the other. */
struct lane {
    struct term *term;
    enum kind kind;
    struct map entries;
    TAILQ_HEAD(, entry) line;
    struct timer *timer;
    size_t in_flight;
    int64_t paused_until_ms;
    int logged_status; /* of the last failure, until a write succeeds; or -1 */
    bool sees_all, lacks_subresource;
};

struct group_writer {
    struct lane lanes[2];
};

static void wake(struct lane *lane)
{
    const struct entry *first = TAILQ_FIRST(&lane->line);
    if (lane->sees_all)
        timer_start(lane->timer, 0);
    else if (first && lane->in_flight < MOST_IN_FLIGHT)
        timer_start(lane->timer, GREATER(first->due_ms, lane->paused_until_ms) - clock_steady_ms());
}

static void join_line(struct entry *entry)
{
    if (entry->due_ms)
        return;
    entry->due_ms = clock_steady_ms() + GATHER_MS;
    TAILQ_INSERT_TAIL(&entry->lane->line, entry, link);
    wake(entry->lane);
}

static void leave_line(struct entry *entry)
{
    if (entry->due_ms)
        TAILQ_REMOVE(&entry->lane->line, entry, link);
    entry->due_ms = 0;
}

static void forget_patch(struct entry *entry)
{
    if (entry->patched)
        object_release(&MOVE(entry->patched)->meta);
}

static void entry_free(struct entry *entry)
{
    if (entry->call) {
        kube_cancel(entry->call);
        entry->lane->in_flight--;
    }
    leave_line(entry);
    forget_patch(entry);
    map_remove(&entry->lane->entries, entry->key);
    free(entry->key);
    free(entry);
}

static struct entry *open_entry(struct lane *lane, const char *key)
{
    struct entry *entry = map_get(&lane->entries, key);
    if (!entry) {
        entry = NEW(struct entry);
        *entry = (struct entry){.lane = lane, .key = xstrdup(key)};
        map_put(&lane->entries, entry->key, entry);
    }
    return entry;
}

static const char *resource_of(const struct entry *entry)
{
    return entry->to_subresource ? "podgroups/status" : "podgroups";
}

static void log_refusal(const struct entry *entry, const struct kube_response *response)
{
    struct lane *lane = entry->lane;
    struct rbac_advice advice = rbac_advise(KINDS[lane->kind].group, resource_of(entry), "patch");
    if (lane->logged_status != response->status)
        log_warn("cannot write a PodGroup's status", "podgroup", entry->key, "error",
                 response->failure, "fix", response->lacks_right ? advice.text : NULL);
    lane->logged_status = response->status;
}

static void retry_later(struct entry *entry, const struct kube_response *response)
{
    log_refusal(entry, response);
    int64_t pause_ms = response->lacks_right ? PAUSE_AFTER_REFUSAL_MS : PAUSE_AFTER_FAILURE_MS;
    entry->lane->paused_until_ms = clock_steady_ms() + GREATER(pause_ms, response->retry_after_ms);
    forget_patch(entry);
    join_line(entry);
}

/* Where there is a subresource, a patch of the object itself succeeds and changes nothing. */
static bool was_ignored(const struct entry *entry, const struct kube_response *response)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *answer;
    return !entry->to_subresource && !response->failure &&
           json_parse(&arena, response->body, &answer, &(struct error){0}) == 0 &&
           tree_is_at(answer, "metadata.resourceVersion", entry->patched->meta.version);
}

/* Some releases of Volcano's CRD have a status subresource and some have not. If it is the group
 * that is missing, the wrong guess is put right by the next patch. */
static void on_patched(void *context, const struct kube_response *response)
{
    struct entry *entry = context;
    struct lane *lane = entry->lane;
    entry->call = NULL;
    lane->in_flight--;
    daemon_note_write(lane->term->daemon,
                      needs_find_write(KINDS[lane->kind].group, resource_of(entry), "patch"),
                      response);

    bool is_missing = response->status == HTTP_NOT_FOUND;
    if (entry->to_subresource ? is_missing : was_ignored(entry, response)) {
        lane->lacks_subresource = entry->to_subresource;
        forget_patch(entry);
        join_line(entry);
    } else if (!response->failure) {
        lane->logged_status = -1;
    } else if (!is_missing && response->status != HTTP_CONFLICT) {
        lane->lacks_subresource &= !response->lacks_right;
        retry_later(entry, response);
    }
    wake(lane);
}

static bool may_send(void *context)
{
    const struct entry *entry = context;
    return daemon_may_write(entry->lane->term->daemon);
}

static void send_patch(struct entry *entry, const struct pod_group *group, const char *body)
{
    struct lane *lane = entry->lane;
    const struct kind_info *kind = &KINDS[lane->kind];
    forget_patch(entry);
    entry->patched = (const struct pod_group *)object_retain(&group->meta);
    entry->to_subresource = !lane->lacks_subresource;

    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_versioned_path(&path, kind->group, kind->versions, kind->resource,
                            group->meta.ns->text, group->meta.name);
    buffer_puts(&path, entry->to_subresource ? "/status" : "");
    entry->call = kube_send(lane->term->daemon->client,
                            &(struct kube_request){"PATCH", path.bytes, KUBE_MERGE_PATCH, body,
                                                   .may_send = may_send, .on_done = on_patched,
                                                   .context = entry});
    lane->in_flight++;
}

static void bring_up_to_date(struct entry *entry, const struct pod_group *group)
{
    struct term *term = entry->lane->term;
    struct group_status status =
        group_status_of(term->cluster, &term->daemon->options->control, group);
    SCOPED(buffer_free) struct buffer body = {0};
    forget_patch(entry);
    if (!status.phase || !group_patch_write(&body, group, &status, clock_wall_ms()))
        return;

    snprintf(entry->phase, sizeof(entry->phase), "%s", status.phase);
    entry->running = status.running;
    entry->succeeded = status.succeeded;
    send_patch(entry, group, body.bytes);
}

/* False if its group is gone, and it has nothing under way. */
static bool take_turn(struct entry *entry)
{
    const struct lane *lane = entry->lane;
    const struct pod_group *group = cluster_get(lane->term->cluster, lane->kind, entry->key);
    leave_line(entry);
    if (entry->call)
        join_line(entry);
    else if (group && !entry->has_other_writer &&
             !(entry->patched && text_equal(entry->patched->meta.version, group->meta.version)))
        bring_up_to_date(entry, group);
    return group || entry->call;
}

/* Whatever makes it wait ends with group_writer_see_all, or with the term. */
static bool must_wait(const struct lane *lane)
{
    const struct term *term = lane->term;
    return term->draining || !control_is_synced(term->control) ||
           term->cluster->states[lane->kind] != STATE_READY;
}

static void take_turns(void *context)
{
    struct lane *lane = context;
    if (lane->sees_all) {
        lane->sees_all = false;
        MAP_FOR_EACH (struct entry, entry, &lane->entries)
            join_line(entry);
    }
    if (must_wait(lane))
        return;

    int64_t now_ms = clock_steady_ms();
    AUTO_VEC VEC(struct entry *) gone = {0};
    for (int i = 0; i < MOST_JUDGED_AT_ONCE && lane->in_flight < MOST_IN_FLIGHT; i++) {
        struct entry *first = TAILQ_FIRST(&lane->line);
        if (!first || GREATER(first->due_ms, lane->paused_until_ms) > now_ms)
            break;
        if (!take_turn(first))
            VEC_PUSH(gone, first);
    }
    wake(lane);
    FOR_EACH (entry, gone)
        entry_free(*entry); /* each is there once: NOLINT(clang-analyzer-unix.Malloc) */
}

static struct lane *lane_of(struct group_writer *writer, enum kind kind)
{
    return &writer->lanes[kind == KIND_PLUGINS_GROUP];
}

struct group_writer *group_writer_new(struct term *term)
{
    struct group_writer *writer = NEW(struct group_writer);
    static const enum kind kinds[] = {KIND_VOLCANO_GROUP, KIND_PLUGINS_GROUP};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct lane *lane = lane_of(writer, kinds[i]);
        *lane = (struct lane){.term = term, .kind = kinds[i], .logged_status = -1};
        lane->timer = timer_new(term->daemon->loop, take_turns, lane);
        TAILQ_INIT(&lane->line);
    }
    return writer;
}

void group_writer_free(struct group_writer *writer)
{
    for (size_t i = 0; i < COUNT_OF(writer->lanes); i++) {
        struct lane *lane = &writer->lanes[i];
        AUTO_VEC VEC(struct entry *) entries = {0};
        MAP_FOR_EACH (struct entry, entry, &lane->entries)
            VEC_PUSH(entries, entry);
        FOR_EACH (entry, entries)
            entry_free(*entry);
        map_free(&lane->entries);
        timer_free(lane->timer);
    }
    free(writer);
}

static bool has_status(const struct pod_group *group, const char *phase, int64_t running,
                       int64_t succeeded)
{
    return text_equal(symbol_text(group->phase), phase) && group->running == running &&
           group->succeeded == succeeded;
}

/* scheduler-plugins has a controller for this, which may be installed. A status that berth has not
 * written shows that it is, and the group is then left to it. */
static bool shows_other_writer(const struct entry *entry, const struct pod_group *old,
                               const struct pod_group *new)
{
    return new->meta.kind == KIND_PLUGINS_GROUP &&
           !has_status(new, symbol_text(old->phase), old->running, old->succeeded) &&
           !has_status(new, entry->phase, entry->running, entry->succeeded);
}

static void see_group(struct lane *lane, const struct pod_group *old, const struct pod_group *new)
{
    struct entry *entry = open_entry(lane, (new ? new : old)->meta.key);
    if (old != NULL && new != NULL && text_equal(old->meta.uid, new->meta.uid))
        entry->has_other_writer |= shows_other_writer(entry, old, new);
    else
        entry->has_other_writer = false;
    join_line(entry);
}

static void see_member(struct group_writer *writer, const struct pod *pod)
{
    if (!pod || !pod->membership->gang || pod->membership->style == GANG_TASK_GROUPS)
        return;
    struct lane *lane = lane_of(writer, pod_group_kind(pod->membership->style));
    struct entry *entry = map_get(&lane->entries, pod->membership->gang->text);
    if (entry)
        join_line(entry);
}

void group_writer_see(struct group_writer *writer, const struct object *old,
                      const struct object *new)
{
    const struct object *either = old ? old : new;
    if (!either || writer->lanes->term->daemon->options->control.shadows)
        return;

    enum kind kind = either->kind;
    if (kind == KIND_POD) {
        see_member(writer, (const struct pod *)old);
        see_member(writer, (const struct pod *)new);
    } else if (kind == KIND_VOLCANO_GROUP || kind == KIND_PLUGINS_GROUP) {
        see_group(lane_of(writer, kind), (const struct pod_group *)old,
                  (const struct pod_group *)new);
    } else if (kind == KIND_OWN_QUEUES || kind == KIND_YUNIKORN_QUEUES || kind == KIND_NAMESPACE) {
        group_writer_see_all(writer);
    }
}

void group_writer_see_all(struct group_writer *writer)
{
    for (size_t i = 0; i < COUNT_OF(writer->lanes); i++) {
        writer->lanes[i].sees_all = true;
        wake(&writer->lanes[i]);
    }
}
