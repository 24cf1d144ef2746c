#include "gpu/prepare.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 127
};

/* Its exit status, or -1. */
static int run_on_host(struct sysroot root, const char *const *arguments)
{
    pid_t child = fork();
    if (child == 0) {
        int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC); /* the log has only our records */
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        if ((!*root.path || chroot(root.path) == 0) && chdir("/") == 0)
            execve(arguments[0], (char *const *)arguments,
                   (char *const[]){"PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL});
        _exit(CANNOT_RUN);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status)
               ? WEXITSTATUS(status)
               : -1;
}

void prepare_module(struct gpu_set *set, const char *module)
{
    if (sysroot_has(set->root, "/sys/module/%s", module))
        return;
    int status = run_on_host(set->root, WORDS("/sbin/modprobe", module));
    if (status != 0)
        gpu_check(set, STAGE_KERNEL_MODULE, CHECK_WARNING,
                  gpu_text(set, "Run `modprobe %s` on the node to see why.", module),
                  "modprobe %s %s", module, status == CANNOT_RUN ? "cannot be run" : "failed");
}

/* /proc/devices has a line of "MAJOR NAME" for each driver. */
static int64_t find_major(struct gpu_set *set, const char *const *drivers)
{
    struct texts lines =
        text_split(&set->arena, text_or(sysroot_read(set->root, "/proc/devices"), ""), '\n');
    FOR_EACH (line, lines)
        if (strchr(*line, ' ') && words_contain(drivers, strchr(*line, ' ') + 1))
            return sysroot_number(*line, -1);
    return -1;
}

void prepare_node(struct gpu_set *set, const char *path, const char *const *drivers, unsigned minor)
{
    char *located = gpu_text(set, "%s%s%s", set->root.path, set->dev_root, path);
    int64_t major = access(located, F_OK) == 0 ? -1 : find_major(set, drivers);
    if (major < 0)
        return;
    mkdir(arena_strndup(&set->arena, located, (size_t)(strrchr(located, '/') - located)), 0755);
    if (mknod(located, S_IFCHR, makedev((unsigned)major, minor)) < 0 || chmod(located, 0666) < 0)
        gpu_check(set, STAGE_DEVICE_NODES, CHECK_WARNING,
                  "Run the agent privileged, or make the node on the host.", "cannot make %s: %s",
                  path, strerror(errno));
}

static bool link_nodes(struct gpu_set *set, const char *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct stat node;
        if (stat(gpu_text(set, "%s%s%s", set->root.path, set->dev_root, nodes[i]), &node) < 0 ||
            !S_ISCHR(node.st_mode))
            continue;
        const char *link = gpu_text(set, "%s/dev/char/%u:%u", set->root.path, major(node.st_rdev),
                                    minor(node.st_rdev));
        const char *target = gpu_text(set, "%s%s", set->dev_root, nodes[i]);
        if (symlink(target, link) < 0 && errno != EEXIST)
            return false;
    }
    return true;
}

void prepare_links(struct gpu_set *set)
{
    mkdir(gpu_text(set, "%s/dev/char", set->root.path), 0755);
    bool is_linked = link_nodes(set, set->common_nodes.items, set->common_nodes.count);
    FOR_EACH (device, set->devices)
        is_linked = is_linked && link_nodes(set, device->nodes.items, device->nodes.count);
    if (!is_linked)
        gpu_check(set, STAGE_DEVICE_NODES, CHECK_WARNING,
                  "With systemd cgroups, `systemctl daemon-reload` can then take cards from "
                  "running containers. "
                  "Let the agent write to the host's /dev.",
                  "cannot make links in /dev/char: %s", strerror(errno));
}
