#include "net/lookout.h"

#include <event2/event.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/text.h"

struct lookout {
    int fd;
    struct event *event;
    loop_callback *on_change;
    void *context;
};

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    const struct lookout *lookout = argument;
    _Alignas(struct inotify_event) char records[4096];
    bool is_news = false;
    for (ssize_t length; (length = read(fd, records, sizeof(records))) > 0;) {
        for (const char *next = records; next < records + length;) {
            const struct inotify_event *record = (const struct inotify_event *)next;
            is_news |= record->len == 0 || !text_ends_with(record->name, ".tmp");
            next = record->name + record->len;
        }
    }
    if (is_news)
        lookout->on_change(lookout->context);
}

struct lookout *lookout_new(struct loop *loop, loop_callback *on_change, void *context)
{
    struct lookout *lookout = NEW(struct lookout);
    *lookout = (struct lookout){inotify_init1(IN_NONBLOCK | IN_CLOEXEC), NULL, on_change, context};
    if (lookout->fd >= 0) {
        lookout->event =
            event_new(loop_base(loop), lookout->fd, EV_READ | EV_PERSIST, on_readable, lookout);
        event_add(lookout->event, NULL);
    }
    return lookout;
}

void lookout_free(struct lookout *lookout)
{
    if (lookout->event) {
        event_free(lookout->event);
        close(lookout->fd);
    }
    free(lookout);
}

void lookout_add(struct lookout *lookout, const char *directory)
{
    inotify_add_watch(lookout->fd, directory, IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF);
}
