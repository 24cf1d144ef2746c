#include "cli/doctor_json.h"

static void write_finding(struct json_writer *json, const struct finding *finding)
{
    SCOPED(buffer_free) struct buffer fix = {0};
    AUTO_VEC struct text_list commands = {0};
    FOR_EACH (advice, finding->fix) {
        buffer_printf(&fix, "%s%s%s", fix.length ? "\n" : "", advice->is_command ? "  " : "",
                      advice->text);
        if (advice->is_command)
            VEC_PUSH(commands, advice->text);
    }
    json_begin_object(json, NULL);
    json_string(json, "cause", finding->cause);
    json_string(json, "summary", finding->summary);
    json_strings(json, "culprits", &finding->culprits);
    json_strings(json, "affected", &finding->affected);
    json_strings(json, "evidence", &finding->evidence);
    json_string(json, "fix", buffer_text(&fix));
    json_strings(json, "commands", &commands);
    json_end_object(json);
}

void doctor_write_json(struct json_writer *json, const struct report *report,
                       const struct text_list *unread)
{
    json_begin_object(json, NULL);
    json_begin_array(json, "findings");
    FOR_EACH (finding, report->findings)
        write_finding(json, *finding);
    json_end_array(json);
    json_begin_array(json, "waiting");
    FOR_EACH (waiter, report->waiting) {
        json_begin_object(json, NULL);
        json_string(json, "object", waiter->ref);
        json_string(json, "message", waiter->message);
        json_end_object(json);
    }
    json_end_array(json);
    json_strings(json, "unread", unread);
    json_end_object(json);
}
