#include "cli/ui/browser.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

#define SUFFIX ".html"

bool browser_is_at_hand(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
           text_or(getenv("DISPLAY"), text_or(getenv("WAYLAND_DISPLAY"), NULL));
}

static int write_redirect(struct browser_launch *launch, const char *url, struct error *err)
{
    const char *directory = text_or(getenv("XDG_RUNTIME_DIR"), text_or(getenv("TMPDIR"), "/tmp"));
    AUTO_FREE char *path = xasprintf("%s/berth-ui-XXXXXX" SUFFIX, directory);
    int file = mkostemps(path, sizeof(SUFFIX) - 1, O_CLOEXEC);
    if (file < 0)
        return error_from_errno(err, "cannot make a file in %s", directory);
    launch->path = MOVE(path);

    int written = dprintf(file,
                          "<!doctype html>\n<title>berth</title>\n"
                          "<meta http-equiv=\"refresh\" content=\"0;url=%s\">\n",
                          url);
    if (close(file) < 0 || written < 0)
        return error_from_errno(err, "cannot write %s", launch->path);
    return 0;
}

/* In a session of its own, so that the Ctrl-C that ends berth does not end the browser. */
static int spawn_apart(char *const *arguments)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    int result = posix_spawnp(&(pid_t){0}, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

int browser_open(struct browser_launch *launch, const char *url, struct error *err)
{
    if (write_redirect(launch, url, err) < 0)
        return -1;
    AUTO_FREE char *program = xstrdup(text_or(getenv("BROWSER"), "xdg-open"));
    errno = spawn_apart((char *const[]){program, launch->path, NULL});
    return errno ? error_from_errno(err, "cannot run %s", program) : 0;
}

void browser_launch_free(struct browser_launch *launch)
{
    if (launch->path)
        unlink(launch->path);
    free(MOVE(launch->path));
}
