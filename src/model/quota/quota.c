#include "model/quota/quota.h"

static int64_t decode_cap(struct decoder *decoder, const struct tree *entry,
                          enum gpu_measure measure)
{
    int64_t amount = wide_clamp(decode_quantity(decoder, entry, NULL) / 1000);

    /* The API server writes 16000 as 16k, but never adds a binary suffix of its own. */
    if (measure == MEASURE_MEMORY && entry->text && text_ends_with(entry->text, "i") &&
        !text_ends_with(entry->text, "Ki") && amount >= 1 << 20)
        decode_flaw(decoder, entry, "this counts MiB, so %.40s caps nothing; did you mean %lld?",
                    entry->text, (long long)(amount >> 20));
    return amount;
}

/* False if the entry is not one that berth enforces. */
static bool decode_entry(struct decoder *decoder, const struct tree *entry, struct quota *quota)
{
    enum vendor vendor;
    const char *suffix = text_starts_with(entry->key, "limits.")
                             ? vendor_suffix(entry->key + strlen("limits."), &vendor)
                             : NULL;
    if (!suffix || !words_contain(WORDS("gpumem", "gpucores"), suffix))
        return false;

    enum gpu_measure measure = text_equal(suffix, "gpumem") ? MEASURE_MEMORY : MEASURE_CORES;
    quota->keys[vendor][measure] = arena_strdup(&decoder->arena, entry->key);
    quota->hard.of[vendor][measure] = decode_cap(decoder, entry, measure);
    return true;
}

void quota_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct quota *quota = (struct quota *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    bool caps_any = false;
    TREE_FOR_EACH (entry, decode_map(decoder, spec, "hard"))
        caps_any |= decode_entry(decoder, entry, quota);
    if (!caps_any)
        return;

    quota->scopes = scopes_decode(decoder, spec);
    SCOPED(buffer_free) struct buffer identity = {0};
    text_put_quoted(&identity, symbol_text(object->ns));
    scopes_put_identity(&identity, quota->scopes);
    quota->identity = decode_intern(decoder, identity.bytes);
}

bool quota_covers(const struct quota *quota, const struct pod *pod)
{
    FOR_EACH (ask, pod->shape->gpus.asks)
        if (quota->keys[ask->vendor][MEASURE_MEMORY] || quota->keys[ask->vendor][MEASURE_CORES])
            return quota->meta.ns == pod->meta.ns && scopes_match(quota->scopes, pod->traits);
    return false;
}

bool quota_differs(const struct quota *a, const struct quota *b)
{
    if (!a || !b)
        return (a && a->identity) || (b && b->identity);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++)
            if (!a->keys[vendor][measure] != !b->keys[vendor][measure] ||
                a->hard.of[vendor][measure] != b->hard.of[vendor][measure])
                return true;
    return a->identity != b->identity || !text_equal(a->meta.fault.text, b->meta.fault.text);
}
