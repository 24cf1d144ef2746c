#include "engine/packing/mix.h"

#include "base/xxh64.h"
#include "engine/card_fit.h"

/* A constraint is tried on every node for the sake of other pods, so an elaborate one is not
 * learnt. */
enum {
    MOST_TESTS = 32,
    MOST_VALUES = 1024
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return xxh64(text, strlen(text) + 1, hash);
}

static uint64_t hash_texts(uint64_t hash, const char *role, struct texts texts)
{
    FOR_EACH (text, texts)
        hash = hash_text(hash_text(hash, role), *text);
    return hash;
}

static uint64_t hash_requirements(uint64_t hash, struct requirements requirements)
{
    FOR_EACH (requirement, requirements) {
        hash = hash_text(hash + requirement->test, symbol_text(requirement->key));
        FOR_EACH (value, requirement->values)
            hash = hash_text(hash, symbol_text(*value));
    }
    return hash;
}

static bool is_elaborate(const struct affinity *affinity, const struct card_rules *rules)
{
    size_t tests = rules->models.count + rules->banned_models.count + affinity->node_labels.count;
    size_t values = 0;
    FOR_EACH (term, affinity->nodes.terms) {
        tests += GREATER(term->labels.count + term->fields.count, 1);
        FOR_EACH (requirement, term->labels)
            values += requirement->values.count;
    }
    return tests > MOST_TESTS || values > MOST_VALUES;
}

static uint64_t identify_constraint(const struct shape *shape, enum vendor vendor)
{
    const struct card_rules *rules = &shape->gpus.rules[vendor];
    if (is_elaborate(&shape->affinity, rules))
        return 0;
    uint64_t hash = hash_texts(0, "model", rules->models);
    hash = hash_texts(hash, "no model", rules->banned_models);
    FOR_EACH (label, shape->affinity.node_labels)
        hash = hash_text(hash_text(hash, symbol_text(label->key)), symbol_text(label->value));
    FOR_EACH (term, shape->affinity.nodes.terms)
        hash = hash_requirements(hash_requirements(hash + 1, term->labels), term->fields);
    return hash;
}

static bool has_suitable_model(const struct node *node, enum vendor vendor,
                               const struct card_rules *rules)
{
    struct card_rules by_model = {.models = rules->models, .banned_models = rules->banned_models};
    if (by_model.models.count + by_model.banned_models.count == 0)
        return true;
    FOR_EACH (card, node->inventory.cards)
        if (card->vendor == vendor && !card_check_suits(card, &by_model))
            return true;
    return false;
}

bool constraint_admits(const struct pod *pod, const struct node *node)
{
    const struct gpu_request *request = &pod->shape->gpus;
    enum vendor vendor = request->asks.items[0].vendor;
    return affinity_accepts(&pod->shape->affinity, node->name, node->meta.labels) &&
           has_suitable_model(node, vendor, &request->rules[vendor]);
}

static void note_constraint(struct mix *mix, uint64_t identity, const struct pod *pod)
{
    struct constraint *stalest = mix->constraints;
    for (struct constraint *each = stalest; each < mix->constraints + MIX_CONSTRAINTS; each++) {
        if (each->identity == identity) {
            each->last_seen = mix->seen;
            return;
        }
        if (each->last_seen < stalest->last_seen)
            stalest = each;
    }
    object_retain(&pod->meta);
    if (stalest->pod)
        object_release(&stalest->pod->meta);
    *stalest = (struct constraint){identity, pod, mix->seen};
}

bool portion_is_whole(struct portion portion)
{
    return portion.memory_percent == 100 && portion.cores == WHOLE_CARD_CORES;
}

/* A pod's containers must share a node, so their whole cards add up. Of several shares, each
 * stands for the pod in turn, with its part of the CPU and memory. Init containers count only if
 * nothing else asks for a card. */
static struct sample sample_of(const struct shape *shape, size_t turn)
{
    const struct gpu_request *request = &shape->gpus;
    const struct gpu_ask *lasting[MAX_GPU_CONTAINERS] = {request->asks.items};
    size_t count = 0;
    FOR_EACH (ask, request->asks)
        if (!ask->is_init && ask->vendor == request->asks.items[0].vendor)
            lasting[count++] = ask;
    count = GREATER(count, 1);

    const struct gpu_ask *chosen = lasting[turn % count];
    int64_t cards = 0, all_cards = 0;
    for (size_t i = 0; i < count; i++) {
        all_cards += lasting[i]->count;
        if (lasting[i] == chosen || (gpu_ask_is_whole(chosen) && gpu_ask_is_whole(lasting[i])))
            cards += lasting[i]->count;
    }
    float part = (float)cards / (float)GREATER(all_cards, 1);
    return (struct sample){
        .constraint = identify_constraint(shape, chosen->vendor),
        .cpu_milli = (float)shape->resources.fixed[RESOURCE_CPU] * part,
        .memory_bytes = (float)shape->resources.fixed[RESOURCE_MEMORY] * part,
        .portion = {chosen->memory_mib, (uint8_t)LESSER(chosen->memory_percent, UINT8_MAX),
                    (uint8_t)LESSER(chosen->cores, UINT8_MAX)},
        .cards = (uint16_t)LESSER(cards, UINT16_MAX),
        .vendor = (uint8_t)chosen->vendor,
    };
}

size_t mix_slot_of(const struct pod *pod)
{
    return hash_text(0, pod->meta.key) % MIX_SLOTS;
}

void mix_add(struct mix *mix, const struct pod *pod)
{
    assert(pod->shape->gpus.asks.count > 0);

    if (!mix->samples.items) {
        mix->samples.items = xcalloc(MIX_SLOTS, sizeof(*mix->samples.items));
        mix->samples.count = MIX_SLOTS;
    }
    size_t slot = mix_slot_of(pod);
    struct sample sample = mix->samples.items[slot] = sample_of(pod->shape, slot);
    mix->seen++;
    if (sample.constraint)
        note_constraint(mix, sample.constraint, pod);
}

void mix_free(struct mix *mix)
{
    for (size_t i = 0; i < MIX_CONSTRAINTS; i++)
        if (mix->constraints[i].pod)
            object_release(&mix->constraints[i].pod->meta);
    free(mix->samples.items);
}
