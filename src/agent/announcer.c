#include "agent/announcer.h"

#include "base/log.h"
#include "format/json.h"
#include "net/clock.h"

enum {
    MOST_UNDER_WAY = 256
};

struct notice {
    struct announcer *announcer;
    struct kube_call *call;
    struct event_class class;
    struct kube_event event;
    struct arena arena;
};

static void drop(struct notice *notice)
{
    struct announcer *announcer = notice->announcer;
    for (size_t i = announcer->notices.count; i-- > 0;)
        if (announcer->notices.items[i] == notice)
            VEC_REMOVE(announcer->notices, i);
    arena_free(&notice->arena);
    free(notice);
}

static void on_posted(void *context, const struct kube_response *response)
{
    struct notice *notice = context;
    if (response->failure)
        log_warn("cannot write an event", "about", notice->event.name, "reason",
                 notice->class.reason, "error", response->failure);
    drop(notice);
}

static void post(struct notice *notice)
{
    SCOPED(buffer_free) struct buffer path = {0}, body = {0};
    kube_put_path(&path, KUBE_EVENTS_GROUP, "events", text_or(notice->event.ns, "default"), NULL);
    kube_event_write(&body, &notice->event);
    notice->call = kube_send(notice->announcer->client,
                             &(struct kube_request){"POST", path.bytes, .body = body.bytes,
                                                    .on_done = on_posted, .context = notice});
}

/* NULL if too many are waiting for the API server already. */
static struct notice *draft(struct announcer *announcer, const char *ns, const char *name,
                            struct event_class class, const char *note)
{
    if (announcer->notices.count == MOST_UNDER_WAY)
        return NULL;
    struct notice *notice = NEW(struct notice);
    *notice = (struct notice){announcer, .class = class};
    struct arena *arena = &notice->arena;
    notice->class.reason = arena_strdup(arena, class.reason);
    notice->event = (struct kube_event){
        .class = &notice->class,
        .kind = ns ? "Pod" : "Node",
        .ns = ns ? arena_strdup(arena, ns) : NULL,
        .name = arena_strdup(arena, name),
        .uid = announcer->node_name, /* as the kubelet has it for a node */
        .controller = "berth.dev/agent",
        .instance = announcer->node_name,
        .note = arena_strdup(arena, note),
        .time_ms = clock_wall_ms(),
        .serial = announcer->serial++,
    };
    VEC_PUSH(announcer->notices, notice);
    return notice;
}

void announce_on_node(struct announcer *announcer, struct event_class class, const char *note)
{
    struct notice *notice = draft(announcer, NULL, announcer->node_name, class, note);
    if (notice)
        post(notice);
}

static void on_pod(void *context, const struct kube_response *response)
{
    struct notice *notice = context;
    struct tree *pod;
    bool is_read = !response->failure &&
                   json_parse(&notice->arena, response->body, &pod, &(struct error){0}) == 0;
    notice->event.uid = is_read ? tree_text_at(pod, "metadata.uid") : NULL;
    if (response->status == HTTP_NOT_FOUND)
        drop(notice);
    else
        post(notice);
}

void announce_on_pod(struct announcer *announcer, const char *ns, const char *name, const char *uid,
                     struct event_class class, const char *note)
{
    struct notice *notice = draft(announcer, ns, name, class, note);
    if (!notice)
        return;
    if (uid) {
        notice->event.uid = arena_strdup(&notice->arena, uid);
        post(notice);
        return;
    }
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, "", "pods", ns, name);
    notice->call =
        kube_send(announcer->client,
                  &(struct kube_request){"GET", path.bytes, .on_done = on_pod, .context = notice});
}

void announcer_free(struct announcer *announcer)
{
    while (announcer->notices.count > 0) {
        struct notice *notice = VEC_POP(announcer->notices);
        kube_cancel(notice->call);
        drop(notice);
    }
    VEC_FREE(announcer->notices);
}
