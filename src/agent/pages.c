/* /metrics, /healthz and /readyz. A scrape reads the last probes, and never waits for a driver. */
#include "agent/state.h"
#include "net/metrics.h"

struct exposition {
    struct buffer *out;
    const struct supply *supply;
    const struct gpu_set *set;
    struct arena *arena;
};

static struct metric begin(const struct exposition *page, const char *name, bool is_counter,
                           const char *help)
{
    const char *prefix = page->supply->backend->vendor == VENDOR_AMD
                             ? page->supply->agent->options->amd_metric_prefix
                             : "";
    return metric_begin(page->out, arena_printf(page->arena, "%s%s", prefix, name),
                        is_counter ? METRIC_COUNTER : METRIC_GAUGE, help);
}

static void push_pair(struct text_list *labels, const char *name, const char *value)
{
    VEC_PUSH(*labels, name);
    VEC_PUSH(*labels, value);
}

static void put_sample(const struct exposition *page, struct metric metric,
                       const struct gpu_device *device, double value, struct gpu_label extra)
{
    const struct agent *agent = page->supply->agent;
    AUTO_VEC struct holders holders = {0};
    holders_find(page->supply, device->resource, device->id, device->uuid, &holders);

    /* The figures of a card that is shared are no one container's. */
    const struct holder *holder = holders.count == 1 ? holders.items : NULL;
    AUTO_VEC struct text_list labels = {0};
    for (const char *const *text = device->metric_labels; *text; text++)
        VEC_PUSH(labels, *text);
    for (const char *const *name = page->supply->backend->host_labels; *name; name++)
        push_pair(&labels, *name, agent->options->node_name);
    if (extra.key)
        push_pair(&labels, extra.key, extra.value);
    push_pair(&labels, "container", holder ? holder->container : "");
    push_pair(&labels, "namespace", holder ? holder->ns : "");
    push_pair(&labels, "pod", holder ? holder->pod : "");
    metric_sample_with(metric, value, labels.items, labels.count);
}

static void put_probed(const struct exposition *page, const struct gpu_metric *wanted)
{
    struct metric metric = {0};
    for (size_t card = 0; card < page->set->cards.count; card++) {
        FOR_EACH (sample, hardware_reading(page->supply->hardware, card)->samples) {
            if (sample->metric != wanted)
                continue;
            metric =
                metric.out ? metric : begin(page, wanted->name, wanted->is_counter, wanted->help);
            put_sample(page, metric, &page->set->devices.items[sample->device], sample->value,
                       sample->label);
        }
    }
}

static void put_vendors(const struct exposition *page)
{
    const struct gpu_backend *backend = page->supply->backend;
    const struct stock_card *cards = page->supply->stock.cards.items;
    for (const struct gpu_metric *metric = backend->metrics; metric->name; metric++)
        put_probed(page, metric);

    if (backend->last_event_metric) {
        struct metric metric =
            begin(page, backend->last_event_metric, false, "The last error's code, or 0.");
        FOR_EACH (device, page->set->devices)
            put_sample(page, metric, device, cards[device->card].health->last_code,
                       (struct gpu_label){0});
    }
    if (backend->health_metric) {
        struct metric metric =
            begin(page, backend->health_metric, false, "1 unless the card is withdrawn.");
        FOR_EACH (device, page->set->devices)
            put_sample(page, metric, device,
                       !health_withdrawal(cards[device->card].health, page->arena),
                       (struct gpu_label){0});
    }
    if (backend->count_metric)
        metric_sample(begin(page, backend->count_metric, false, "How many GPUs there are."),
                      (double)page->set->devices.count, backend->host_labels[0],
                      page->supply->agent->options->node_name, NULL);
}

static void put_own(const struct agent *agent, struct buffer *out)
{
    const char *node = agent->options->node_name;
    struct metric states =
        metric_begin(out, "berth_gpu_state", METRIC_GAUGE, "1 for the state that a card is in.");
    FOR_EACH_SUPPLY (supply, agent) {
        FOR_EACH (card, supply->stock.cards) {
            const struct card_health *health = card->health;
            const char *state = health->quarantine           ? "quarantined"
                                : health->fault              ? "faulty"
                                : health->is_cordoned        ? "cordoned"
                                : offers_have_driver(supply) ? "healthy"
                                                             : "driverless";
            for (const char *const *each =
                     WORDS("healthy", "faulty", "quarantined", "cordoned", "driverless");
                 *each; each++)
                metric_sample(states, text_equal(*each, state), "node", node, "vendor",
                              VENDORS[supply->backend->vendor].name, "uuid", card->card.uuid,
                              "state", *each, NULL);
        }
    }

    struct metric failing = metric_begin(out, "berth_gpu_stage_failing", METRIC_GAUGE,
                                         "1 for the stage that keeps GPUs from being offered.");
    FOR_EACH_SUPPLY (supply, agent) {
        const struct check *worst = checks_worst(&supply->checks);
        for (enum stage stage = 0; worst && stage < STAGE_COUNT; stage++)
            metric_sample(failing, worst->stage == stage && worst->status >= CHECK_PENDING, "node",
                          node, "vendor", VENDORS[supply->backend->vendor].name, "stage",
                          STAGES[stage].name, NULL);
    }
}

static int serve_metrics(void *context, struct buffer *body)
{
    const struct agent *agent = context;
    SCOPED(arena_free) struct arena arena = {0};
    put_own(agent, body);
    if (agent->zone_report)
        metric_sample(metric_begin(body, "berth_topology_failing", METRIC_GAUGE,
                                   "1 while the NodeResourceTopology cannot be kept current."),
                      zone_report_failure(agent->zone_report) != NULL, NULL);
    FOR_EACH_SUPPLY (supply, agent)
        if (agent_has_role(agent, AGENT_EXPORTER) && offers_have_driver(supply))
            put_vendors(&(struct exposition){body, supply, hardware_set(supply->hardware), &arena});
    if (agent_has_role(agent, AGENT_EXPORTER) && agent->handover.state == HANDOVER_ON)
        usage_put_metrics(agent, body);
    return HTTP_OK;
}

static int serve_readiness(void *context, struct buffer *body)
{
    const struct agent *agent = context;
    if (agent->closing_ms)
        buffer_puts(body, "stopping\n");
    if (publisher_failure(agent->publisher))
        buffer_printf(body, "%s\n", publisher_failure(agent->publisher));
    if (*agent->handover.tenants.failure.message)
        buffer_printf(body, "%s\n", agent->handover.tenants.failure.message);
    FOR_EACH_SUPPLY (supply, agent)
        if (!checks_allow(&supply->checks))
            buffer_printf(body, "%s: %s\n", supply->backend->title,
                          checks_worst(&supply->checks)->message);
    if (body->length > 0)
        return HTTP_UNAVAILABLE;
    buffer_puts(body, "ok\n");
    return HTTP_OK;
}

const struct http_route AGENT_PAGES[] = {
    {"/metrics", METRICS_CONTENT_TYPE, serve_metrics},
    {"/healthz", "text/plain", http_serve_health},
    {"/readyz", "text/plain", serve_readiness},
    {0},
};
