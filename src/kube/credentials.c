#include "kube/credentials.h"

#include <openssl/evp.h>
#include <unistd.h>

#include "base/timestamp.h"
#include "format/json.h"
#include "format/json_writer.h"
#include "net/clock.h"
#include "net/process.h"

enum {
    TOKEN_FILE_FRESH_MS = 1000,
    PLUGIN_TIMEOUT_MS = 60 * 1000,
    /* Keeps a server that refuses everything from running the plugin in a loop. */
    PLUGIN_PAUSE_MS = 1000,
};

struct credentials {
    struct loop *loop;
    const struct kube_config *config;
    void (*on_settled)(void *context, const char *failure);
    void *context;

    struct arena arena; /* of `current` */
    struct credential current;
    int64_t obtained_ms, expires_ms;

    bool refreshing;
    struct process *plugin;
    struct timer *timer;
    struct error failure;
};

/* As in kubectl, a plugin is not run for a user who has other credentials. */
static bool uses_plugin(const struct kube_config *config)
{
    return config->exec.arguments && !config->token && !config->token_file &&
           !config->certificate_pem;
}

static void adopt(struct credentials *credentials, struct arena *arena, struct credential fresh,
                  int64_t expires_ms)
{
    arena_free(&credentials->arena);
    credentials->arena.chunk = MOVE(arena->chunk);
    credentials->current = fresh;
    credentials->obtained_ms = clock_wall_ms();
    credentials->expires_ms = expires_ms;
}

static int check_token(const char *token, struct error *err)
{
    for (const char *c = token; c && *c; c++)
        if (*c < ' ' || *c > '~')
            return error_set(err,
                             "the token holds a line end or another character that HTTP forbids");
    return 0;
}

static int read_token(struct credentials *credentials, struct error *err)
{
    const struct kube_config *config = credentials->config;
    SCOPED(arena_free) struct arena arena = {0};
    struct credential fresh = {config->token, config->certificate_pem, config->key_pem};
    if (config->token_file && kube_read_file(&arena, config->token_file, &fresh.token, err) < 0 &&
        !fresh.token)
        return -1;
    if (fresh.token && !*fresh.token)
        return error_set(err, "%s is empty", config->token_file);
    if (check_token(fresh.token, err) < 0)
        return -1;
    adopt(credentials, &arena, fresh,
          config->token_file ? clock_wall_ms() + TOKEN_FILE_FRESH_MS : INT64_MAX);
    return 0;
}

static void settle(struct credentials *credentials, const char *failure)
{
    credentials->refreshing = false;
    credentials->on_settled(credentials->context, failure);
}

static void report_failure(void *context)
{
    struct credentials *credentials = context;
    struct error failure = credentials->failure;
    settle(credentials, failure.message);
}

/* Errors never quote the output, which holds secrets. */
static int take_output(struct credentials *credentials, const char *output, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *tree;
    if (json_parse(&arena, output, &tree, err) < 0)
        return error_set(err, "did not print an ExecCredential in JSON");

    struct credential fresh = {
        .token = tree_text_at(tree, "status.token"),
        .certificate_pem = tree_text_at(tree, "status.clientCertificateData"),
        .key_pem = tree_text_at(tree, "status.clientKeyData"),
    };
    if (fresh.token && !*fresh.token)
        fresh.token = NULL;
    if (!fresh.certificate_pem || !*fresh.certificate_pem || !fresh.key_pem)
        fresh.certificate_pem = fresh.key_pem = NULL;
    if (!fresh.token && !fresh.certificate_pem)
        return error_set(err, "gave neither a token nor a certificate with its key");

    const char *expiry = tree_text_at(tree, "status.expirationTimestamp");
    int64_t expires_ms = INT64_MAX;
    if (expiry && !timestamp_parse(expiry, &expires_ms))
        return error_set(err, "gave an expirationTimestamp that is not a time");
    if (check_token(fresh.token, err) < 0)
        return -1;
    adopt(credentials, &arena, fresh, expires_ms);
    return 0;
}

static void on_plugin_exit(void *context, const char *output, const char *failure)
{
    struct credentials *credentials = context;
    credentials->plugin = NULL;

    struct error err;
    int result = failure ? error_set(&err, "%s", failure) : take_output(credentials, output, &err);
    if (result < 0)
        error_format(&err, "the credential plugin %s %s", credentials->config->exec.arguments[0],
                     err.message);
    settle(credentials, result < 0 ? err.message : NULL);
}

static void write_cluster_info(struct json_writer *json, const struct kube_config *config)
{
    json_begin_object(json, "cluster");
    json_string(json, "server", config->server);
    if (config->ca_pem) {
        size_t length = strlen(config->ca_pem);
        AUTO_FREE unsigned char *encoded = xmalloc(length * 2 + 4);
        EVP_EncodeBlock(encoded, (const unsigned char *)config->ca_pem, (int)length);
        json_string(json, "certificate-authority-data", (const char *)encoded);
    }
    if (config->server_name)
        json_string(json, "tls-server-name", config->server_name);
    if (config->proxy)
        json_string(json, "proxy-url", config->proxy);
    json_bool(json, "insecure-skip-tls-verify", config->insecure);
    json_tree(json, "config", config->exec.cluster_config);
    json_end_object(json);
}

static void put_exec_info(struct buffer *out, const struct kube_config *config, bool interactive)
{
    struct json_writer json = {.out = out};
    buffer_puts(out, "KUBERNETES_EXEC_INFO=");
    json_begin_object(&json, NULL);
    json_string(&json, "kind", "ExecCredential");
    json_string(&json, "apiVersion", config->exec.api_version);
    json_begin_object(&json, "spec");
    json_bool(&json, "interactive", interactive);
    if (config->exec.wants_cluster_info)
        write_cluster_info(&json, config);
    json_end_object(&json);
    json_end_object(&json);
}

static int start_plugin(struct credentials *credentials, struct error *err)
{
    const struct kube_exec *exec = &credentials->config->exec;
    bool interactive = !exec->never_interactive && isatty(STDIN_FILENO);
    SCOPED(buffer_free) struct buffer info = {0};
    put_exec_info(&info, credentials->config, interactive);

    AUTO_VEC VEC(const char *) environment = {0};
    for (const char **variable = exec->environment; *variable; variable++)
        VEC_PUSH(environment, *variable);
    VEC_PUSH(environment, info.bytes);
    VEC_PUSH(environment, NULL);

    struct process_request request = {exec->arguments, environment.items,
                                      interactive,     interactive ? 0 : PLUGIN_TIMEOUT_MS,
                                      on_plugin_exit,  credentials};
    if (process_start(credentials->loop, &request, &credentials->plugin, err) == 0)
        return 0;
    return error_set(err, "the credential plugin: %s%s%s", err->message,
                     exec->install_hint ? ". " : "", exec->install_hint ? exec->install_hint : "");
}

struct credentials *credentials_new(struct loop *loop, const struct kube_config *config,
                                    void (*on_settled)(void *context, const char *failure),
                                    void *context)
{
    struct credentials *credentials = NEW(struct credentials);
    *credentials = (struct credentials){loop, config, on_settled, context,
                                        .timer = timer_new(loop, report_failure, credentials)};
    return credentials;
}

void credentials_free(struct credentials *credentials)
{
    if (credentials->plugin)
        process_kill(credentials->plugin);
    timer_free(credentials->timer);
    arena_free(&credentials->arena);
    free(credentials);
}

bool credentials_are_stale(struct credentials *credentials)
{
    if (clock_wall_ms() < credentials->expires_ms)
        return false;
    if (uses_plugin(credentials->config))
        return true;

    /* A file that is being replaced can be missing for a moment; the last token serves till then.
     */
    return read_token(credentials, &credentials->failure) < 0 && !credentials->obtained_ms;
}

void credentials_refresh(struct credentials *credentials)
{
    if (credentials->refreshing)
        return;
    credentials->refreshing = true;
    if (!uses_plugin(credentials->config) || start_plugin(credentials, &credentials->failure) < 0)
        timer_start(credentials->timer, 0);
}

struct credential credentials_get(const struct credentials *credentials)
{
    return credentials->current;
}

void credentials_reject(struct credentials *credentials)
{
    int64_t pause_ms = uses_plugin(credentials->config) ? PLUGIN_PAUSE_MS : 0;
    credentials->expires_ms = LESSER(credentials->expires_ms, credentials->obtained_ms + pause_ms);
}
