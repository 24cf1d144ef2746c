#include "scheduler/rest/exchange.h"

#include "model/dra/charge.h"
#include "scheduler/rest/fields.h"

struct tenants {
    VEC(struct placed_pod) pods;
    struct holdings holdings;
};

/* A node's residents: those in a queue, other schedulers', and those that are only promised. */
struct occupancy {
    struct tenants own, foreign;
    struct text_list reservations;
};

static void occupancy_free(struct occupancy *occupancy)
{
    VEC_FREE(occupancy->own.pods);
    VEC_FREE(occupancy->foreign.pods);
    holdings_free(&occupancy->own.holdings);
    holdings_free(&occupancy->foreign.holdings);
    VEC_FREE(occupancy->reservations);
}

static struct occupancy occupancy_of(struct cluster *cluster, const struct host *host)
{
    struct occupancy occupancy = {0};
    FOR_EACH (resident, host->residents) {
        if (resident->hold && hold_is_promise(resident->hold)) {
            VEC_PUSH(occupancy.reservations,
                     text_or(resident->pod->meta.uid, resident->pod->meta.key));
            continue;
        }
        struct tenants *tenants =
            queue_of_resident(cluster, *resident) ? &occupancy.own : &occupancy.foreign;
        struct footprint footprint = footprint_of_resident(cluster, host, *resident);
        holdings_add(&tenants->holdings, &footprint, 1);
        VEC_PUSH(tenants->pods, (struct placed_pod){*resident, host});
    }
    SORT(occupancy.own.pods, placed_pod_compare);
    SORT(occupancy.foreign.pods, placed_pod_compare);
    SORT(occupancy.reservations, text_compare_indirect);
    return occupancy;
}

static void list_capacity(const struct host *host, struct tally *capacity)
{
    SCOPED(holdings_free) struct holdings holdings = {0};
    struct footprint offered = footprint_of_node(host);
    holdings_add(&holdings, &offered, 1);
    holdings_list(&holdings, capacity);
}

static void write_resources(struct json_writer *json, const struct host *host,
                            const struct occupancy *occupancy)
{
    SCOPED(tally_free) struct tally capacity = {0};
    SCOPED(tally_free) struct tally taken = {0};
    list_capacity(host, &capacity);
    holdings_list(&occupancy->own.holdings, &taken);
    field_amounts(json, "capacity", &capacity, ROUND_UP);
    field_amounts(json, "allocated", &taken, ROUND_UP);
    field_percentages(json, "utilized", &taken, &capacity);
    field_holdings(json, "occupied", &occupancy->foreign.holdings);

    holdings_list(&occupancy->foreign.holdings, &taken);
    FOR_EACH (entry, capacity)
        entry->milli -= LESSER(entry->milli, *tally_entry(&taken, entry->name));
    field_amounts(json, "available", &capacity, ROUND_DOWN);
}

static void write_allocations(struct json_writer *json, const struct tenants *tenants,
                              bool is_foreign)
{
    if (tenants->pods.count == 0)
        return;
    json_begin_array(json, is_foreign ? "foreignAllocations" : "allocations");
    FOR_EACH (placed, tenants->pods)
        field_allocation(json, *placed, is_foreign);
    json_end_array(json);
}

static void write_node(struct exchange *exchange, const struct host *host)
{
    struct json_writer *json = &exchange->json;
    SCOPED(occupancy_free)
    struct occupancy occupancy = occupancy_of(exchange->survey.cluster, host);
    json_begin_object(json, NULL);
    json_string(json, "nodeID", host->name->text);
    json_string(json, "hostName", host->name->text);
    json_begin_object(json, "attributes");
    FOR_EACH (label, host->node->meta.labels)
        json_string(json, label->key->text, label->value ? label->value->text : "");
    json_end_object(json);

    write_resources(json, host, &occupancy);
    write_allocations(json, &occupancy.own, false);
    write_allocations(json, &occupancy.foreign, true);
    json_bool(json, "schedulable", !host->node->cordoned);
    json_bool(json, "isReserved", occupancy.reservations.count > 0);
    if (occupancy.reservations.count > 0)
        json_strings(json, "reservations", &occupancy.reservations);
    json_end_object(json);
}

void rest_nodes(struct exchange *exchange)
{
    json_begin_array(&exchange->json, NULL);
    FOR_EACH (host, exchange->survey.cluster->nodes)
        write_node(exchange, *host);
    json_end_array(&exchange->json);
}

void rest_node(struct exchange *exchange)
{
    const struct host *host = cluster_node(exchange->survey.cluster, exchange->name);
    if (host)
        write_node(exchange, host);
    else
        exchange_fail(exchange, HTTP_NOT_FOUND, "Node not found");
}
