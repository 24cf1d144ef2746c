#include "agent/hardware.h"

#include "net/clock.h"
#include "net/job.h"

enum {
    RETRY_MS = 5 * 1000,
    INTERVALS_WHEN_UNLIKELY = 4, /* between discoveries that will probably find nothing new */
    MOST_DOUBLINGS = 4,          /* of that: no Xid is heard while a driver is being reopened */
    PREPARE_EVERY_MS = 60 * 1000,
};

struct probe {
    struct hardware *hardware;
    int64_t started_ms; /* 0 unless it is running */
    bool has_reported;
    struct gpu_reading taking, last;
};

/* The set is replaced or released only while no probe and no wait is running. */
struct hardware {
    struct loop *loop;
    const struct gpu_backend *backend;
    struct hardware_settings settings;
    struct hardware_hooks hooks;
    struct timer *ticker, *reopener;

    struct gpu_set *set, *found;
    struct gpu_options options; /* of the discovery that is running */
    struct probe *probes;       /* for each card of the set */
    size_t running;             /* probes */
    bool is_open, is_switching, lets_go, is_due, is_stale, is_doubted;
    int64_t waiting_since_ms; /* to open or to close; or 0 */
    int64_t prepared_ms;
    int doubts; /* in a row, of an open driver */

    bool is_listening, has_event;
    atomic_bool stops_listening;
    struct gpu_event event;
};

static void advance(struct hardware *hardware);

static void take_reading(void *context)
{
    struct probe *probe = context;
    const struct hardware *hardware = probe->hardware;
    gpu_probe(hardware->set, (size_t)(probe - hardware->probes), hardware->settings.takes_metrics,
              &probe->taking);
}

static void report(struct probe *probe)
{
    struct hardware *hardware = probe->hardware;
    bool is_first = !probe->has_reported;
    probe->has_reported = true;
    hardware->hooks.on_reading(hardware->hooks.context, hardware,
                               (size_t)(probe - hardware->probes), &probe->last);
    if (is_first)
        hardware->hooks.on_change(hardware->hooks.context);
}

static void on_reading(void *context)
{
    struct probe *probe = context;
    struct hardware *hardware = probe->hardware;
    probe->started_ms = 0;
    hardware->running--;
    gpu_reading_free(&probe->last);
    probe->last = probe->taking;
    probe->taking = (struct gpu_reading){0};

    /* One that is stale at once is not looked for again at once. */
    hardware->is_stale |= probe->last.is_stale;
    hardware->is_due |= probe->last.is_stale && probe->has_reported;
    if (probe->last.is_stale || probe->last.fault)
        hardware_doubt(hardware);
    if (!hardware->is_stale)
        report(probe);
    advance(hardware);
}

static void listen_for_event(void *context)
{
    struct hardware *hardware = context;
    hardware->has_event =
        hardware->backend->await_event(hardware->set, &hardware->stops_listening, &hardware->event);
}

static void start_listening(struct hardware *hardware);

static void on_event(void *context)
{
    struct hardware *hardware = context;
    hardware->is_listening = false;
    if (hardware->has_event) {
        hardware->hooks.on_event(hardware->hooks.context, hardware, &hardware->event);
        start_listening(hardware);
    }
    advance(hardware);
}

static void start_listening(struct hardware *hardware)
{
    if (hardware->is_listening || hardware->stops_listening || !hardware->backend->await_event)
        return;
    hardware->is_listening = true;
    job_start(hardware->loop, listen_for_event, on_event, hardware);
}

static bool is_overdue(const struct hardware *hardware, int64_t since_ms)
{
    return since_ms && clock_steady_ms() - since_ms >= hardware->settings.patience_ms;
}

static void probe_all(struct hardware *hardware)
{
    for (size_t card = 0; card < hardware->set->cards.count; card++) {
        struct probe *probe = &hardware->probes[card];
        if (is_overdue(hardware, probe->started_ms)) {
            gpu_reading_free(&probe->last);
            probe->last = (struct gpu_reading){.fault = "a call to its driver does not return",
                                               .uncorrectable = -1};
            report(probe);
        } else if (!probe->started_ms) {
            probe->started_ms = clock_steady_ms();
            hardware->running++;
            job_start(hardware->loop, take_reading, on_reading, probe);
        }
    }
    start_listening(hardware);
}

static void on_tick(void *context)
{
    struct hardware *hardware = context;
    timer_start(hardware->ticker, hardware->settings.interval_ms);
    if (!hardware->is_doubted && hardware_is_settled(hardware))
        hardware->doubts = 0;
    if (hardware->is_open && !hardware->is_switching && !hardware->lets_go)
        probe_all(hardware);
    if (hardware_is_stuck(hardware))
        hardware->hooks.on_change(hardware->hooks.context);
}

static void drop_set(struct hardware *hardware)
{
    for (size_t card = 0; hardware->set && card < hardware->set->cards.count; card++)
        gpu_reading_free(&hardware->probes[card].last);
    free(hardware->probes);
    gpu_set_free(hardware->set);
}

static void discover(void *context)
{
    struct hardware *hardware = context;
    hardware->found = gpu_discover(hardware->backend, &hardware->options);
    if (!gpu_set_works(hardware->found))
        gpu_release(hardware->found);
}

static void on_discovery(void *context)
{
    struct hardware *hardware = context;
    drop_set(hardware);
    const struct gpu_set *set = hardware->set = MOVE(hardware->found);
    hardware->probes = xcalloc(set->cards.count, sizeof(*hardware->probes));
    for (size_t card = 0; card < set->cards.count; card++)
        hardware->probes[card].hardware = hardware;
    hardware->is_open = gpu_set_works(set);
    hardware->is_switching = hardware->is_doubted = false;
    hardware->is_stale = hardware->is_due = hardware->lets_go;
    hardware->stops_listening = false;
    hardware->waiting_since_ms = 0;

    timer_stop(hardware->reopener);
    if (!hardware->is_open && set->checks.count > 0)
        timer_start(hardware->reopener, LESSER(hardware->settings.interval_ms, RETRY_MS));
    else if (!hardware->is_open || set->is_provisional)
        hardware_doubt(hardware);
    hardware->hooks.on_discovery(hardware->hooks.context, hardware);
    on_tick(hardware);
    advance(hardware);
}

static void release(void *context)
{
    gpu_release(((struct hardware *)context)->set);
}

static void on_release(void *context)
{
    struct hardware *hardware = context;
    hardware->is_open = hardware->is_switching = false;
    hardware->is_due = true;
    hardware->waiting_since_ms = 0;
    advance(hardware);
    hardware->hooks.on_change(hardware->hooks.context);
}

static void start_discovery(struct hardware *hardware)
{
    int64_t now_ms = hardware->waiting_since_ms = clock_steady_ms();
    hardware->options = hardware->settings.gpu;
    hardware->options.may_load_modules &= now_ms - hardware->prepared_ms >= PREPARE_EVERY_MS;
    if (hardware->options.may_load_modules)
        hardware->prepared_ms = now_ms;
    hardware->is_switching = true;
    job_start(hardware->loop, discover, on_discovery, hardware);
}

static void advance(struct hardware *hardware)
{
    if (hardware->is_switching)
        return;
    if (!hardware->is_open) {
        if (hardware->is_due && !hardware->lets_go)
            start_discovery(hardware);
        return;
    }

    /* A mere doubt gives way to a probe that hangs: the other cards are still to be watched. */
    bool must_close = hardware->lets_go || (hardware->is_due && hardware->is_stale);
    hardware->stops_listening = must_close || (hardware->is_due && hardware->running == 0);
    if (!must_close)
        hardware->waiting_since_ms = 0;
    else if (!hardware->waiting_since_ms)
        hardware->waiting_since_ms = clock_steady_ms();
    if (hardware->stops_listening && hardware->running == 0 && !hardware->is_listening) {
        hardware->is_switching = true;
        hardware->waiting_since_ms = clock_steady_ms();
        job_start(hardware->loop, release, on_release, hardware);
    }
}

static void on_due(void *context)
{
    struct hardware *hardware = context;
    hardware->is_due = true;
    advance(hardware);
}

struct hardware *hardware_new(struct loop *loop, const struct gpu_backend *backend,
                              struct hardware_settings settings, struct hardware_hooks hooks)
{
    struct hardware *hardware = NEW(struct hardware);
    *hardware = (struct hardware){loop,
                                  backend,
                                  settings,
                                  hooks,
                                  timer_new(loop, on_tick, hardware),
                                  timer_new(loop, on_due, hardware),
                                  .lets_go = true,
                                  .is_due = true};
    on_tick(hardware);
    return hardware;
}

void hardware_free(struct hardware *hardware)
{
    assert(hardware_is_closed(hardware));
    drop_set(hardware);
    timer_free(hardware->ticker);
    timer_free(hardware->reopener);
    free(hardware);
}

void hardware_let_go(struct hardware *hardware, bool lets_go)
{
    hardware->lets_go = lets_go;
    hardware->is_due |= lets_go;
    hardware->is_stale |= lets_go;
    advance(hardware);
}

void hardware_doubt(struct hardware *hardware)
{
    if (hardware->is_doubted)
        return;
    hardware->is_doubted = true;
    hardware->doubts = hardware->is_open ? hardware->doubts : 0;
    timer_start(hardware->reopener,
                hardware->settings.interval_ms * INTERVALS_WHEN_UNLIKELY << hardware->doubts);
    hardware->doubts = LESSER(hardware->doubts + 1, MOST_DOUBLINGS);
}

const struct gpu_set *hardware_set(const struct hardware *hardware)
{
    return hardware->set;
}

const struct gpu_reading *hardware_reading(const struct hardware *hardware, size_t card)
{
    return &hardware->probes[card].last;
}

bool hardware_is_closed(const struct hardware *hardware)
{
    return !hardware->is_open && !hardware->is_switching;
}

bool hardware_is_stuck(const struct hardware *hardware)
{
    return is_overdue(hardware, hardware->waiting_since_ms);
}

bool hardware_is_settled(const struct hardware *hardware)
{
    for (size_t card = 0;
         hardware->is_open && !hardware->is_stale && card < hardware->set->cards.count; card++)
        if (!hardware->probes[card].has_reported)
            return false;
    return hardware->set || hardware_is_stuck(hardware);
}
