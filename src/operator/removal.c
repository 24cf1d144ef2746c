/* Helm deletes the operator and its fleets together, so the fleets have to go before it starts. */
#include "base/log.h"
#include "operator/state.h"

enum {
    GIVE_UP_MS = 4 * 60 * 1000 /* inside Helm's own five minutes */
};

struct removal {
    struct loop *loop;
    struct mirror *fleets;
    struct courier courier;
    struct error *err;
    int result;
};

static void look(void *context)
{
    struct removal *removal = context;
    SCOPED(arena_free) struct arena arena = {0};
    const char *failure = mirror_failure(removal->fleets);
    if (failure) {
        error_format(removal->err, "%s", failure);
        return;
    }

    struct trees fleets = mirror_list(removal->fleets, &arena);
    FOR_EACH (fleet, fleets) {
        SCOPED(buffer_free) struct buffer path = {0};
        kube_put_versioned_path(&path, GPU_FLEET.group, FLEET_VERSION, GPU_FLEET.resource, NULL,
                                name_of(*fleet));
        failure = is_being_deleted(*fleet)
                      ? NULL
                      : courier_send(&removal->courier, "DELETE", path.bytes, NULL, NULL).failure;
        error_format(removal->err, "GPUFleet %s is still there: %s", name_of(*fleet),
                     text_or(failure, "see that berth operator runs, and read its log"));
    }
    if (fleets.count == 0) {
        removal->result = 0;
        loop_stop(removal->loop);
    }
}

static void give_up(void *context)
{
    loop_stop(((struct removal *)context)->loop);
}

int operator_remove_fleets(const struct kube_config *config, struct error *err)
{
    AUTO(loop_free) struct loop *loop = loop_new();
    AUTO(kube_client_free) struct kube_client *client = kube_client_new(loop, config);
    struct removal removal = {loop,
                              NULL,
                              {client, look, .context = &removal},
                              err,
                              error_set(err, "the API server does not answer")};
    removal.fleets = mirror_start(client, (struct mirror_options){GPU_FLEET.group, FLEET_VERSION,
                                                                  GPU_FLEET.resource,
                                                                  .on_change = look, &removal});
    struct timer *deadline = timer_new(loop, give_up, &removal);
    timer_start(deadline, GIVE_UP_MS);
    loop_on_termination(loop, give_up, &removal);
    loop_run(loop);

    timer_free(deadline);
    courier_free(&removal.courier);
    mirror_free(removal.fleets);
    if (removal.result == 0)
        log_info("no fleet is left");
    return removal.result;
}
