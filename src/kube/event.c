#include "kube/event.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "format/json_writer.h"

enum {
    LONGEST_NOTE = 1024,
    LONGEST_INSTANCE = 128,
    LONGEST_NAME_STEM = 230
};

static void write_cut(struct json_writer *json, const char *key, const char *text, size_t limit)
{
    bool fits = strlen(text) <= limit;
    size_t length = text_cut_length(text, fits ? limit : limit - strlen(" ..."));
    AUTO_FREE char *cut = xasprintf("%.*s%s", (int)length, text, fits ? "" : " ...");
    json_string(json, key, cut);
}

void kube_event_write(struct buffer *out, const struct kube_event *event)
{
    size_t stem = strnlen(event->name, LONGEST_NAME_STEM);
    while (stem > 0 && !isalnum((unsigned char)event->name[stem - 1]))
        stem--;
    AUTO_FREE char *name = xasprintf("%.*s.%" PRIx64, (int)stem, event->name,
                                     (uint64_t)event->time_ms * 1000000 + event->serial % 1000000);

    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_string(&json, "name", name);
    json_end_object(&json);
    json_begin_object(&json, "regarding");
    json_string(&json, "apiVersion", text_or(event->api_version, "v1"));
    json_string(&json, "kind", event->kind);
    json_string(&json, "namespace", event->ns);
    json_string(&json, "name", event->name);
    json_string(&json, "uid", event->uid);
    json_end_object(&json);
    json_string(&json, "eventTime", timestamp_micro(event->time_ms).text);
    json_string(&json, "type", event->class->type);
    json_string(&json, "reason", event->class->reason);
    json_string(&json, "action", event->class->action);
    json_string(&json, "reportingController", event->controller);
    write_cut(&json, "reportingInstance", event->instance, LONGEST_INSTANCE);
    write_cut(&json, "note", event->note, LONGEST_NOTE);
    json_end_object(&json);
}
