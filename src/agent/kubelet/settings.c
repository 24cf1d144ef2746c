#include "agent/kubelet/settings.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "format/yaml_stream.h"

enum {
    DEEPEST_DROP_IN = 8
};

const char *const ALIGNMENT_POLICIES[ALIGN_UNKNOWN] = {"none", "best-effort", "restricted",
                                                       "single-numa-node"};

enum setting {
    POLICY,
    SCOPE,
    CPU_POLICY,
    MEMORY_POLICY,
    SETTING_COUNT
};

static const struct {
    const char *flag, *field;
} SETTINGS[SETTING_COUNT] = {
    {"--topology-manager-policy", "topologyManagerPolicy"},
    {"--topology-manager-scope", "topologyManagerScope"},
    {"--cpu-manager-policy", "cpuManagerPolicy"},
    {"--memory-manager-policy", "memoryManagerPolicy"},
};

struct reading {
    struct sysroot root;
    const char *values[SETTING_COUNT];
    struct error *err;
};

/* What follows the flag in the argument, or NULL. The kubelet takes "_" for "-". */
static const char *after_flag(const char *argument, const char *flag)
{
    for (; *flag; argument++, flag++)
        if (*argument != *flag && !(*argument == '_' && *flag == '-'))
            return NULL;
    return argument;
}

/* The last of "--flag=VALUE" and "--flag VALUE", or NULL. */
static const char *find_flag(struct texts arguments, const char *flag)
{
    const char *value = NULL;
    for (size_t i = 0; i < arguments.count; i++) {
        const char *rest = after_flag(arguments.items[i], flag);
        if (!rest)
            continue;
        if (*rest == '=')
            value = rest + 1;
        else if (!*rest && i + 1 < arguments.count)
            value = arguments.items[++i];
    }
    return value;
}

static int read_file(struct reading *reading, const char *path)
{
    const char *text = sysroot_read(reading->root, "%s", sysroot_resolve(reading->root, path));
    const struct tree *file;
    if (!text)
        return error_set(reading->err, "cannot read %s", path);
    if (yaml_parse(reading->root.arena, text, &file, reading->err) < 0)
        return error_prefix(reading->err, "%s", path);
    /* A drop-in is a merge patch, so null or "" there brings back the default. */
    TREE_FOR_EACH (field, file)
        for (enum setting each = 0; each < SETTING_COUNT; each++)
            if (text_equal(field->key, SETTINGS[each].field))
                reading->values[each] = tree_text_at(file, field->key);
    return 0;
}

static bool is_drop_in(struct sysroot root, const char *path)
{
    return text_ends_with(path, ".conf") && !sysroot_has(root, "%s/.", sysroot_resolve(root, path));
}

/* In the kubelet's order, in which 10.conf comes before 9.conf. */
static int read_drop_ins(struct reading *reading, const char *directory, int depth)
{
    struct texts names =
        sysroot_list(reading->root, "%s", sysroot_resolve(reading->root, directory));
    SORT(names, text_compare_indirect);
    FOR_EACH (name, names) {
        const char *path = arena_printf(reading->root.arena, "%s/%s", directory, *name);
        if (is_drop_in(reading->root, path)
                ? read_file(reading, path) < 0
                : depth < DEEPEST_DROP_IN && read_drop_ins(reading, path, depth + 1) < 0)
            return -1;
    }
    return 0;
}

static const char *find_path(struct arena *arena, const char *directory, struct texts arguments,
                             const char *flag)
{
    const char *path = text_or(find_flag(arguments, flag), NULL);
    return !path || *path == '/' ? path : arena_printf(arena, "%s/%s", directory, path);
}

int kubelet_settings_read(struct sysroot root, const char *directory, struct texts arguments,
                          struct kubelet_settings *ret, struct error *err)
{
    struct reading reading = {root, .err = err};
    const char *file = find_path(root.arena, directory, arguments, "--config");
    const char *drop_ins = find_path(root.arena, directory, arguments, "--config-dir");
    if ((file && read_file(&reading, file) < 0) ||
        (drop_ins && read_drop_ins(&reading, drop_ins, 0) < 0))
        return -1;
    const char **values = reading.values;
    for (enum setting each = 0; each < SETTING_COUNT; each++)
        values[each] = text_or(find_flag(arguments, SETTINGS[each].flag), values[each]);

    for (enum alignment_policy policy = 0; policy < ALIGN_UNKNOWN; policy++) {
        if (!text_equal(ALIGNMENT_POLICIES[policy], text_or(values[POLICY], "none")))
            continue;
        *ret = (struct kubelet_settings){policy, text_equal(values[SCOPE], "pod"),
                                         text_equal(values[CPU_POLICY], "static"),
                                         text_equal(values[MEMORY_POLICY], "Static")};
        return 0;
    }
    return error_set(err, "berth does not know the topology policy \"%s\"", values[POLICY]);
}

/* 0 if it is in another PID namespace, and negative if nothing listens. */
static pid_t find_listener(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (strlen(path) >= sizeof(address.sun_path))
        return -1;
    memcpy(address.sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    bool is_known = connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    close(fd);
    return is_known ? peer.pid : -1;
}

static struct texts read_command_line(struct sysroot process)
{
    size_t length = 0;
    const char *bytes = sysroot_read_bytes(process, "/cmdline", &length);
    AUTO_VEC struct text_list words = {0};
    for (size_t at = 0; bytes && at < length; at += strlen(words.items[words.count - 1]) + 1)
        VEC_PUSH(words, arena_strndup(process.arena, bytes + at, strnlen(bytes + at, length - at)));
    struct texts result;
    SPAN_COPY(process.arena, result, words);
    return result;
}

/* Its files are read through its own root, since some distributions run it in a container. */
static int read_process(struct kubelet *kubelet, pid_t pid, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct sysroot process = {arena_printf(&arena, "/proc/%d", pid), &arena};
    struct texts arguments = read_command_line(process);
    if (arguments.count == 0)
        return error_set(err, "its process is out of sight; give the agent the host's PIDs");
    if (kubelet->given_arguments)
        arguments = text_split(&arena, kubelet->given_arguments, ' ');
    else if (!text_mentions(basename(arguments.items[0]), "kubelet"))
        return error_set(err, "it is built into %s; give its flags in --kubelet-args",
                         arguments.items[0]);

    char directory[PATH_MAX] = "";
    if (readlink(arena_printf(&arena, "%s/cwd", process.path), directory, sizeof(directory) - 1) <
        0)
        return error_from_errno(err, "cannot look into %s", process.path);
    struct sysroot root = {arena_printf(&arena, "%s/root", process.path), &arena};
    return kubelet_settings_read(root, directory, arguments, &kubelet->settings, err);
}

void kubelet_refresh(struct kubelet *kubelet)
{
    struct stat status;
    bool exists = stat(kubelet->socket, &status) == 0;
    if (exists && memcmp(&status.st_mtim, &kubelet->socket_made, sizeof(status.st_mtim)) == 0)
        return;
    pid_t pid = exists ? find_listener(kubelet->socket) : -1;
    if (pid < 0) {
        error_format(&kubelet->failure, "no kubelet listens on %s", kubelet->socket);
        return;
    }
    kubelet->socket_made = status.st_mtim;
    *kubelet->failure.message = '\0';
    if (read_process(kubelet, pid, &kubelet->failure) < 0)
        kubelet->settings = (struct kubelet_settings){0};
}
