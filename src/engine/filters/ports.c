/* No two pods of a node have the same host port. */
#include "engine/filter.h"

/* 0 if they collide. A port of all addresses is the first of its number, so it meets any other. */
static int compare_ports(const struct host_port *a, const struct host_port *b)
{
    int order = a->port != b->port ? COMPARE(a->port, b->port) : COMPARE(a->protocol, b->protocol);
    return order || !a->address || !b->address ? order : symbol_compare(a->address, b->address);
}

static void check_against(const struct shape *shape, const struct pod *other,
                          struct judgement *judgement)
{
    for (size_t i = 0, j = 0; i < shape->ports.count && j < other->shape->ports.count;) {
        const struct host_port *wanted = &shape->ports.items[i];
        int order = compare_ports(wanted, &other->shape->ports.items[j]);
        if (order == 0)
            refuse(judgement,
                   (struct refusal){REASON_PORTS, .asked = wanted->port, .blocker = &other->meta});
        i += order <= 0;
        j += order > 0;
    }
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)prepared;
    if (query->shape->ports.count > 0)
        FOR_EACH (resident, host->residents)
            check_against(query->shape, resident->pod, judgement);
}

const struct filter FILTER_PORTS = {.check = check, .by_shape = true};
