#include "kube/config.h"

#include <ctype.h>
#include <unistd.h>

#include "format/base64.h"
#include "format/file.h"
#include "format/input.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

struct config_file {
    const char *path;
    const struct tree *tree;
};

struct loader {
    struct arena *arena;
    VEC(struct config_file) files;
    kube_file_reader *read_file;
    struct error *err;
};

/* A named cluster, context or user, and the file that its relative paths start from. */
struct entry {
    const struct tree *fields;
    const char *path;
};

static void loader_free(struct loader *loader)
{
    VEC_FREE(loader->files);
}

int kube_read_file(struct arena *arena, const char *path, const char **ret, struct error *err)
{
    enum {
        LARGEST_BYTES = 4 << 20
    };
    AUTO(input_close) struct input *input = NULL;
    if (input_open(path, &input, err) < 0)
        return error_prefix(err, "%s", path);

    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t length = 1; length > 0; input_consume(input, length)) {
        const char *bytes;
        if (input_peek(input, &bytes, &length, err) < 0)
            return error_prefix(err, "%s", path);
        if (text.length > LARGEST_BYTES)
            return error_set(err, "%s: too large for a credential", path);
        buffer_append(&text, bytes, length);
    }
    while (text.length > 0 && isspace((unsigned char)text.bytes[text.length - 1]))
        buffer_truncate(&text, text.length - 1);
    *ret = arena_strdup(arena, text.bytes + strspn(text.bytes, " \t\r\n"));
    return 0;
}

static const char *without_password(struct arena *arena, const char *url)
{
    const char *scheme_end = strstr(url, "://"), *at = strrchr(url, '@');
    if (!at)
        return url;
    int kept = scheme_end && scheme_end < at ? (int)(scheme_end + strlen("://") - url) : 0;
    return arena_printf(arena, "%.*s%s", kept, url, at + 1);
}

/* Whether what should be a path is a file's content: lines, PEM, PEM in base64, or a JSON Web
 * Token. An error about such a path would quote the secret. */
static bool is_pasted(const char *path)
{
    return path && (strchr(path, '\n') || text_starts_with(path, "-----BEGIN") ||
                    text_starts_with(path, "LS0tLS1CRUdJT") || text_starts_with(path, "eyJhbGci"));
}

static int keep_document(void *context, const struct tree *tree, struct error *err)
{
    struct loader *loader = context;
    struct config_file *file = &loader->files.items[loader->files.count - 1];
    if (tree->type != TREE_MAP ||
        (tree_get(tree, "kind") && !text_equal(tree_text_at(tree, "kind"), "Config")))
        return error_set(err, "line %u: not a kubeconfig", tree->line);
    if (!file->tree)
        file->tree = tree_copy(loader->arena, tree);
    return 0;
}

static int add_file(struct loader *loader, const char *path)
{
    VEC_PUSH(loader->files, (struct config_file){.path = path});
    return file_read_items(path, &(struct item_sink){keep_document, .context = loader},
                           loader->err);
}

static int find_files(struct loader *loader, const char *explicit)
{
    if (is_pasted(explicit))
        return error_set(loader->err, "--kubeconfig takes a path, not the file's content");
    if (explicit)
        return add_file(loader, explicit);

    const char *list = getenv("KUBECONFIG"), *home = getenv("HOME");
    const char *usual = arena_printf(loader->arena, "%s/.kube/config", home ? home : "");
    struct texts paths =
        list && *list ? text_split(loader->arena, list, ':') : (struct texts){&usual, 1};
    FOR_EACH (path, paths)
        if (access(*path, F_OK) == 0 && add_file(loader, *path) < 0)
            return -1;
    return 0;
}

static const char *text_of(const struct tree *fields, const char *key)
{
    const char *text = tree_text_at(fields, key);
    return text && *text ? text : NULL;
}

static bool is_true(const struct tree *fields, const char *key)
{
    const struct tree *value = tree_get(fields, key);
    return value && value->truth;
}

/* The first file to define a name wins. */
static int find_entry(const struct loader *loader, const char *type, const char *name,
                      struct entry *ret)
{
    const char *list = arena_printf(loader->arena, "%ss", type);
    SCOPED(buffer_free) struct buffer known = {0};
    FOR_EACH (file, loader->files) {
        TREE_FOR_EACH (item, tree_get(file->tree, list)) {
            const char *item_name = text_of(item, "name");
            if (text_equal(item_name, name)) {
                *ret = (struct entry){tree_get(item, type), file->path};
                return 0;
            }
            if (item_name)
                buffer_printf(&known, "%s%s", known.length ? ", " : "", item_name);
        }
    }
    return error_set(loader->err, "%s: no %s is named \"%s\" (there %s%s)",
                     loader->files.items[0].path, type, name ? name : "",
                     known.length ? "are: " : "are none", buffer_text(&known));
}

static const char *resolve_path(struct arena *arena, struct entry entry, const char *path)
{
    const char *slash = strrchr(entry.path, '/');
    if (!path || *path == '/' || !slash)
        return path;
    return arena_printf(arena, "%.*s/%s", (int)(slash - entry.path), entry.path, path);
}

static int read_path(const struct loader *loader, struct entry entry, const char *key,
                     const char **ret)
{
    const char *path = text_of(entry.fields, key);
    if (is_pasted(path))
        return error_set(loader->err, "%s:%u: %s takes a path, not the file's content", entry.path,
                         tree_get(entry.fields, key)->line, key);
    *ret = resolve_path(loader->arena, entry, path);
    return 0;
}

/* From KEY-data, else from the file that KEY names. */
static int read_pem(const struct loader *loader, struct entry entry, const char *key,
                    const char **ret)
{
    const struct tree *data = tree_get(entry.fields, arena_printf(loader->arena, "%s-data", key));
    const char *path;
    if (data && data->text && *data->text) {
        *ret = base64_decode(loader->arena, data->text, NULL);
        if (!*ret || !strstr(*ret, "-----BEGIN"))
            return error_set(loader->err, "%s:%u: %s: expected PEM text in base64", entry.path,
                             data->line, data->key);
    } else if (read_path(loader, entry, key, &path) < 0) {
        return -1;
    } else if (path && loader->read_file(loader->arena, path, ret, loader->err) < 0) {
        return error_prefix(loader->err, "%s: %s", entry.path, key);
    }
    return 0;
}

static int read_cluster(const struct loader *loader, struct entry cluster,
                        struct kube_config *config)
{
    const char *server = text_of(cluster.fields, "server");
    if (!server)
        return error_set(loader->err, "%s: the context's cluster has no server", cluster.path);
    if (!strstr(server, "://"))
        server = arena_printf(loader->arena, "https://%s", server);
    if (!text_starts_with(server, "https://") && !text_starts_with(server, "http://"))
        return error_set(loader->err, "%s: the server \"%s\" is not an https URL", cluster.path,
                         without_password(loader->arena, server));

    config->server =
        arena_strndup(loader->arena, server, strlen(server) - text_ends_with(server, "/"));
    config->shown_server = without_password(loader->arena, config->server);
    config->server_name = text_of(cluster.fields, "tls-server-name");
    config->proxy = text_of(cluster.fields, "proxy-url");
    config->insecure = is_true(cluster.fields, "insecure-skip-tls-verify");
    config->exec.cluster_config = tree_get(tree_find(tree_get(cluster.fields, "extensions"), "name",
                                                     "client.authentication.k8s.io/exec"),
                                           "extension");
    return read_pem(loader, cluster, "certificate-authority", &config->ca_pem);
}

static int read_exec(const struct loader *loader, struct entry user, struct kube_exec *exec)
{
    struct arena *arena = loader->arena;
    const struct tree *fields = tree_get(user.fields, "exec");
    const char *command = text_of(fields, "command");
    exec->api_version = text_of(fields, "apiVersion");
    if (!command || !exec->api_version)
        return error_set(loader->err, "%s:%u: exec needs a command and an apiVersion", user.path,
                         fields->line);

    const struct tree *arguments = tree_get(fields, "args"), *variables = tree_get(fields, "env");
    const char **next = exec->arguments =
        arena_alloc(arena, tree_count(arguments) + 2, sizeof(*next));
    *next++ = strchr(command, '/') ? resolve_path(arena, user, command) : command;
    TREE_FOR_EACH (argument, arguments)
        *next++ = argument->text ? argument->text : "";

    next = exec->environment = arena_alloc(arena, tree_count(variables) + 1, sizeof(*next));
    TREE_FOR_EACH (variable, variables) {
        const char *name = text_of(variable, "name"), *value = text_of(variable, "value");
        if (name)
            *next++ = arena_printf(arena, "%s=%s", name, value ? value : "");
    }
    exec->install_hint = text_of(fields, "installHint");
    exec->never_interactive = text_equal(text_of(fields, "interactiveMode"), "Never");
    exec->wants_cluster_info = is_true(fields, "provideClusterInfo");
    return 0;
}

static int read_user(const struct loader *loader, struct entry user, struct kube_config *config)
{
    /* Ignoring one of these would act as somebody other than the user expects. */
    static const char *const unsupported[] = {"auth-provider", "username", "as", "as-groups",
                                              "as-uid"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        const struct tree *field = tree_get(user.fields, unsupported[i]);
        if (field && (field->count > 0 || (field->text && *field->text)))
            return error_set(loader->err,
                             "%s:%u: \"%s\" is not supported; use a token, a client "
                             "certificate or an exec plugin",
                             user.path, field->line, field->key);
    }

    config->token = text_of(user.fields, "token");
    if (read_path(loader, user, "tokenFile", &config->token_file) < 0 ||
        read_pem(loader, user, "client-certificate", &config->certificate_pem) < 0 ||
        read_pem(loader, user, "client-key", &config->key_pem) < 0)
        return -1;
    if (!config->certificate_pem != !config->key_pem)
        return error_set(loader->err, "%s: a client certificate and its key must be given together",
                         user.path);
    return tree_get(user.fields, "exec") ? read_exec(loader, user, &config->exec) : 0;
}

static int load_from_files(const struct loader *loader, const char *name,
                           struct kube_config *config)
{
    FOR_EACH (file, loader->files)
        name = name ? name : text_of(file->tree, "current-context");
    if (!name)
        return error_set(loader->err, "%s: no current-context is set; give --context",
                         loader->files.items[0].path);

    struct entry context, cluster, user;
    if (find_entry(loader, "context", name, &context) < 0 ||
        find_entry(loader, "cluster", text_of(context.fields, "cluster"), &cluster) < 0 ||
        read_cluster(loader, cluster, config) < 0)
        return -1;
    config->ns = text_of(context.fields, "namespace");

    const char *user_name = text_of(context.fields, "user");
    if (!user_name)
        return 0;
    return find_entry(loader, "user", user_name, &user) < 0 ? -1 : read_user(loader, user, config);
}

static int load_from_pod(const struct loader *loader, struct kube_config *config)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !port || !*host)
        return error_set(loader->err,
                         "no cluster to talk to: there is no kubeconfig (--kubeconfig, "
                         "KUBECONFIG or ~/.kube/config), and this is not a pod");

    config->server = strchr(host, ':') ? arena_printf(loader->arena, "https://[%s]:%s", host, port)
                                       : arena_printf(loader->arena, "https://%s:%s", host, port);
    config->shown_server = config->server;
    config->token_file = SERVICE_ACCOUNT "token";
    if (kube_read_file(loader->arena, SERVICE_ACCOUNT "ca.crt", &config->ca_pem, loader->err) < 0)
        return error_prefix(loader->err, "the pod's service account");
    kube_read_file(loader->arena, SERVICE_ACCOUNT "namespace", &config->ns, &(struct error){0});
    return 0;
}

int kube_config_decode(struct arena *arena, const struct tree *tree, const char *path,
                       kube_file_reader *read_file, struct kube_config *ret, struct error *err)
{
    struct loader loader = {arena, {(struct config_file[]){{path, tree}}, 1, 1}, read_file, err};
    *ret = (struct kube_config){0};
    return load_from_files(&loader, NULL, ret);
}

int kube_config_load(struct arena *arena, const char *path, const char *context,
                     struct kube_config *ret, struct error *err)
{
    SCOPED(loader_free) struct loader loader = {arena, .read_file = kube_read_file, .err = err};
    struct kube_config config = {.in_pod = getenv("KUBERNETES_SERVICE_HOST") != NULL};
    if (find_files(&loader, path) < 0)
        return -1;
    if (loader.files.count == 0 && context)
        return error_set(err, "there is no kubeconfig to hold the context \"%s\"", context);
    if ((loader.files.count > 0 ? load_from_files(&loader, context, &config)
                                : load_from_pod(&loader, &config)) < 0)
        return -1;
    *ret = config;
    return 0;
}
