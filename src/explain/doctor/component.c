#include "explain/doctor/component.h"

#include "explain/own.h"

#define DEPLOY "nvidia.com/gpu.deploy."

/* In order: a labeller may run from the plugin's image, and a DRA driver is no kernel driver. */
/* clang-format off */
static const struct {
    enum role role;
    const char *const *words;
} ROLES[] = {
    {ROLE_NONE, WORDS("sriov", "rdma", "mellanox", "mofed", "doca", "kubevirt", "sandbox", "vfio",
                      "csi-", "windows", "efa-", "vgpu-manager")},
    {ROLE_DISCOVERY, WORDS("node-feature-discovery", "nfd-worker")},
    {ROLE_HELPER, WORDS("feature-discovery", "labeller", "exporter", "dcgm", "mig-manager", "mps-")},
    {ROLE_PLUGIN, WORDS("device-plugin", "deviceplugin", "dra-driver", "gpu-plugin", "projecthami")},
    {ROLE_TOOLKIT, WORDS("container-toolkit")},
    {ROLE_VALIDATOR, WORDS("validator")},
    {ROLE_DRIVER, WORDS("driver", "-installer", "module-management-worker")},
};
/* clang-format on */

static void put_traits(struct buffer *out, const struct tree *container)
{
    buffer_printf(out, "%s %s ", text_or(tree_text_at(container, "image"), ""),
                  text_or(tree_text_at(container, "name"), ""));
    for (const char *const *key = WORDS("command", "args"); *key; key++)
        TREE_FOR_EACH (word, tree_get(container, *key))
            buffer_printf(out, "%s ", text_or(word->text, ""));
}

bool container_mentions(const struct tree *container, const char *const *words)
{
    SCOPED(buffer_free) struct buffer traits = {0};
    put_traits(&traits, container);
    return text_mentions_any(traits.bytes, words);
}

const char *container_variable(const struct tree *container, const char *name)
{
    return text_or(tree_text_at(tree_find(tree_get(container, "env"), "name", name), "value"),
                   NULL);
}

static const char *flag_value(const struct tree *word, const char *flag)
{
    const char *text = text_or(word->text, "");
    if (text_equal(text, flag))
        return word->next ? word->next->text : NULL;
    return text_starts_with(text, flag) && text[strlen(flag)] == '=' ? text + strlen(flag) + 1
                                                                     : NULL;
}

void container_list_flag(struct arena *arena, const struct tree *container, const char *flag,
                         struct text_list *values)
{
    for (const char *const *key = WORDS("command", "args"); *key; key++) {
        TREE_FOR_EACH (word, tree_get(container, *key)) {
            struct texts given = text_split(arena, text_or(flag_value(word, flag), ""), ',');
            FOR_EACH (value, given)
                text_list_add_once(values, *value);
        }
    }
}

static bool runs_own_agent(const struct tree *pod, const struct tree *container)
{
    return (own_part_of(pod) == OWN_AGENT || container_mentions(container, WORDS("berth"))) &&
           (tree_lists(tree_get(container, "args"), "agent") ||
            tree_lists(tree_get(container, "command"), "agent"));
}

/* With no --roles it has them all. */
static enum role role_of_own_agent(const struct tree *container)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_VEC struct text_list roles = {0};
    container_list_flag(&arena, container, "--roles", &roles);
    return roles.count == 0 || text_list_contains(&roles, "device-plugin") ? ROLE_PLUGIN
                                                                           : ROLE_HELPER;
}

static bool find_role(const char *traits, enum role *ret)
{
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
        if (text_mentions_any(traits, ROLES[i].words)) {
            *ret = ROLES[i].role;
            return true;
        }
    }
    return false;
}

static bool mounts_plugin_sockets(const struct tree *spec)
{
    TREE_FOR_EACH (volume, tree_get(spec, "volumes"))
        if (text_mentions(tree_text_at(volume, "hostPath.path"), "/device-plugins"))
            return true;
    return false;
}

struct purpose purpose_of(const struct tree *pod, const char *name)
{
    const struct tree *spec = tree_get(pod, "spec"),
                      *first = tree_first(tree_get(spec, "containers"));
    if (runs_own_agent(pod, first))
        return (struct purpose){role_of_own_agent(first), .is_own = true};

    SCOPED(buffer_free) struct buffer selects = {0}, runs = {0};
    const char *deploys = NULL;
    TREE_FOR_EACH (label, tree_get(spec, "nodeSelector")) {
        buffer_printf(&selects, "%s ", text_or(label->key, ""));
        if (text_starts_with(text_or(label->key, ""), DEPLOY))
            deploys = label->key;
    }
    put_traits(&runs, first);

    struct purpose purpose = {.is_dra = text_mentions(runs.bytes, "dra-"),
                              .shares = text_mentions(runs.bytes, "hami")};
    if (!find_role(deploys, &purpose.role) && !find_role(runs.bytes, &purpose.role) &&
        !find_role(name, &purpose.role) && mounts_plugin_sockets(spec))
        purpose.role = ROLE_PLUGIN;

    buffer_printf(&runs, "%s %s", buffer_text(&selects), name);
    purpose.maker = purpose.role == ROLE_DISCOVERY ? NULL : maker_named_in(runs.bytes);
    if (purpose.role != ROLE_DISCOVERY && !purpose.maker && !text_mentions(runs.bytes, "gpu"))
        purpose.role = ROLE_NONE;
    return purpose;
}

bool purpose_serves(struct purpose purpose, const struct maker *maker)
{
    return purpose.role != ROLE_NONE && (!purpose.maker || !maker || purpose.maker == maker);
}
