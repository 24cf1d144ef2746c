#include "agent/publisher.h"

#include "base/log.h"
#include "base/timestamp.h"
#include "format/json.h"
#include "format/json_writer.h"
#include "kube/reflector.h"
#include "model/manifest.h"
#include "net/clock.h"

enum {
    FIRST_PAUSE_MS = 200,
    LONGEST_PAUSE_MS = 30 * 1000,
};

/* clang-format off */
static const struct tree_mask SPEC[] = {{"taints", NULL}, {0}};
static const struct tree_mask STATUS[] = {{"conditions", NULL}, {"allocatable", NULL}, {0}};
static const struct tree_mask NODE[] = {{"metadata", NULL}, {"spec", SPEC}, {"status", STATUS}, {0}};
/* clang-format on */

struct publisher {
    struct kube_client *client;
    const char *name;
    char *selector;
    struct publisher_hooks hooks;
    struct reflector *reflector;

    const struct tree *node;
    struct arena arena;
    bool was_listed;
    struct error read_failure, write_failure;

    struct kube_call *call;
    bool wrote_condition, changes_reason; /* of the last write */
    char *last_patch;                     /* of the node itself */
    bool is_repeat;                       /* the last write was that again */
    struct timer *pause;
    int64_t pause_ms;
    bool is_pausing;
};

const struct tree *node_agent_condition(const struct tree *node)
{
    return condition_of(node, AGENT_CONDITION);
}

/* The watch can lag behind the answer to a write. */
static void adopt(struct publisher *publisher, const struct tree *node, bool may_be_older)
{
    const char *version = "metadata.resourceVersion";
    if (may_be_older && tree_int_at(node, version, 0) < tree_int_at(publisher->node, version, 0))
        return;
    SCOPED(arena_free) struct arena scratch = {0};
    arena_reset(&publisher->arena);
    publisher->node = tree_copy(&publisher->arena, tree_prune(&scratch, node, NODE));
}

static void on_reflection(void *context, const struct reflection *reflection)
{
    struct publisher *publisher = context;
    if (reflection->type == REFLECT_LIST_BEGIN) {
        publisher->was_listed = false;
        return;
    }
    if (reflection->type == REFLECT_PUT)
        adopt(publisher, reflection->object, publisher->was_listed);
    publisher->was_listed |= reflection->type == REFLECT_PUT;

    struct error *failure = &publisher->read_failure, before = *failure;
    if (reflection->type == REFLECT_LOST) {
        error_format(failure, "cannot read the node: %s", reflection->failure);
    } else if (reflection->type == REFLECT_REMOVE || !publisher->was_listed) {
        publisher->node = NULL;
        error_format(failure, "the cluster has no node named %s; see --node-name", publisher->name);
    } else {
        *failure->message = '\0';
    }
    if (*failure->message && !*before.message)
        log_warn("the node is out of sight", "error", failure->message);
    publisher->hooks.on_change(publisher->hooks.context);
}

static void end_pause(void *context)
{
    struct publisher *publisher = context;
    publisher->is_pausing = false;
    publisher->hooks.on_change(publisher->hooks.context);
}

static void on_written(void *context, const struct kube_response *response)
{
    struct publisher *publisher = context;
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *node;
    publisher->call = NULL;
    *publisher->write_failure.message = '\0';
    if (!response->failure && json_parse(&arena, response->body, &node, &(struct error){0}) == 0) {
        adopt(publisher, node, true);
        const struct tree *condition = node_agent_condition(node);
        if (publisher->changes_reason && condition)
            publisher->hooks.on_condition(
                publisher->hooks.context,
                (struct node_condition){tree_is_at(condition, "status", "True"),
                                        tree_text_at(condition, "reason"),
                                        tree_text_at(condition, "message")});
    } else if (response->status != HTTP_CONFLICT) {
        error_format(&publisher->write_failure, "cannot write the node: %s",
                     text_or(response->failure, "its answer is no JSON"));
        log_warn("cannot write the node", "error", response->failure);
    }

    /* Another program may keep undoing a write that succeeds. */
    bool is_in_vain = *publisher->write_failure.message ||
                      (publisher->is_repeat && response->status != HTTP_CONFLICT);
    publisher->pause_ms =
        is_in_vain ? LESSER(publisher->pause_ms * 2, LONGEST_PAUSE_MS) : FIRST_PAUSE_MS;
    publisher->is_pausing = true;
    timer_start(publisher->pause, publisher->pause_ms);
}

static void send_patch(struct publisher *publisher, const char *subresource, const char *type,
                       const char *body)
{
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, "", "nodes", NULL, publisher->name);
    buffer_puts(&path, subresource);
    log_debug("writing the node", "patch", body);
    publisher->call = kube_send(
        publisher->client, &(struct kube_request){"PATCH", path.bytes, type, body,
                                                  .on_done = on_written, .context = publisher});
}

static void add_changes(struct arena *arena, struct tree *patch, const struct tree *node,
                        const char *path, const struct gpu_label *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct tree *known = tree_get(tree_at(node, path), wanted[i].key);
        if (!text_equal(known ? known->text : NULL, wanted[i].value))
            tree_set(
                tree_ensure_at(arena, patch, path), wanted[i].key,
                tree_new(arena, wanted[i].value ? TREE_STRING : TREE_NULL, wanted[i].value, 0));
    }
}

static bool patch_node(struct publisher *publisher, struct arena *arena,
                       const struct node_wish *wish)
{
    const struct tree *node = publisher->node, *taints = tree_at(node, "spec.taints");
    struct tree *patch = tree_new(arena, TREE_MAP, NULL, 0);
    add_changes(arena, patch, node, "metadata.labels", wish->labels.items, wish->labels.count);
    add_changes(arena, patch, node, "metadata.annotations", wish->annotations.items,
                wish->annotations.count);
    if (wish->lifted_taint && tree_find(taints, "key", wish->lifted_taint)) {
        struct tree *kept =
            tree_ensure(arena, tree_ensure_at(arena, patch, "spec"), "taints", TREE_LIST);
        TREE_FOR_EACH (taint, taints)
            if (!tree_is_at(taint, "key", wish->lifted_taint))
                tree_append(kept, NULL, tree_copy(arena, taint));
    }
    if (tree_count(patch) == 0)
        return false;

    const char *changes = json_text(arena, patch);
    publisher->is_repeat = text_equal(changes, publisher->last_patch);
    free(publisher->last_patch);
    publisher->last_patch = xstrdup(changes);

    /* So that no taint or order that has come meanwhile is lost. */
    tree_set_text(arena, tree_ensure_at(arena, patch, "metadata"), "resourceVersion",
                  tree_text_at(node, "metadata.resourceVersion"));
    send_patch(publisher, "", KUBE_MERGE_PATCH, json_text(arena, patch));
    return true;
}

static bool patch_condition(struct publisher *publisher, struct arena *arena,
                            struct node_condition wanted)
{
    const struct tree *known = node_agent_condition(publisher->node);
    const char *status = wanted.holds ? "True" : "False";
    if (!wanted.reason ||
        (tree_is_at(known, "reason", wanted.reason) && tree_is_at(known, "status", status) &&
         tree_is_at(known, "message", wanted.message)))
        return false;

    struct timestamp_text now = timestamp_seconds(clock_wall_ms());
    struct tree *patch = tree_new(arena, TREE_MAP, NULL, 0);
    struct tree *condition = tree_append_map(
        arena, tree_ensure(arena, tree_ensure_at(arena, patch, "status"), "conditions", TREE_LIST));
    tree_set_text(arena, condition, "type", AGENT_CONDITION);
    tree_set_text(arena, condition, "status", status);
    tree_set_text(arena, condition, "reason", wanted.reason);
    tree_set_text(arena, condition, "message", wanted.message);
    tree_set_text(arena, condition, "lastHeartbeatTime", now.text);
    if (!tree_is_at(known, "status", status))
        tree_set_text(arena, condition, "lastTransitionTime", now.text);
    publisher->changes_reason = !tree_is_at(known, "reason", wanted.reason);
    publisher->wrote_condition = true;
    send_patch(publisher, "/status", KUBE_STRATEGIC_PATCH, json_text(arena, patch));
    return true;
}

void publisher_pursue(struct publisher *publisher, const struct node_wish *wish)
{
    if (!publisher->node || publisher->call || publisher->is_pausing)
        return;
    SCOPED(arena_free) struct arena arena = {0};
    bool is_struggling = publisher->pause_ms > FIRST_PAUSE_MS && !publisher->wrote_condition;
    publisher->changes_reason = publisher->is_repeat = publisher->wrote_condition = false;
    if (is_struggling && patch_condition(publisher, &arena, wish->condition))
        return; /* which is not to wait for a patch that may never hold */
    if (!patch_node(publisher, &arena, wish) &&
        !patch_condition(publisher, &arena, wish->condition))
        *publisher->write_failure.message = '\0';
}

struct publisher *publisher_start(struct kube_client *client, const char *node_name,
                                  struct publisher_hooks hooks)
{
    struct publisher *publisher = NEW(struct publisher);
    *publisher =
        (struct publisher){client,
                           node_name,
                           xasprintf("metadata.name=%s", node_name),
                           hooks,
                           .pause = timer_new(kube_client_loop(client), end_pause, publisher),
                           FIRST_PAUSE_MS};
    publisher->reflector = reflector_start(
        client, (struct reflector_options){"", "nodes", publisher->selector,
                                           .callback = on_reflection, .context = publisher});
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    if (publisher->call)
        kube_cancel(publisher->call);
    reflector_free(publisher->reflector);
    timer_free(publisher->pause);
    arena_free(&publisher->arena);
    free(publisher->selector);
    free(publisher->last_patch);
    free(publisher);
}

const struct tree *publisher_node(const struct publisher *publisher)
{
    return publisher->node;
}

const char *publisher_failure(const struct publisher *publisher)
{
    return text_or(publisher->read_failure.message,
                   text_or(publisher->write_failure.message, NULL));
}
