#include "cli/dump_header.h"

#include "base/timestamp.h"

enum {
    DUMP_FORMAT = 1
};

static char *qualified_name(enum kind kind)
{
    if (KINDS[kind].only_name)
        return xstrdup(kind_label(kind));
    return xasprintf("%s%s%s", KINDS[kind].resource, *KINDS[kind].group ? "." : "",
                     KINDS[kind].group);
}

void dump_header_write(struct json_writer *json, const struct snapshot *snapshot)
{
    json_begin_object(json, NULL);
    json_string(json, "apiVersion", DUMP_API_VERSION);
    json_string(json, "kind", DUMP_KIND);
    json_int(json, "format", DUMP_FORMAT);
    json_string(json, "berth", BERTH_VERSION);
    json_string(json, "takenAt", timestamp_micro(snapshot->now_ms).text);
    json_string(json, "namespace", snapshot->seen_namespace);
    json_begin_object(json, "resources");
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        AUTO_FREE char *name = qualified_name(kind);
        json_string(json, name, kind_state_name(snapshot->seen[kind]));
    }
    json_end_object(json);
    json_end_object(json);
}

int dump_header_read(struct snapshot *snapshot, const struct tree *header, struct error *err)
{
    if (tree_int_at(header, "format", DUMP_FORMAT) > DUMP_FORMAT)
        return error_set(err,
                         "this dump was made by berth %s, in a format that this one does not know",
                         text_or(tree_text_at(header, "berth"), "of a later version"));

    int64_t taken_ms = tree_time_at(header, "takenAt");
    snapshot->now_ms = taken_ms ? taken_ms : snapshot->now_ms;
    snapshot->seen_namespace = tree_text_at(header, "namespace");

    /* An older dump does not list the kinds that berth has learnt since. */
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        AUTO_FREE char *name = qualified_name(kind);
        const struct tree *said = tree_get(tree_get(header, "resources"), name);
        snapshot->seen[kind] = STATE_OMITTED;
        for (enum kind_state state = 0; said && state <= STATE_PARTIAL; state++)
            if (text_equal(said->text, kind_state_name(state)))
                snapshot->seen[kind] = state;
    }
    return 0;
}
