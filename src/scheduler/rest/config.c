/* The queue file: the one in force, and the check of another. */
#include "scheduler/rest/exchange.h"
#include "scheduler/rest/fields.h"

#include <strings.h>

/* YuniKorn's JSON has the names of its Go fields, which differ from the file's keys in case. */
static const char *field_name(const char *key)
{
    static const char *const names[] = {"Partitions",
                                        "Checksum",
                                        "Name",
                                        "Queues",
                                        "PlacementRules",
                                        "Limits",
                                        "Preemption",
                                        "NodeSortPolicy",
                                        "UserGroupResolver",
                                        "Enabled",
                                        "QuotaPreemptionEnabled",
                                        "Parent",
                                        "Resources",
                                        "MaxApplications",
                                        "Properties",
                                        "AdminACL",
                                        "SubmitACL",
                                        "ChildTemplate",
                                        "Guaranteed",
                                        "Max",
                                        "Create",
                                        "Filter",
                                        "Value",
                                        "Type",
                                        "Users",
                                        "Groups",
                                        "Limit",
                                        "MaxResources",
                                        "ResourceWeights"};
    for (size_t i = 0; key && i < COUNT_OF(names); i++)
        if (strcasecmp(key, names[i]) == 0)
            return names[i];
    return key;
}

static bool is_among(const struct tree *value, const char *const *keys)
{
    return value->key && words_contain(keys, value->key);
}

static void write_as_go(struct json_writer *json, const struct tree *value)
{
    const char *key = field_name(value->key);
    if (is_among(value, WORDS("guaranteed", "max", "maxresources", "properties"))) {
        field_strings(json, key, value);
    } else if (value->type == TREE_NULL ||
               is_among(value, WORDS("resourceweights", "maxapplications")) ||
               (value->type == TREE_BOOL &&
                is_among(value, WORDS("parent", "create", "enabled", "quotapreemptionenabled")))) {
        json_tree(json, key, value);
    } else if (value->type == TREE_MAP || value->type == TREE_LIST) {
        (value->type == TREE_MAP ? json_begin_object : json_begin_array)(json, key);
        TREE_FOR_EACH (child, value)
            write_as_go(json, child);
        (value->type == TREE_MAP ? json_end_object : json_end_array)(json);
    } else {
        json_string(json, key, value->text);
    }
}

void rest_config(struct exchange *exchange)
{
    const struct tree *file = exchange->survey.books->file->tree;
    if (text_equal(exchange->call->accept, "application/json")) {
        write_as_go(&exchange->json, file);
        return;
    }
    /* JSON is YAML too. */
    exchange->answer->content_type = "application/x-yaml; charset=UTF-8";
    exchange->json.indented = true;
    json_tree(&exchange->json, NULL, file);
}

static int parse_body(struct exchange *exchange, struct queue_file **ret, struct error *err)
{
    const struct http_call *call = exchange->call;
    if (memchr(call->body, '\0', call->length))
        return error_set(err, "not UTF-8 text");
    return queue_file_parse(arena_strndup(&exchange->arena, call->body, call->length), ret, err);
}

void rest_validate(struct exchange *exchange)
{
    AUTO(queue_file_free) struct queue_file *file = NULL;
    struct error err;
    bool is_valid = parse_body(exchange, &file, &err) == 0;

    struct json_writer *json = &exchange->json;
    json_begin_object(json, NULL);
    json_bool(json, "allowed", is_valid);
    field_text(json, "reason", is_valid ? NULL : err.message);
    if (file && file->remarks.count > 0)
        json_strings(json, "remarks",
                     &(struct text_list){file->remarks.items, .count = file->remarks.count});
    json_end_object(json);
}
