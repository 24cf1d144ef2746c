#include "scheduler/webhook/review.h"

#include "format/base64.h"
#include "format/json.h"
#include "format/json_writer.h"
#include "kube/client.h"
#include "scheduler/webhook/queue_check.h"
#include "scheduler/webhook/stamp.h"

#define REVIEW_VERSION "admission.k8s.io/v1"
#define REVIEW_KIND "AdmissionReview"

static bool creates_pod(const struct tree *request)
{
    return tree_is_at(request, "operation", "CREATE") && tree_is_at(request, "kind.kind", "Pod") &&
           !text_or(tree_text_at(request, "kind.group"), NULL);
}

static int judge(struct arena *arena, const struct admission_rules *rules, bool wants_stamp,
                 const struct tree *review, struct ruling *ret, struct error *err)
{
    const struct tree *request = tree_get(review, "request"), *object = tree_get(request, "object");
    if (!tree_is_at(review, "apiVersion", REVIEW_VERSION) ||
        !tree_is_at(review, "kind", REVIEW_KIND) || !tree_text_at(request, "uid"))
        return error_set(err, "expected an " REVIEW_KIND " of " REVIEW_VERSION " with request.uid");
    if ((wants_stamp || creates_pod(request)) && (!object || object->type != TREE_MAP))
        return error_set(err, "request.object is not an object");

    if (wants_stamp)
        *ret = stamp_make(arena, rules, request);
    else if (creates_pod(request))
        *ret = ruling_make(arena, rules, object);
    else if (tree_is_at(request, "kind.kind", "ConfigMap"))
        *ret = queue_check(arena, object);
    else
        *ret = (struct ruling){.result = RULING_PASSED};
    return 0;
}

static void write_ruling(struct arena *arena, struct json_writer *json, struct ruling ruling)
{
    json_bool(json, "allowed", ruling.result != RULING_REFUSED);
    if (ruling.result == RULING_REFUSED) {
        json_begin_object(json, "status");
        json_int(json, "code", HTTP_UNPROCESSABLE);
        json_string(json, "message", ruling.message);
        json_end_object(json);
        return;
    }
    if (ruling.message) {
        json_begin_array(json, "warnings");
        json_string(json, NULL, ruling.message);
        json_end_array(json);
    }
    if (tree_count(ruling.patch) > 0) {
        json_string(json, "patchType", "JSONPatch");
        json_string(json, "patch", base64_encode(arena, json_text(arena, ruling.patch)));
    }
}

int review_answer(const struct admission_rules *rules, bool wants_stamp, const char *text,
                  size_t length, struct buffer *out, enum ruling_result *ret, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO(json_parser_free) struct json_parser *parser = json_parser_new();
    struct tree *review;
    struct ruling ruling;
    if (json_parser_parse(parser, &arena, text, length, 1, &review, err) < 0 ||
        judge(&arena, rules, wants_stamp, review, &ruling, err) < 0)
        return -1;

    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    json_string(&json, "apiVersion", REVIEW_VERSION);
    json_string(&json, "kind", REVIEW_KIND);
    json_begin_object(&json, "response");
    json_string(&json, "uid", tree_text_at(review, "request.uid"));
    write_ruling(&arena, &json, ruling);
    json_end_object(&json);
    json_end_object(&json);
    *ret = ruling.result;
    return 0;
}
