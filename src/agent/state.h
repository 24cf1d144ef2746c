/* All that the agent knows. Whatever learns something new only notes it here and calls agent_wake.
 * The steps below then run in their order, each bringing one thing into line. */
#pragma once

#include "agent/announcer.h"
#include "agent/delivery.h"
#include "agent/hardware.h"
#include "agent/kubelet/lister.h"
#include "agent/publisher.h"
#include "agent/stock.h"
#include "net/http_server.h"
#include "net/lookout.h"

#define CORDON_ANNOTATION "berth.dev/cordoned-cards"
#define CLEAR_ANNOTATION "berth.dev/clear-quarantine"
#define RELEASE_ANNOTATION "berth.dev/release-driver"

/* Another program that offers the same cards. */
struct rival {
    const char *title;    /* NULL if there is none */
    bool may_be_namesake; /* it may have registered one of our resources */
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
    struct timer *waker, *ticker, *second_look;
    struct lookout *lookout;
    int64_t started_ms, stop_by_ms;
    const char *plugin_directory, *registry_directory; /* as this process finds them */

    struct supply supplies[VENDOR_COUNT];
    struct health health;
    char *saved_health;
    struct error health_failure; /* of its file */
    struct runtime runtime;
    struct lister lister;
    VEC(struct card_health *) to_tell_holders;

    struct publisher *publisher; /* NULL when it only inspects */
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

/* Whether a quick start has had time enough to hear from the API server and from every card. */
bool agent_has_waited(const struct agent *agent);

/* orders.c: what labels and annotations on the node ask for. */
void orders_follow(struct agent *agent);

/* wellbeing.c: health, from the hardware to the file and to events. */
struct hardware_hooks wellbeing_hooks(struct supply *supply);
void wellbeing_load(struct agent *agent);
void wellbeing_publish(struct agent *agent);
void wellbeing_tell_holders(struct agent *agent);

/* rivals.c */
struct rival rivals_find(struct supply *supply);

/* offers.c: the device plugins. */
void offers_update(struct supply *supply);

/* Whether the driver is open and works. */
bool offers_have_driver(const struct supply *supply);

struct plugin *offers_find_plugin(const struct supply *supply, const char *resource);

/* validation.c */
void validation_update(struct supply *supply);
struct node_condition validation_conclude(struct agent *agent);

/* labeller.c */
void labeller_wish(struct agent *agent, struct node_wish *wish);

/* pages.c */
extern const struct http_route AGENT_PAGES[];
