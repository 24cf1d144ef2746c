#include "model/taint.h"

static const char *const EFFECTS[] = {"NoSchedule", "PreferNoSchedule", "NoExecute", NULL};

static enum taint_effect decode_effect(struct decoder *decoder, const struct tree *item,
                                       enum taint_effect absent)
{
    return (enum taint_effect)decode_choice(decoder, item, "effect", EFFECTS, (int)absent);
}

struct taint taint_decode(struct decoder *decoder, const struct tree *item)
{
    struct taint taint = {.key = decode_required(decoder, item, "key")};
    taint.value = decode_symbol(decoder, item, "value");
    decode_required(decoder, item, "effect");
    taint.effect = decode_effect(decoder, item, EFFECT_NO_SCHEDULE);
    return taint;
}

struct toleration toleration_decode(struct decoder *decoder, const struct tree *item)
{
    struct toleration toleration = {.key = decode_symbol(decoder, item, "key")};
    toleration.value = decode_symbol(decoder, item, "value");
    toleration.effect = decode_effect(decoder, item, EFFECT_ANY);
    toleration.any_value = decode_choice(decoder, item, "operator", WORDS("Equal", "Exists"), 0);
    if (!toleration.key && !toleration.any_value)
        decode_flaw(decoder, item, "a toleration with no key needs the operator Exists");
    return toleration;
}

static bool covers_value_and_effect(const struct toleration *toleration, const struct taint *taint)
{
    return (toleration->any_value || toleration->value == taint->value) &&
           (toleration->effect == EFFECT_ANY || toleration->effect == taint->effect);
}

bool tolerations_cover(struct tolerations tolerations, const struct taint *taint)
{
    FOR_EACH (toleration, tolerations)
        if ((!toleration->key || toleration->key == taint->key) &&
            covers_value_and_effect(toleration, taint))
            return true;
    return false;
}

bool tolerations_cover_cordon(struct tolerations tolerations)
{
    FOR_EACH (toleration, tolerations)
        if ((!toleration->key || symbol_is(toleration->key, CORDON_TAINT)) &&
            covers_value_and_effect(toleration, &(struct taint){.effect = EFFECT_NO_SCHEDULE}))
            return true;
    return false;
}

const char *taint_effect_name(enum taint_effect effect)
{
    return text_or(EFFECTS[effect], "");
}

bool taint_is_transient(const struct taint *taint)
{
    const char *key = symbol_text(taint->key);
    return text_starts_with(key, "node.kubernetes.io/") ||
           text_mentions_any(key, WORDS("uninitialized", "not-ready", "startup", "ToBeDeleted",
                                        "karpenter.sh/", "driver-upgrade"));
}

bool taint_marks_control_plane(const struct taint *taint)
{
    return words_contain(WORDS("node-role.kubernetes.io/control-plane",
                               "node-role.kubernetes.io/master", "CriticalAddonsOnly"),
                         symbol_text(taint->key));
}
