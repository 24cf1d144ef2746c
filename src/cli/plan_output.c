#include "cli/plan_output.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/terminal.h"
#include "explain/message.h"

size_t plan_count_placed(const struct plan *plan)
{
    size_t placed = 0;
    FOR_EACH (entry, plan->entries)
        placed += entry->hold != NULL;
    return placed;
}

static void put_message(struct buffer *out, const struct cluster *cluster,
                        const struct plan_entry *entry)
{
    buffer_truncate(out, 0);
    if (!entry->hold)
        message_put_decision(out, cluster, entry->pod, entry->refusal);
}

static void write_rollouts(struct json_writer *json, struct rollout_reports rollouts)
{
    json_begin_array(json, "rollouts");
    FOR_EACH (rollout, rollouts) {
        json_begin_object(json, NULL);
        json_string(json, "namespace", rollout->ns);
        json_string(json, "name", rollout->name);
        json_string(json, "outcome", rollout->outcome);
        json_string(json, "message", rollout->message);
        json_string(json, "fix", rollout->fix);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_devices(struct json_writer *json, const struct hold *hold)
{
    struct device_choices choices = hold ? hold->devices : (struct device_choices){0};
    json_begin_array(json, "devices");
    FOR_EACH (choice, choices) {
        FOR_EACH (grant, choice->grants) {
            json_begin_object(json, NULL);
            json_string(json, "claim", choice->claim->meta.name);
            json_string(json, "request", grant->ask ? grant->ask->name : NULL);
            json_string(json, "device", grant->id);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

void plan_print_json(const struct plan *plan, const struct cluster *cluster,
                     struct rollout_reports rollouts, const struct defragmentation *moves)
{
    SCOPED(buffer_free) struct buffer out = {0}, message = {0};
    struct json_writer json = {.out = &out, .indented = true};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "pods");
    FOR_EACH (entry, plan->entries) {
        put_message(&message, cluster, entry);
        json_begin_object(&json, NULL);
        json_string(&json, "namespace", entry->pod->meta.ns->text);
        json_string(&json, "name", entry->pod->meta.name);
        json_string(&json, "node", entry->hold ? entry->hold->node_name->text : NULL);
        allocation_write(&json, "gpus",
                         entry->hold ? entry->hold->allocation : (struct allocation){0});
        write_devices(&json, entry->hold);
        json_string(&json, "message", buffer_text(&message));
        json_begin_array(&json, "evicts");
        FOR_EACH (victim, entry->evicts)
            json_string(&json, NULL, (*victim)->meta.key);
        json_end_array(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    write_rollouts(&json, rollouts);
    if (moves)
        plan_moves_write(&json, moves);
    json_end_object(&json);
    puts(out.bytes);
}

/* "0,1 (NVIDIA A10)", and what the container gets of each. */
static void describe_ask(struct buffer *cards, struct buffer *share, const struct node *node,
                         const struct hold *hold, const struct gpu_ask *ask)
{
    const struct card *last = NULL;
    FOR_EACH (grant, hold->allocation) {
        const struct card *card = inventory_find(&node->inventory, grant->uuid);
        if (grant->container != ask->container || card->vendor != ask->vendor)
            continue;
        if (last && last->model != card->model)
            buffer_printf(cards, " (%s)", symbol_text(last->model));
        buffer_printf(cards, "%s%d", last ? "," : "", card->index);
        last = card;
    }
    if (!last)
        buffer_printf(cards, "any %d (%s)", ask->count, VENDORS[ask->vendor].count);
    else if (last->model)
        buffer_printf(cards, " (%s)", last->model->text);

    if (!last || gpu_ask_is_whole(ask))
        buffer_puts(share, "whole");
    else
        buffer_printf(share, "%d MiB, %d%% of cores", gpu_ask_memory_mib(ask, last), ask->cores);
}

static void add_device_row(struct table *table, const struct hold *hold,
                           const struct device_grant *grant)
{
    SCOPED(buffer_free) struct buffer share = {0};
    FOR_EACH (amount, grant->consumed) {
        buffer_printf(&share, "%s%s ", share.length ? ", " : "", amount->name);
        message_put_amount(&share, text_mentions(amount->name, "memory") ? "memory" : "",
                           quantity_units(amount->milli));
    }
    table_cell(table, "%s", hold->meta.key);
    table_cell(table, "%s", hold->node_name->text);
    table_cell(table, "%s", grant->id);
    table_cell(table, "%s", grant->is_admin ? "admin access" : text_or(share.bytes, "whole"));
}

/* A row for each device of a claim, and for each container that has cards. */
static void add_rows(struct table *table, const struct cluster *cluster, const struct hold *hold)
{
    const struct gpu_request *request = &hold->pod->shape->gpus;
    const struct node *node = cluster_node(cluster, hold->node_name->text)->node;
    size_t rows = 1;
    FOR_EACH (choice, hold->devices) {
        FOR_EACH (grant, choice->grants) {
            add_device_row(table, hold, grant);
            rows = 0;
        }
    }
    for (size_t i = 0; i < GREATER(request->asks.count, rows); i++) {
        SCOPED(buffer_free) struct buffer cards = {0}, share = {0};
        if (request->asks.count > 0)
            describe_ask(&cards, &share, node, hold, &request->asks.items[i]);
        if (request->asks.count > 1)
            table_cell(table, "%s (%s)", hold->meta.key, request->asks.items[i].container->text);
        else
            table_cell(table, "%s", hold->meta.key);
        table_cell(table, "%s", hold->node_name->text);
        table_cell(table, "%s", cards.length ? cards.bytes : "-");
        table_cell(table, "%s", share.length ? share.bytes : "-");
    }
}

static void print_placed(const struct plan *plan, const struct cluster *cluster)
{
    SCOPED(table_free) struct table table = table_begin(WORDS("POD", "NODE", "CARDS", "SHARE"));
    FOR_EACH (entry, plan->entries)
        if (entry->hold)
            add_rows(&table, cluster, entry->hold);
    table_print(&table);
    putchar('\n');
}

static void print_evictions(const struct plan *plan)
{
    bool any = false;
    FOR_EACH (entry, plan->entries) {
        FOR_EACH (victim, entry->evicts) {
            if (!any)
                puts("Would be evicted:");
            any = true;
            terminal_line("  %s on %s, for %s", (*victim)->meta.key, (*victim)->node_name->text,
                          entry->pod->meta.key);
        }
    }
    if (any)
        putchar('\n');
}

/* Pods in a row that have the same reason share it. */
static void print_unplaced(const struct plan *plan, const struct cluster *cluster)
{
    SCOPED(buffer_free) struct buffer message = {0};
    AUTO_FREE char *shared = NULL;
    puts("Not placed:");
    FOR_EACH (entry, plan->entries) {
        if (entry->hold)
            continue;
        put_message(&message, cluster, entry);
        if (shared && !text_equal(shared, message.bytes))
            terminal_line("    %s", shared);
        terminal_line("  %s", entry->pod->meta.key);
        free(shared);
        shared = buffer_take(&message);
    }
    terminal_line("    %s", shared);
    putchar('\n');
}

static void print_gpu_use(enum vendor vendor, struct gpu_totals before, struct gpu_totals after)
{
    if (after.cards == 0)
        return;
    printf("%s GPUs: %g of %" PRId64 " allocated (%.1f%%, from %.1f%%); %" PRId64 " wholly idle.\n",
           VENDORS[vendor].brand, (double)after.taken_milli / 1000, after.cards,
           (double)after.taken_milli / 10 / (double)after.cards,
           (double)before.taken_milli / 10 / (double)after.cards, after.idle_cards);
}

void plan_print_text(const struct plan *plan, const struct cluster *cluster,
                     struct rollout_reports rollouts, const struct gpu_totals before[VENDOR_COUNT])
{
    size_t placed = plan_count_placed(plan), pods = plan->entries.count;
    if (placed > 0)
        print_placed(plan, cluster);
    print_evictions(plan);
    if (placed < pods)
        print_unplaced(plan, cluster);
    FOR_EACH (rollout, rollouts) {
        terminal_paragraph("", rollout->message);
        if (*rollout->fix)
            terminal_paragraph("  ", rollout->fix);
        putchar('\n');
    }

    if (pods == 0)
        puts("No pod is waiting for a node.");
    else
        printf("Placed %zu of %zu pod%s.\n", placed, pods, plural((int64_t)pods));
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        print_gpu_use(vendor, before[vendor], cluster_gpu_totals(cluster, vendor));
}
