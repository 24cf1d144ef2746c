#include "explain/doctor/rights.h"

static bool names_account(const struct record *binding, const struct service_account *account)
{
    TREE_FOR_EACH (subject, record_at(binding, "subjects"))
        if (tree_is_at(subject, "kind", "ServiceAccount") &&
            tree_is_at(subject, "name", account->name) &&
            tree_is_at(subject, "namespace", account->ns))
            return true;
    return false;
}

static bool names_its_group(const struct record *binding, const struct service_account *account)
{
    AUTO_FREE char *group = xasprintf("system:serviceaccounts:%s", account->ns);
    AUTO_FREE char *user = xasprintf("system:serviceaccount:%s:%s", account->ns, account->name);
    TREE_FOR_EACH (subject, record_at(binding, "subjects"))
        if (words_contain(WORDS("system:authenticated", "system:serviceaccounts", group, user),
                          tree_text_at(subject, "name")))
            return true;
    return false;
}

static const struct record *role_of(const struct records *records, const struct record *binding)
{
    return records_find(records, KIND_CLUSTER_ROLE, "", record_text(binding, "roleRef.name"));
}

struct service_account service_account_load(const struct records *records, const char *ns,
                                            const char *name)
{
    struct service_account account = {ns, .name = name};
    FOR_EACH (binding, records->of[KIND_CLUSTER_BINDING])
        if (names_account(*binding, &account))
            VEC_PUSH(account.bindings, *binding);
    account.is_known = account.bindings.count > 0;
    FOR_EACH (binding, records->of[KIND_CLUSTER_BINDING])
        if (names_its_group(*binding, &account))
            VEC_PUSH(account.bindings, *binding);
    FOR_EACH (binding, account.bindings)
        account.is_known = account.is_known && role_of(records, *binding);
    return account;
}

void service_account_free(struct service_account *account)
{
    VEC_FREE(account->bindings);
}

static bool covers(const struct tree *rule, const char *key, const char *value)
{
    return tree_lists(tree_get(rule, key), value) || tree_lists(tree_get(rule, key), "*");
}

bool service_account_may(const struct records *records, const struct service_account *account,
                         struct right right)
{
    AUTO_FREE char *verb = xasprintf("%.*s", (int)strcspn(right.verbs, ","), right.verbs);
    FOR_EACH (binding, account->bindings)
        TREE_FOR_EACH (rule, record_at(role_of(records, *binding), "rules"))
            if (covers(rule, "apiGroups", right.group) &&
                covers(rule, "resources", right.resource) && covers(rule, "verbs", verb))
                return true;
    return false;
}

/* The name after `lead`, in quotes that a log may have escaped any number of times. */
static const char *read_quoted(struct arena *arena, const char **cursor, const char *lead)
{
    if (!text_starts_with(*cursor, lead))
        return NULL;
    const char *start = *cursor + strlen(lead);
    start += strspn(start, "\\");
    if (*start++ != '"')
        return NULL;
    size_t length = strspn(start, "abcdefghijklmnopqrstuvwxyz0123456789./-");
    *cursor = start + length + strspn(start + length, "\\\"");
    return arena_strndup(arena, start, length);
}

const char *right_find_refused(struct arena *arena, const char *text, struct right *ret)
{
    static const char lead[] = "\" cannot ";
    for (const char *at = text; at && (at = strstr(at, lead)); at++) {
        const char *verb = at + strlen(lead);
        size_t length = strspn(verb, "abcdefghijklmnopqrstuvwxyz");
        const char *cursor = verb + length;
        ret->resource = read_quoted(arena, &cursor, " resource ");
        ret->group = read_quoted(arena, &cursor, " in API group ");
        ret->verbs = arena_strndup(arena, verb, length);
        if (ret->resource && ret->group)
            return at;
    }
    return NULL;
}
