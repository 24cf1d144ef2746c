#include "net/job.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"

struct job {
    pthread_t thread;
    int ended_fd;
    loop_callback *work, *done;
    void *context;
};

static void *run(void *argument)
{
    const struct job *job = argument;
    job->work(job->context);
    eventfd_write(job->ended_fd, 1);
    return NULL;
}

static void finish(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    AUTO_FREE struct job *job = argument;
    pthread_join(job->thread, NULL);
    close(fd);
    job->done(job->context);
}

void job_start(struct loop *loop, loop_callback *work, loop_callback *done, void *context)
{
    struct job *job = NEW(struct job);
    *job = (struct job){.ended_fd = eventfd(0, EFD_CLOEXEC), work, done, context};

    /* The thread inherits the mask, which leaves signals to the loop. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = job->ended_fd >= 0 && pthread_create(&job->thread, NULL, run, job) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    assert(started); /* as with memory, there is no going on without */

    event_base_once(loop_base(loop), job->ended_fd, EV_READ, finish, job, NULL);
}
