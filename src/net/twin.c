#include "net/twin.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    POLL_MS = 20,
    OUTPUT_FILENO = STDERR_FILENO + 1,
};

struct twin {
    struct twin_request request;
    pid_t pid; /* 0 once it has been waited for */
    int output;
    struct timer *timer;
};

void twin_kill(struct twin *twin)
{
    if (twin->pid) {
        kill(twin->pid, SIGKILL);
        waitpid(twin->pid, NULL, 0);
    }
    close(twin->output);
    timer_free(twin->timer);
    free(twin);
}

static char *read_output(int file)
{
    struct stat status;
    if (fstat(file, &status) < 0)
        return NULL;
    AUTO_FREE char *text = xcalloc((size_t)status.st_size + 1, 1);
    return pread(file, text, (size_t)status.st_size, 0) == status.st_size ? MOVE(text) : NULL;
}

static void poll_twin(void *context)
{
    struct twin *twin = context;
    int status = -1;
    if (waitpid(twin->pid, &status, WNOHANG) == 0) {
        timer_start(twin->timer, POLL_MS);
        return;
    }
    twin->pid = 0;
    AUTO_FREE char *output = status == 0 ? read_output(twin->output) : NULL;
    twin->request.on_done(twin->request.context, output);
    twin_kill(twin);
}

static _Noreturn void live(struct twin_request request, pid_t parent, int output)
{
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
        dup2(output, OUTPUT_FILENO) < 0)
        _exit(EXIT_FAILURE);
    closefrom(OUTPUT_FILENO + 1); /* or a connection that the parent closes would stay open */

    struct buffer text = {0};
    request.work(request.context, &text);
    ssize_t written = write(OUTPUT_FILENO, buffer_text(&text), text.length);
    _exit(written == (ssize_t)text.length ? EXIT_SUCCESS : EXIT_FAILURE);
}

int twin_start(struct loop *loop, struct twin_request request, struct twin **ret, struct error *err)
{
    int output = memfd_create("twin", MFD_CLOEXEC);
    if (output < 0)
        return error_from_errno(err, "cannot make a file in memory");
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        live(request, parent, output);
    if (pid < 0) {
        error_format_errno(err, "cannot fork");
        close(output);
        return -1;
    }

    struct twin *twin = NEW(struct twin);
    *twin = (struct twin){request, pid, output, timer_new(loop, poll_twin, twin)};
    timer_start(twin->timer, POLL_MS);
    *ret = twin;
    return 0;
}
