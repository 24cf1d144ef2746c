#include "net/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "net/clock.h"

/* Its exit is polled for: SIGCHLD would need a handler for the whole program, and the end of its
 * output says nothing, since a helper that it leaves behind may hold the pipe open. */
enum {
    POLL_MS = 10,
    LARGEST_OUTPUT_BYTES = 1 << 20
};

struct process {
    struct process_request request; /* only its callback and context stay valid */
    pid_t pid;                      /* 0 once it has been waited for */
    int pipe;
    int64_t deadline_ms;
    struct timer *timer;
    struct buffer output;
};

void process_kill(struct process *process)
{
    if (process->pid) {
        kill(process->pid, SIGKILL);
        waitpid(process->pid, NULL, 0);
    }
    close(process->pipe);
    timer_free(process->timer);
    buffer_free(&process->output);
    free(process);
}

static void collect(struct process *process)
{
    char bytes[4096];
    for (ssize_t count; process->output.length <= LARGEST_OUTPUT_BYTES &&
                        (count = read(process->pipe, bytes, sizeof(bytes))) > 0;)
        buffer_append(&process->output, bytes, (size_t)count);
}

static void poll_process(void *context)
{
    struct process *process = context;
    int status = 0;
    if (waitpid(process->pid, &status, WNOHANG) != 0)
        process->pid = 0;
    collect(process);

    AUTO_FREE char *failure = NULL;
    if (process->output.length > LARGEST_OUTPUT_BYTES)
        failure = xstrdup("printed too much");
    else if (process->pid && clock_steady_ms() >= process->deadline_ms)
        failure = xstrdup("did not finish in time");
    else if (WIFSIGNALED(status))
        failure = xasprintf("was ended by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        failure = xasprintf("exited with %d", WEXITSTATUS(status));

    if (process->pid && !failure) {
        timer_start(process->timer, POLL_MS);
        return;
    }
    process->request.on_exit(process->request.context, buffer_text(&process->output), failure);
    process_kill(process);
}

static bool is_overridden(const char *variable, const char *const *overrides)
{
    size_t length = strcspn(variable, "=") + 1;
    for (; *overrides; overrides++)
        if (strncmp(*overrides, variable, length) == 0)
            return true;
    return false;
}

static int spawn(const struct process_request *request, int output, pid_t *ret)
{
    AUTO_VEC VEC(const char *) environment = {0};
    for (const char *const *variable = request->environment; *variable; variable++)
        VEC_PUSH(environment, *variable);
    for (char **variable = environ; *variable; variable++)
        if (!is_overridden(*variable, request->environment))
            VEC_PUSH(environment, *variable);
    VEC_PUSH(environment, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!request->keeps_stdin)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    int result = posix_spawnp(ret, request->arguments[0], &actions, NULL,
                              (char *const *)request->arguments, (char *const *)environment.items);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

int process_start(struct loop *loop, const struct process_request *request, struct process **ret,
                  struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_from_errno(err, "cannot run %s", request->arguments[0]);

    pid_t pid;
    int failure = spawn(request, ends[1], &pid);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        errno = failure;
        return error_from_errno(err, "cannot run %s", request->arguments[0]);
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);

    struct process *process = NEW(struct process);
    *process = (struct process){
        .request = *request,
        .pid = pid,
        .pipe = ends[0],
        .deadline_ms = request->timeout_ms ? clock_steady_ms() + request->timeout_ms : INT64_MAX,
        .timer = timer_new(loop, poll_process, process),
    };
    timer_start(process->timer, POLL_MS);
    *ret = process;
    return 0;
}
