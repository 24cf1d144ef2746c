#include "operator/stopwatch.h"

#include "base/text.h"
#include "net/clock.h"

struct stopwatch {
    int64_t started_ms;
    bool was_checked;
    char key[];
};

bool stopwatches_check(struct stopwatches *watches, const char *key, int64_t duration_ms)
{
    int64_t now_ms = clock_steady_ms();
    struct stopwatch *watch = map_get(&watches->by_key, key);
    if (!watch) {
        watch = xcalloc(1, sizeof(*watch) + strlen(key) + 1);
        memcpy(watch->key, key, strlen(key) + 1);
        watch->started_ms = now_ms;
        map_put(&watches->by_key, watch->key, watch);
    }
    watch->was_checked = true;

    int64_t due_ms = watch->started_ms + duration_ms;
    if (due_ms > now_ms && (!watches->soonest_ms || due_ms < watches->soonest_ms))
        watches->soonest_ms = due_ms;
    return due_ms <= now_ms;
}

void stopwatches_sweep(struct stopwatches *watches)
{
    AUTO_VEC struct text_list idle = {0};
    MAP_FOR_EACH (struct stopwatch, watch, &watches->by_key) {
        if (!watch->was_checked)
            VEC_PUSH(idle, watch->key);
        watch->was_checked = false;
    }
    FOR_EACH (key, idle)
        free(map_remove(&watches->by_key, *key));
    if (watches->soonest_ms)
        timer_start(watches->alarm, GREATER(watches->soonest_ms - clock_steady_ms(), 0));
    watches->soonest_ms = 0;
}

void stopwatches_free(struct stopwatches *watches)
{
    MAP_FOR_EACH (struct stopwatch, watch, &watches->by_key)
        free(watch);
    map_free(&watches->by_key);
    *watches = (struct stopwatches){.alarm = watches->alarm};
}
