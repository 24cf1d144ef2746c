#include "model/gpu/request.h"

/* Of an annotation that is compared with every card. */
enum {
    MOST_RULE_NAMES = 1024,
    MOST_MODELS = 128, /* each is searched for, not just compared */
    MOST_RULE_BYTES = 64 * 1024
};

struct ask_reader {
    struct decoder *decoder;
    const struct tree *resources;
    const struct tally *requests;
    enum vendor vendor;
    bool unreadable;
};

/* An amount, and where the user wrote it. `at` is NULL if they did not. */
struct stated {
    const struct tree *at;
    int64_t value;
};

static struct stated read_stated(const struct ask_reader *reader, const char *suffix)
{
    struct arena *scratch = &reader->decoder->catalog->scratch;
    const char *name = arena_printf(scratch, "%s%s", VENDORS[reader->vendor].prefix, suffix);
    const wide *milli = tally_find(reader->requests, name);
    const struct tree *at = tree_get(tree_get(reader->resources, "limits"), name);
    if (!at)
        at = tree_get(tree_get(reader->resources, "requests"), name);
    return milli && at && at->text ? (struct stated){at, quantity_units(*milli)}
                                   : (struct stated){0};
}

static int32_t read_memory_mib(struct ask_reader *reader)
{
    struct stated memory = read_stated(reader, "gpumem");
    if (!memory.at || (memory.value <= INT32_MAX && !strpbrk(memory.at->text, "MGT")))
        return (int32_t)memory.value;

    long long meant = GREATER(memory.value >> 20, 1);
    decode_flaw(reader->decoder, memory.at,
                "this counts MiB, so %.40s is far more than a card has; did you mean %lld?",
                memory.at->text, meant);
    reader->unreadable = true;
    return 0;
}

static int32_t read_memory_percent(struct ask_reader *reader)
{
    struct stated percent = read_stated(reader, "gpumem-percentage");
    if (percent.value <= 100)
        return (int32_t)percent.value;
    decode_flaw(reader->decoder, percent.at, "%.40s is not between 0 and 100", percent.at->text);
    reader->unreadable = true;
    return 0;
}

bool gpu_ask_decode(struct decoder *decoder, const struct tree *resources, struct tally *requests,
                    enum vendor vendor, struct gpu_ask *ret, bool *ret_unreadable)
{
    struct ask_reader reader = {decoder, resources, requests, vendor, false};
    struct stated count = read_stated(&reader, "gpu"), cores = read_stated(&reader, "gpucores");
    struct gpu_ask ask = {
        .vendor = vendor,
        .count = (int32_t)LESSER(count.value, INT32_MAX),
        .cores = (int32_t)LESSER(cores.value, WHOLE_CARD_CORES),
        .memory_mib = read_memory_mib(&reader),
    };
    ask.memory_percent = read_memory_percent(&reader);
    *ret_unreadable |= reader.unreadable;

    if (!count.at && (ask.memory_mib > 0 || ask.memory_percent > 0 || ask.cores > 0)) {
        ask.count = 1;
        ask.count_implied = true;
        *tally_entry(requests, VENDORS[vendor].count) = 1000;
    }
    if (ask.memory_mib > 0)
        ask.memory_percent = 0;
    else if (ask.memory_percent == 0)
        ask.memory_percent = 100;
    if (!cores.at && ask.memory_percent == 100)
        ask.cores = WHOLE_CARD_CORES;

    *ret = ask;
    return ask.count > 0;
}

static const struct tree *vendor_annotation(struct decoder *decoder, const struct tree *pod,
                                            enum vendor vendor, const char *suffix)
{
    const char *key =
        arena_printf(&decoder->catalog->scratch, "%s%s", VENDORS[vendor].prefix, suffix);
    return object_annotation(decoder, pod, key);
}

/* HAMi spells these two annotations one way for NVIDIA and another for AMD. Both serve both. */
static const struct tree *uuid_annotation(struct decoder *decoder, const struct tree *pod,
                                          enum vendor vendor, bool banned)
{
    const struct tree *joined =
        vendor_annotation(decoder, pod, vendor, banned ? "nouse-gpuuuid" : "use-gpuuuid");
    return joined ? joined
                  : vendor_annotation(decoder, pod, vendor,
                                      banned ? "nouse-gpu-uuid" : "use-gpu-uuid");
}

static struct texts decode_at_most(struct decoder *decoder, const struct tree *annotation,
                                   size_t most)
{
    const char *text = annotation ? annotation->text : "";
    struct texts names = text_split(&decoder->arena, text, ',');
    if (names.count <= most && strlen(text) <= MOST_RULE_BYTES)
        return names;
    decode_flaw(decoder, annotation, "more than %zu names or %d KiB", most, MOST_RULE_BYTES >> 10);
    return (struct texts){0};
}

static struct texts decode_names(struct decoder *decoder, const struct tree *annotation)
{
    return decode_at_most(decoder, annotation, MOST_RULE_NAMES);
}

static struct texts decode_models(struct decoder *decoder, const struct tree *annotation)
{
    return decode_at_most(decoder, annotation, MOST_MODELS);
}

static bool decode_switch(struct decoder *decoder, const struct tree *annotation)
{
    const char *const *words =
        WORDS("true", "false", "True", "False", "TRUE", "FALSE", "1", "0", "t", "f", "T", "F");
    if (annotation && annotation->type == TREE_BOOL)
        return annotation->truth;
    return decode_choice(decoder, annotation, NULL, words, 1) % 2 == 0;
}

static struct card_rules decode_card_rules(struct decoder *decoder, const struct tree *pod,
                                           enum vendor vendor)
{
    struct card_rules rules = {
        .models = decode_models(decoder, vendor_annotation(decoder, pod, vendor, "use-gputype")),
        .banned_models =
            decode_models(decoder, vendor_annotation(decoder, pod, vendor, "nouse-gputype")),
        .uuids = decode_names(decoder, uuid_annotation(decoder, pod, vendor, false)),
        .banned_uuids = decode_names(decoder, uuid_annotation(decoder, pod, vendor, true)),
        .one_numa_node =
            decode_switch(decoder, vendor_annotation(decoder, pod, vendor, "numa-bind")),
    };
    const struct tree *modes = vendor_annotation(decoder, pod, vendor, "vgpu-mode");
    if (decode_names(decoder, modes).count > 0)
        rules.modes = arena_strdup(&decoder->arena, modes->text);
    return rules;
}

/* A chain such as "numa,binpack": the first word that orders cards comes first. */
static void decode_card_policy(struct decoder *decoder, const struct tree *annotation,
                               struct gpu_request *request)
{
    struct texts words = decode_names(decoder, annotation);
    FOR_EACH (word, words) {
        bool spread = text_equal(*word, "spread");
        if (spread || text_equal(*word, "binpack")) {
            if (request->card_packing == PACKING_UNSET)
                request->card_packing = spread ? PACKING_SPREAD : PACKING_TIGHT;
        } else if (text_equal(*word, "numa")) {
            request->by_numa_first |= request->card_packing == PACKING_UNSET;
        } else if (text_equal(*word, "mutex")) {
            request->idle_cards_only = true;
        } else if (text_equal(*word, "topology-aware")) {
            request->is_topology_aware = true;
        } else {
            decode_flaw(decoder, annotation,
                        "expected binpack, spread, mutex, numa or topology-aware, not \"%.80s\"",
                        *word);
        }
    }
}

static bool read_weight(struct texts pairs, const char *prefix, int32_t *ret)
{
    FOR_EACH (pair, pairs) {
        int64_t weight;
        if (text_starts_with(*pair, prefix) && text_to_int(*pair + strlen(prefix), &weight)) {
            *ret = (int32_t)GREATER(LESSER(weight, 1000), 0);
            return *ret == weight;
        }
    }
    return false;
}

static struct card_weights decode_weights(struct decoder *decoder, const struct tree *annotation)
{
    struct card_weights weights;
    struct texts pairs = decode_names(decoder, annotation);
    if (pairs.count == 3 && read_weight(pairs, "slot=", &weights.slots) &&
        read_weight(pairs, "core=", &weights.cores) &&
        read_weight(pairs, "memory=", &weights.memory) &&
        weights.slots + weights.cores + weights.memory > 0)
        return weights;

    if (pairs.count > 0)
        decode_flaw(decoder, annotation,
                    "expected three weights from 0 to 1000, such as slot=1,core=1,memory=3");
    return (struct card_weights){.cores = 1, .memory = 1};
}

void gpu_request_decode_rules(struct decoder *decoder, const struct tree *pod,
                              struct gpu_request *request)
{
    const struct tree *policy = object_annotation(decoder, pod, "hami.io/node-scheduler-policy");
    request->node_packing =
        (enum packing)(1 + decode_choice(decoder, policy, NULL, WORDS("binpack", "spread"), -1));
    if (request->asks.count == 0)
        return;

    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        request->rules[vendor] = decode_card_rules(decoder, pod, vendor);
    decode_card_policy(decoder, object_annotation(decoder, pod, "hami.io/gpu-scheduler-policy"),
                       request);
    request->weights =
        decode_weights(decoder, object_annotation(decoder, pod, "hami.io/device-scoring-weights"));
}

int32_t gpu_ask_memory_mib(const struct gpu_ask *ask, const struct card *card)
{
    if (ask->memory_mib > 0)
        return ask->memory_mib;
    return (int32_t)((int64_t)card->memory_mib * ask->memory_percent / 100);
}

bool gpu_ask_is_whole(const struct gpu_ask *ask)
{
    return ask->memory_percent == 100 && ask->cores == WHOLE_CARD_CORES;
}
