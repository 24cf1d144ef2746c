#include "explain/kubectl.h"

#include <ctype.h>

const char *shell_quote(struct arena *arena, const char *word)
{
    bool is_plain = *word;
    for (const char *c = word; *c; c++)
        is_plain = is_plain && (isalnum((unsigned char)*c) || strchr("-_./:=,@", *c));
    if (is_plain)
        return word;

    SCOPED(buffer_free) struct buffer quoted = {0};
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            buffer_puts(&quoted, "'\\''");
        else
            buffer_putc(&quoted, *c);
    }
    return arena_printf(arena, "'%s'", buffer_text(&quoted));
}

/* With its group where another program has a kind of the same name. */
static const char *resource_word(struct inquiry *inquiry, const char *ref)
{
    const struct record *record = records_get(inquiry->records, ref);
    if (record && words_contain(WORDS("PodGroup", "Queue", "Workload", "ClusterPolicy"),
                                KINDS[record->kind].name))
        return inquiry_text(inquiry, "%s.%s", KINDS[record->kind].resource,
                            KINDS[record->kind].group);

    char *kind = arena_strndup(&inquiry->arena, ref, strcspn(ref, "/"));
    for (char *c = kind; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return kind;
}

const char *kubectl_on(struct inquiry *inquiry, const char *verb, const char *ref)
{
    struct arena *arena = &inquiry->arena;
    const char *kind = resource_word(inquiry, ref), *key = strchr(ref, '/') + 1;
    const char *slash = strchr(key, '/'), *name = slash ? slash + 1 : key;

    /* Joined to its kind, a name cannot pass for a flag. */
    const char *target = shell_quote(arena, name);
    if (*name == '-' || *kind == '-')
        target = shell_quote(arena, inquiry_text(inquiry, "%s/%s", kind + strspn(kind, "-"), name));
    else if (!words_contain(WORDS("cordon", "uncordon", "logs"), verb))
        target = inquiry_text(inquiry, "%s %s", shell_quote(arena, kind), target);

    return inquiry_text(inquiry, "%s %s %s%s%s", text_or(inquiry->kubectl, "kubectl"), verb, target,
                        slash ? " -n " : "",
                        slash ? shell_quote(arena, arena_strndup(arena, key, (size_t)(slash - key)))
                              : "");
}

const char *kubectl_with(struct inquiry *inquiry, const char *verb, const char *ref,
                         const char *word)
{
    return inquiry_text(inquiry, "%s %s%s", kubectl_on(inquiry, verb, ref),
                        *word == '-' ? "-- " : "", shell_quote(&inquiry->arena, word));
}

const char *kubectl_patch(struct inquiry *inquiry, const char *ref, const char *type,
                          const char *patch)
{
    return inquiry_text(inquiry, "%s%s%s -p %s", kubectl_on(inquiry, "patch", ref),
                        type ? " --type=" : "", text_or(type, ""),
                        shell_quote(&inquiry->arena, patch));
}

static const char *as_json_string(struct inquiry *inquiry, const char *text)
{
    SCOPED(buffer_free) struct buffer quoted = {0};
    text_put_quoted(&quoted, text);
    return arena_strdup(&inquiry->arena, quoted.bytes);
}

/* A name from a file can be anything, and must stay one segment of a path or one value of a field
 * selector. No stored name has a character that this changes. */
static const char *escape_name(struct inquiry *inquiry, const char *name)
{
    SCOPED(buffer_free) struct buffer escaped = {0};
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        buffer_printf(&escaped, isalnum(*c) || strchr("-._", *c) ? "%c" : "%%%02X", *c);
    return arena_strdup(&inquiry->arena, buffer_text(&escaped));
}

/* The wait names the node too, since a StatefulSet's next pod has the same name. */
const char *kubectl_evict(struct inquiry *inquiry, const struct pod *pod)
{
    const char *kubectl = text_or(inquiry->kubectl, "kubectl");
    const char *ns = escape_name(inquiry, pod->meta.ns->text);
    const char *name = escape_name(inquiry, pod->meta.name);
    const char *guard =
        *pod->meta.uid
            ? inquiry_text(inquiry, ",\"deleteOptions\":{\"preconditions\":{\"uid\":%s}}",
                           as_json_string(inquiry, pod->meta.uid))
            : "";
    const char *eviction = inquiry_text(
        inquiry,
        "{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":{\"name\":%s}%s}",
        as_json_string(inquiry, pod->meta.name), guard);
    return inquiry_text(
        inquiry,
        "printf %%s %s | %s create --raw /api/v1/namespaces/%s/pods/%s/eviction -f - && "
        "%s wait --for=delete pod --namespace=%s --timeout=1h "
        "--field-selector=metadata.name=%s,spec.nodeName=%s",
        shell_quote(&inquiry->arena, eviction), kubectl, ns, name, kubectl, ns, name,
        escape_name(inquiry, pod->node_name->text));
}

const char *kubectl_set_quota(struct inquiry *inquiry, const char *ref, const char *key,
                              const char *amount)
{
    return kubectl_patch(inquiry, ref, "merge",
                         inquiry_text(inquiry, "{\"spec\":{\"hard\":{%s:\"%s\"}}}",
                                      as_json_string(inquiry, key), amount));
}
