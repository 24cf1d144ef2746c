#include "agent/state.h"
#include "base/log.h"
#include "net/clock.h"

static const struct event_class WITHDRAWN = {"Warning", "GPUWithdrawn", "Withdraw"};
static const struct event_class RETURNED = {"Normal", "GPUReturned", "Offer"};
static const struct event_class FAULT = {"Warning", "GPUFault", "Withdraw"};

static void on_discovery(void *context, struct hardware *hardware)
{
    struct supply *supply = context;
    supply->is_let_go = supply->release != NULL;
    supply->agent->handover.specs_are_stale = true;
    supply->discovered_ms = clock_steady_ms();
    if (gpu_set_works(hardware_set(hardware)))
        stock_update(&supply->stock, hardware_set(hardware), &supply->agent->health);
    FOR_EACH (card, supply->stock.cards) {
        if (card->is_absent) {
            health_note_absence(card->health, clock_steady_ms());
            hardware_doubt(hardware);
        }
    }
    if (supply->stock.cards.count > 0)
        timer_start(supply->agent->second_look, 0);
    agent_wake(supply->agent);
}

static void on_reading(void *context, struct hardware *hardware, size_t card,
                       const struct gpu_reading *reading)
{
    (void)hardware;
    struct supply *supply = context;
    if (health_note_reading(&supply->agent->health, supply->stock.cards.items[card].health, reading,
                            clock_steady_ms()))
        agent_wake(supply->agent);
    usage_note_reading(supply, card);
}

static void on_event(void *context, struct hardware *hardware, const struct gpu_event *event)
{
    (void)hardware;
    struct supply *supply = context;
    struct card_health *card = supply->stock.cards.items[event->card].health;
    bool is_ignored = event->is_applications ||
                      texts_contain(supply->agent->options->ignored_xids, LOG_INT(event->code));
    card->last_code = event->code;
    log_write(is_ignored ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "a card reports an error", "card",
              card->uuid, "error", event->text, NULL);
    if (!is_ignored &&
        health_note_fault(card, event->text, event->is_uncorrectable, clock_steady_ms()))
        agent_wake(supply->agent);
}

struct hardware_hooks wellbeing_hooks(struct supply *supply)
{
    return (struct hardware_hooks){on_discovery, on_reading, on_event, supply_wake, supply};
}

static const char *file_path(struct agent *agent)
{
    return sysroot_resolve(agent_root(agent), arena_printf(&agent->pass, "%s/health.json",
                                                           agent->options->state_directory));
}

/* A file that cannot be read is left for a person to mend, and none is written over it. */
void wellbeing_load(struct agent *agent)
{
    const char *path = file_path(agent), *text = sysroot_read(agent_root(agent), "%s", path);
    struct error *failure = &agent->health_failure;
    int result = text ? health_load(&agent->health, text, failure)
                 : sysroot_has(agent_root(agent), "%s", path)
                     ? error_set(failure, "it cannot be opened")
                     : 0;
    if (result < 0)
        error_format_prefix(failure, "earlier quarantines are unknown: %s", path);
    else
        agent->saved_health = xstrdup(health_save(&agent->health, &agent->pass));
}

static void save(struct agent *agent)
{
    if (!agent->saved_health) {
        *agent->health_failure.message = '\0';
        wellbeing_load(agent);
        if (agent->saved_health)
            *agent->saved_health = '\0'; /* there may be more to save by now */
    }
    const char *text = health_save(&agent->health, &agent->pass);
    if (!agent->saved_health || text_equal(text, agent->saved_health) ||
        sysroot_write(agent_root(agent), file_path(agent), text, true, &agent->health_failure) < 0)
        return;
    *agent->health_failure.message = '\0';
    free(agent->saved_health);
    agent->saved_health = xstrdup(text);
}

static void announce(struct supply *supply, struct stock_card *card)
{
    struct agent *agent = supply->agent;
    const char *why = health_withdrawal(card->health, &agent->pass),
               *title = stock_title(card, &agent->pass);
    if (why ? text_mentions(card->announced, why) : !card->announced)
        return;
    free(card->announced);
    card->announced = why ? xstrdup(why) : NULL;
    if (why)
        log_warn("withdrew a card", "card", card->card.uuid, "reason", why);
    else
        log_info("a card is back", "card", card->card.uuid);

    /* One that was so already when the agent started has been told of. */
    const char *said =
        tree_text_at(node_agent_condition(publisher_node(agent->publisher)), "message");
    const char *note = why ? arena_printf(&agent->pass, "%s is withdrawn: %s", title, why)
                           : arena_printf(&agent->pass, "%s is offered again", title);
    if (why && text_mentions(said, note))
        return;
    announce_on_node(&agent->announcer, why ? WITHDRAWN : RETURNED, note);
    if (card->health->fault) {
        VEC_PUSH(agent->to_tell_holders, card->health);
        lister_refresh(&agent->lister);
    }
}

void wellbeing_publish(struct agent *agent)
{
    save(agent);
    FOR_EACH_SUPPLY (supply, agent)
        FOR_EACH (card, supply->stock.cards)
            announce(supply, card);
}

static void tell_holders_of(struct agent *agent, const struct supply *supply,
                            const struct stock_card *card)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_VEC struct holders holders = {0};
    AUTO_VEC struct text_list told = {0};
    FOR_EACH (device, card->devices)
        holders_find(supply, device->resource, device->id, device->uuid, &holders);
    FOR_EACH (holder, holders) {
        size_t before = told.count;
        text_list_add_once(&told, arena_printf(&arena, "%s/%s", holder->ns, holder->pod));
        if (told.count > before)
            announce_on_pod(&agent->announcer, holder->ns, holder->pod, NULL, FAULT,
                            arena_printf(&arena, "container %s holds %s, which is withdrawn: %s",
                                         holder->container, stock_title(card, &arena),
                                         card->announced));
    }
}

void wellbeing_tell_holders(struct agent *agent)
{
    while (agent->to_tell_holders.count > 0) {
        const struct card_health *health = VEC_POP(agent->to_tell_holders);
        FOR_EACH_SUPPLY (supply, agent)
            FOR_EACH (card, supply->stock.cards)
                if (card->health == health && card->announced)
                    tell_holders_of(agent, supply, card);
    }
}
