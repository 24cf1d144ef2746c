#include "agent/health.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "format/json.h"

enum {
    STRIKES_WITHIN_MS = 24 * 60 * 60 * 1000,
    FILE_FORMAT = 1
};

struct card_health *health_of(struct health *health, const char *uuid)
{
    FOR_EACH (card, health->cards)
        if (text_equal((*card)->uuid, uuid))
            return *card;
    struct card_health *card = NEW(struct card_health);
    card->uuid = xstrdup(uuid);
    VEC_PUSH(health->cards, card);
    return card;
}

void health_free(struct health *health)
{
    FOR_EACH (card, health->cards) {
        free((*card)->uuid);
        free((*card)->fault);
        free((*card)->quarantine);
        free(*card);
    }
    VEC_FREE(health->cards);
}

/* The first fault is kept: those that follow are mostly its echoes. */
bool health_note_fault(struct card_health *card, const char *fault, bool is_uncorrectable,
                       int64_t now_ms)
{
    bool is_new = !card->fault;
    card->fault_ms = now_ms;
    if (is_new) {
        card->fault = xstrdup(fault);
        memmove(card->strikes_ms + 1, card->strikes_ms, (STRIKES - 1) * sizeof(now_ms));
        card->strikes_ms[0] = now_ms;
    }

    bool is_repeated = is_new && now_ms - card->strikes_ms[STRIKES - 1] < STRIKES_WITHIN_MS;
    if (card->quarantine || !(is_uncorrectable || is_repeated))
        return is_new;
    card->quarantine = is_uncorrectable
                           ? xstrdup(fault)
                           : xasprintf("%d faults in a day, the last: %s", STRIKES, fault);
    return true;
}

bool health_note_reading(const struct health *health, struct card_health *card,
                         const struct gpu_reading *reading, int64_t now_ms)
{
    card->was_probed = true;
    bool was_reset = reading->uncorrectable >= 0 && reading->uncorrectable < card->forgiven;
    card->forgiven = was_reset ? 0 : card->forgiven;
    card->uncorrectable =
        reading->uncorrectable >= 0 ? reading->uncorrectable : card->uncorrectable;
    if (reading->uncorrectable > card->forgiven) {
        int64_t count = reading->uncorrectable - card->forgiven;
        AUTO_FREE char *fault =
            xasprintf("%" PRId64 " uncorrectable error%s", count, plural(count));
        return health_note_fault(card, fault, true, now_ms) || was_reset;
    }
    if (reading->defect || reading->fault)
        return health_note_fault(card, text_or(reading->defect, reading->fault), reading->defect,
                                 now_ms) ||
               was_reset;
    if (!card->fault || now_ms - card->fault_ms < health->recovery_ms)
        return was_reset;
    free(MOVE(card->fault));
    return true;
}

void health_note_absence(struct card_health *card, int64_t now_ms)
{
    card->fault_ms = now_ms;
    if (!card->fault)
        card->fault = xstrdup("the driver no longer reports it");
}

void health_clear(struct card_health *card)
{
    free(MOVE(card->quarantine));
    memset(card->strikes_ms, 0, sizeof(card->strikes_ms));
    card->forgiven = GREATER(card->forgiven, card->uncorrectable);
    card->fault_ms = 0; /* its next good probe brings it back */
}

const char *health_withdrawal(const struct card_health *card, struct arena *arena)
{
    if (card->quarantine)
        return arena_printf(arena, "quarantined after %s", card->quarantine);
    return card->fault ? card->fault : card->is_cordoned ? "cordoned by hand" : NULL;
}

const char *health_save(const struct health *health, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out, .indented = true};
    json_begin_object(&json, NULL);
    json_int(&json, "format", FILE_FORMAT);
    json_begin_array(&json, "cards");
    FOR_EACH (each, health->cards) {
        const struct card_health *card = *each;
        if (!card->quarantine && !card->forgiven && !card->strikes_ms[0] && !card->is_cordoned)
            continue;
        json_begin_object(&json, NULL);
        json_string(&json, "uuid", card->uuid);
        json_string(&json, "quarantine", card->quarantine);
        json_int(&json, "forgivenErrors", card->forgiven);
        json_bool(&json, "cordoned", card->is_cordoned);
        json_begin_array(&json, "faultsAt");
        for (size_t i = 0; i < STRIKES && card->strikes_ms[i]; i++)
            json_string(&json, NULL, timestamp_seconds(card->strikes_ms[i]).text);
        json_end_array(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return arena_strdup(arena, out.bytes);
}

int health_load(struct health *health, const char *text, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *file;
    if (json_parse(&arena, text, &file, err) < 0)
        return -1;
    if (!tree_get(file, "cards"))
        return error_set(err, "it has no \"cards\"");

    TREE_FOR_EACH (entry, tree_get(file, "cards")) {
        const char *uuid = tree_text_at(entry, "uuid"),
                   *quarantine = tree_text_at(entry, "quarantine");
        if (!uuid)
            return error_set(err, "line %u: a card has no \"uuid\"", entry->line);
        struct card_health *card = health_of(health, uuid);
        if (quarantine && !card->quarantine)
            card->quarantine = xstrdup(quarantine);
        card->forgiven = GREATER(tree_int_at(entry, "forgivenErrors", 0), 0);
        card->is_cordoned = tree_true_at(entry, "cordoned");
        size_t count = 0;
        TREE_FOR_EACH (time, tree_get(entry, "faultsAt"))
            if (count < STRIKES && time->text)
                count += timestamp_parse(time->text, &card->strikes_ms[count]);
    }
    return 0;
}
