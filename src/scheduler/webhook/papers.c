#include "scheduler/webhook/papers.h"

#include "format/base64.h"
#include "format/json_writer.h"

struct keys {
    const char *authority, *certificate, *key;
};

static const struct keys NEWEST = {"ca.crt", "tls.crt", "tls.key"};
static const struct keys PREVIOUS = {"previous-ca.crt", "previous-tls.crt", "previous-tls.key"};

/* The API server has checked the URL: https, a host, and no user. */
static const char *host_of(struct arena *arena, const struct tree *client)
{
    const char *url = tree_text_at(client, "url");
    if (!url)
        return arena_printf(arena, "%s.%s.svc", text_or(tree_text_at(client, "service.name"), ""),
                            text_or(tree_text_at(client, "service.namespace"), ""));
    const char *slashes = strstr(url, "//"), *host = slashes ? slashes + 2 : url;
    return *host == '[' ? arena_strndup(arena, host + 1, strcspn(host + 1, "]"))
                        : arena_strndup(arena, host, strcspn(host, ":/"));
}

struct texts papers_names(struct arena *arena, const struct tree *configuration)
{
    AUTO_VEC struct text_list hosts = {0};
    TREE_FOR_EACH (hook, tree_get(configuration, "webhooks"))
        text_list_add_once(&hosts, host_of(arena, tree_get(hook, "clientConfig")));
    struct texts names;
    SPAN_COPY(arena, names, hosts);
    return names;
}

/* Empty if it is absent or damaged. */
static const char *decode(struct arena *arena, const struct tree *value)
{
    return text_or(value && value->text ? base64_decode(arena, value->text, NULL) : NULL, "");
}

static const char *read_entry(struct arena *arena, const struct tree *secret, const char *key)
{
    return decode(arena, tree_get(tree_get(secret, "data"), key));
}

static struct paper read_paper(struct arena *arena, const struct tree *secret, struct keys keys,
                               struct texts names)
{
    struct certificate certificate = {read_entry(arena, secret, keys.authority),
                                      read_entry(arena, secret, keys.certificate),
                                      read_entry(arena, secret, keys.key)};
    return (struct paper){certificate, certificate_expiry_ms(&certificate, names)};
}

struct papers papers_read(struct arena *arena, const struct tree *secret, struct texts names)
{
    return (struct papers){read_paper(arena, secret, NEWEST, names),
                           read_paper(arena, secret, PREVIOUS, names)};
}

static void write_paper(struct arena *arena, struct json_writer *json, struct keys keys,
                        const struct paper *paper)
{
    struct certificate parts =
        paper->expiry_ms ? paper->certificate : (struct certificate){"", "", ""};
    json_string(json, keys.authority, base64_encode(arena, parts.authority_pem));
    json_string(json, keys.certificate, base64_encode(arena, parts.pem));
    json_string(json, keys.key, base64_encode(arena, parts.key_pem));
}

static void begin_body(struct json_writer *json, const char *name, const struct tree *known)
{
    json_begin_object(json, NULL);
    json_begin_object(json, "metadata");
    json_string(json, "name", name);
    if (known)
        json_string(json, "resourceVersion", tree_text_at(known, "metadata.resourceVersion"));
    json_end_object(json);
}

const char *papers_secret_body(struct arena *arena, const struct tree *secret,
                               const struct papers *papers)
{
    SCOPED(buffer_free) struct buffer body = {0};
    struct json_writer json = {.out = &body};
    begin_body(&json, SECRET_NAME, secret);
    json_begin_object(&json, "data");
    write_paper(arena, &json, NEWEST, &papers->newest);
    write_paper(arena, &json, PREVIOUS, &papers->previous);
    json_end_object(&json);
    json_end_object(&json);
    return arena_strdup(arena, body.bytes);
}

bool papers_are_trusted(struct arena *arena, const struct tree *configuration,
                        const struct paper *paper)
{
    TREE_FOR_EACH (hook, tree_get(configuration, "webhooks"))
        if (!strstr(decode(arena, tree_at(hook, "clientConfig.caBundle")),
                    paper->certificate.authority_pem))
            return false;
    return paper->expiry_ms > 0;
}

const char *papers_bundle_patch(struct arena *arena, const struct tree *configuration,
                                const struct papers *papers)
{
    const char *bundle = base64_encode(
        arena,
        arena_printf(arena, "%s%s", papers->newest.certificate.authority_pem,
                     papers->previous.expiry_ms ? papers->previous.certificate.authority_pem : ""));
    bool differs = false;
    SCOPED(buffer_free) struct buffer body = {0};
    struct json_writer json = {.out = &body};
    begin_body(&json, tree_text_at(configuration, "metadata.name"), configuration);
    json_begin_array(&json, "webhooks");
    TREE_FOR_EACH (hook, tree_get(configuration, "webhooks")) {
        differs |= !tree_is_at(hook, "clientConfig.caBundle", bundle);
        json_begin_object(&json, NULL);
        json_string(&json, "name", tree_text_at(hook, "name"));
        json_begin_object(&json, "clientConfig");
        json_string(&json, "caBundle", bundle);
        json_end_object(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return differs ? arena_strdup(arena, body.bytes) : NULL;
}
