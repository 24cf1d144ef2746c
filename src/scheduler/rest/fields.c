#include "scheduler/rest/fields.h"

#include <inttypes.h>

const char *const YUNIKORN_STATES[APPLICATION_STATE_COUNT] = {"Running", "Accepted", "Rejected"};

void field_text(struct json_writer *json, const char *key, const char *value)
{
    if (value && *value)
        json_string(json, key, value);
}

void field_count(struct json_writer *json, const char *key, int64_t value)
{
    if (value)
        json_int(json, key, value);
}

void field_time(struct json_writer *json, const char *key, int64_t time_ms)
{
    field_count(json, key, wide_clamp((wide)GREATER(time_ms, 0) * 1000000));
}

void field_strings(struct json_writer *json, const char *key, const struct tree *map)
{
    if (tree_count(map) == 0)
        return;
    json_begin_object(json, key);
    TREE_FOR_EACH (entry, map)
        json_string(json, entry->key, text_or(entry->text, ""));
    json_end_object(json);
}

static const char *name_of(const char *resource)
{
    return text_equal(resource, "cpu") ? "vcore" : resource;
}

void field_amounts(struct json_writer *json, const char *key, const struct tally *amounts,
                   enum rounding rounding)
{
    if (amounts->count == 0)
        return;
    json_begin_object(json, key);
    FOR_EACH (entry, *amounts) {
        wide units = (entry->milli + (rounding == ROUND_UP ? 999 : 0)) / 1000;
        json_int(json, name_of(entry->name),
                 wide_clamp(text_equal(entry->name, "cpu") ? entry->milli : units));
    }
    json_end_object(json);
}

void field_holdings(struct json_writer *json, const char *key, const struct holdings *holdings)
{
    SCOPED(tally_free) struct tally tally = {0};
    holdings_list(holdings, &tally);
    field_amounts(json, key, &tally, ROUND_UP);
}

void field_caps(struct json_writer *json, const char *key, struct caps caps)
{
    SCOPED(tally_free) struct tally tally = {0};
    FOR_EACH (cap, caps)
        *tally_entry(&tally, cap->name) = cap->milli;
    field_amounts(json, key, &tally, ROUND_UP);
}

void field_percentages(struct json_writer *json, const char *key, const struct tally *part,
                       const struct tally *whole)
{
    if (whole->count == 0)
        return;
    json_begin_object(json, key);
    FOR_EACH (entry, *whole) {
        const wide *found = tally_find(part, entry->name);
        wide taken = found ? *found : 0, of_nothing = taken > 0 ? 100 : 0;
        json_int(json, name_of(entry->name),
                 wide_clamp(entry->milli > 0 ? taken * 100 / entry->milli : of_nothing));
    }
    json_end_object(json);
}

void figure_list(const struct queue_report *report, enum figure figure, struct tally *tally)
{
    FOR_EACH (figures, report->resources)
        if (resource_has_figure(figures, figure))
            *tally_entry(tally, figures->name) += figures->milli[figure];
}

const char *application_id(struct arena *arena, const char *key)
{
    const char *slash = strchr(key, '/');
    return slash ? slash + 1 : arena_printf(arena, "yunikorn-%s-autogen", key);
}

void fields_of_pod(struct json_writer *json, const struct pod *pod, const struct holdings *holdings)
{
    SCOPED(arena_free) struct arena arena = {0};
    json_string(json, "allocationKey", text_or(pod->meta.uid, pod->meta.key));
    json_begin_object(json, "allocationTags");
    json_string(json, "kubernetes.io/meta/namespace", pod->meta.ns->text);
    json_string(json, "kubernetes.io/meta/podName", pod->meta.name);
    json_end_object(json);
    field_holdings(json, "resource", holdings);
    json_string(json, "priority", arena_printf(&arena, "%" PRId32, pod->priority));
}

void fields_of_member(struct json_writer *json, const struct pod *pod)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct membership *membership = pod->membership;
    json_string(json, "applicationId", application_id(&arena, application_key(pod)));
    field_time(json, "requestTime", pod->meta.created_ms);
    field_text(json, "taskGroupName", membership->task ? membership->task->text : NULL);
    if (pod->declarer)
        json_bool(json, "placeholder", true);
}

void field_allocation(struct json_writer *json, struct placed_pod placed, bool is_foreign)
{
    const struct pod *pod = placed.resident.pod;
    struct footprint footprint =
        footprint_of(pod, placed.host, resident_allocation(&placed.resident));
    SCOPED(holdings_free) struct holdings holdings = {0};
    holdings_add(&holdings, &footprint, 1);

    json_begin_object(json, NULL);
    fields_of_pod(json, pod, &holdings);
    json_string(json, "nodeId", placed.host->name->text);
    field_time(json, "allocationTime", GREATER(pod->started_ms, pod->meta.created_ms));
    if (!is_foreign)
        fields_of_member(json, pod);
    else if (!pod->tied_to_node)
        json_bool(json, "preemptable", true);
    json_end_object(json);
}
