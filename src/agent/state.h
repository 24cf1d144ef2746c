/* All that the agent knows. Whatever learns something new only notes it here and calls agent_wake.
 * The steps below then run in their order, each bringing one thing into line. */
#pragma once

#include "agent/announcer.h"
#include "agent/delivery.h"
#include "agent/handover/handover.h"
#include "agent/hardware.h"
#include "agent/kubelet/lister.h"
#include "agent/kubelet/settings.h"
#include "agent/publisher.h"
#include "agent/stock.h"
#include "agent/topology/zone_report.h"
#include "model/manifest.h"
#include "net/http_server.h"
#include "net/lookout.h"

#define CORDON_ANNOTATION "berth.dev/cordoned-cards"
#define CLEAR_ANNOTATION "berth.dev/clear-quarantine"
#define RELEASE_ANNOTATION "berth.dev/release-driver"
#define GPUS_NOT_READY "the GPUs are not ready; the node's condition " AGENT_CONDITION " says why"

enum {
    KUBELET_LAG_MS = 15 * 1000 /* it reports the node every 10 s */
};

/* Another program that offers the same cards. */
struct rival {
    const char *title;    /* NULL if there is none */
    bool may_be_namesake; /* it may have registered one of our resources */
    bool is_twin;         /* another berth agent, which speaks for the node meanwhile */
};

/* One vendor's cards, from the driver to the kubelet. */
struct supply {
    struct agent *agent;
    const struct gpu_backend *backend;
    struct hardware *hardware;
    struct stock stock;
    VEC(struct plugin *) plugins;
    bool was_displaced; /* by a rival that may have taken its resources */
    bool is_let_go;     /* the driver has been, and no discovery has come since */
    int64_t discovered_ms, rival_left_ms;
    enum delivery last_delivery; /* other than DELIVERY_NONE, if there has been one */

    /* Worked out anew by each pass, in its arena. */
    const char *release; /* why the driver is to be let go of, or NULL */
    struct rival rival;
    enum delivery delivery;
    struct check runtime_check;
    struct checks checks;
};

struct agent {
    const struct agent_options *options;
    struct loop *loop;
    struct timer *waker, *ticker, *second_look, *alarm;
    struct lookout *lookout;
    int64_t started_ms, alarm_ms;
    int64_t closing_ms, closed_ms,
        stop_by_ms; /* the steps of stopping, each 0 until it is reached */
    const char *plugin_directory, *registry_directory; /* as this process finds them */

    struct supply supplies[VENDOR_COUNT];
    struct health health;
    char *saved_health;
    struct error health_failure; /* of its file */
    struct runtime runtime;
    struct lister lister;
    struct kubelet kubelet;
    struct handover handover;
    VEC(struct card_health *) to_tell_holders;

    struct publisher *publisher;     /* NULL when it only inspects */
    struct zone_report *zone_report; /* NULL without the role topology */
    struct announcer announcer;
    char *cleared; /* the value of CLEAR_ANNOTATION that has been carried out, or NULL */
    struct text_list unknown_cards; /* that annotations name */
    int64_t pending_since_ms;

    struct arena arena, pass;
};

#define FOR_EACH_SUPPLY(supply, agent)                                                             \
    for (__typeof__(&*(agent)->supplies) supply = (agent)->supplies;                               \
         supply < (agent)->supplies + VENDOR_COUNT; supply++)

static inline bool agent_has_role(const struct agent *agent, enum agent_role role)
{
    return agent->options->roles & role;
}

static inline struct sysroot agent_root(struct agent *agent)
{
    return (struct sysroot){agent->options->host_root, &agent->pass};
}

/* agent.c */
void agent_wake(void *agent);
void supply_wake(void *supply); /* its agent */

/* Whether that time has come. If not, a pass follows when it does. */
bool agent_has_passed(struct agent *agent, int64_t time_ms);

/* Whether a quick start has had time enough to hear from the API server and from every card. */
bool agent_has_waited(struct agent *agent);

/* orders.c: what labels and annotations on the node ask for. */
void orders_follow(struct agent *agent);

/* wellbeing.c: health, from the hardware to the file and to events. */
struct hardware_hooks wellbeing_hooks(struct supply *supply);
void wellbeing_load(struct agent *agent);
void wellbeing_publish(struct agent *agent);
void wellbeing_tell_holders(struct agent *agent);

/* holders.c */
struct holders {
    struct holder {
        const char *ns, *pod, *container;
    } * items;
    size_t count, capacity;
};

/* Adds the containers that hold a device. */
void holders_find(const struct supply *supply, const char *resource, const char *id,
                  const char *uuid, struct holders *holders);

/* rivals.c */
struct rival rivals_find(struct supply *supply);

/* offers.c: the device plugins. */
void offers_prepare(struct supply *supply);
void offers_update(struct supply *supply);

/* Whether the kubelet and every card have been heard from, or have had their time. */
bool offers_are_informed(struct supply *supply);

/* Why the card is not to be given out, or NULL. */
const char *offers_find_withdrawal(struct supply *supply, const struct stock_card *card);

/* Whether the driver is open and works. */
bool offers_have_driver(const struct supply *supply);

struct plugin *offers_find_plugin(const struct supply *supply, const char *resource);

/* validation.c */
void validation_update(struct supply *supply);
struct node_condition validation_conclude(struct agent *agent);

/* closing.c */
void closing_wish(struct agent *agent, struct node_wish *wish);

/* Whether the binds that were under way have had their time, so that the agent may stop. */
bool closing_is_done(struct agent *agent);

/* labeller.c */
void labeller_wish(struct agent *agent, struct node_wish *wish);

/* pages.c */
extern const struct http_route AGENT_PAGES[];
