/* Only decodes: no file that the input names is opened, no plugin runs and nothing is connected to.
 * No error quotes the seeds' token. */
#include "format/yaml_stream.h"
#include "fuzz.h"
#include "kube/config.h"

#define SECRET "planted-secret"

static int pretend_to_read(struct arena *arena, const char *path, const char **ret,
                           struct error *err)
{
    (void)arena;
    if (!text_ends_with(path, ".pem"))
        return error_set(err, "%s: cannot open", path);
    *ret = "-----BEGIN";
    return 0;
}

/* A mutation may have copied it to a field that errors do quote. */
static bool is_only_in_tokens(const struct tree *tree)
{
    TREE_FOR_EACH (child, tree)
        if (!is_only_in_tokens(child))
            return false;
    return !text_mentions(tree->text, SECRET) || text_equal(tree->key, "token");
}

void fuzz_kubeconfig(struct arena *arena, const char *bytes, size_t length)
{
    (void)length;
    const struct tree *tree = yaml_parse_text(arena, bytes);
    struct kube_config config;
    struct error err;
    if (!tree)
        return;
    if (kube_config_decode(arena, tree, "home/config", pretend_to_read, &config, &err) < 0) {
        assert(!strstr(err.message, SECRET) || !is_only_in_tokens(tree));
        return;
    }
    assert(text_starts_with(config.server, "http") && !strchr(config.shown_server, '@'));
    assert(!config.certificate_pem == !config.key_pem);
    assert(!config.exec.arguments || (config.exec.arguments[0] && config.exec.api_version));
}
