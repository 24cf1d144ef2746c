#include "lock.h"

#include <stdatomic.h>

enum {
    MOST_LOCKS = 8
};

static struct lock *_Atomic locks[MOST_LOCKS];

static void reset_in_child(void)
{
    for (int i = 0; i < MOST_LOCKS && locks[i]; i++) {
        locks[i]->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        locks[i]->start_afresh();
    }
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
}

static void list(struct lock *lock)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    for (int i = 0; i < MOST_LOCKS && !lock->listed; i++) {
        struct lock *occupant = NULL;
        if (atomic_compare_exchange_strong(&locks[i], &occupant, lock) || occupant == lock)
            lock->listed = true;
    }
}

void lock_take(struct lock *lock)
{
    if (!lock->listed)
        list(lock);
    pthread_mutex_lock(&lock->mutex);
}

void lock_drop(struct lock *lock)
{
    pthread_mutex_unlock(&lock->mutex);
}
