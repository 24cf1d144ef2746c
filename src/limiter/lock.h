/* A mutex over state that a forked child must not inherit: the child holds none
 * of its parent's memory, and the thread that had the mutex is not there to
 * drop it. The ledger's is taken last. */
#pragma once

#include "guest.h"

#include <pthread.h>

struct lock {
    pthread_mutex_t mutex;
    void (*start_afresh)(void); /* runs in the child */
    _Atomic bool listed;
};

#define LOCK(start_afresh)                                                                         \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, start_afresh, false                                             \
    }

void lock_take(struct lock *lock);
void lock_drop(struct lock *lock);
