#include "model/queue/parse/amounts.h"

#include <ctype.h>

enum {
    MAX_RESOURCE_NAMES = 64
};

/* YuniKorn allows space around a quantity and before its suffix. */
static const char *without_spaces(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text), *end = copy;
    for (; *text; text++)
        if (!isspace((unsigned char)*text) || (end > copy && isdigit((unsigned char)text[1])))
            *end++ = *text;
    *end = '\0';
    return copy;
}

static wide read_milli(struct conf_reader *reader, const struct tree *entry)
{
    const char *text = without_spaces(reader->arena, text_or(entry->text, ""));
    wide milli = 0;
    if (!quantity_parse(text, &milli) || milli < 0)
        conf_fail(reader, entry, "%.80s must be an amount such as 2, 0.5 or 16Gi, not \"%.80s\"",
                  entry->key, text_or(entry->text, ""));
    else if (text_equal(entry->key, "memory") && text_ends_with(text, "m"))
        conf_fail(reader, entry, "memory is in bytes, so %.40s is next to none; did you mean Mi?",
                  text);
    else if (text_ends_with(entry->key, "/gpumem") && text_ends_with(text, "i") &&
             milli / 1000 >= 1 << 20)
        conf_remark(reader, entry, "%.80s counts MiB, so %.40s is out of reach; did you mean %lld?",
                    entry->key, text, (long long)(quantity_units(milli) >> 20));
    return milli;
}

static const char *keep_name(struct conf_reader *reader, const struct tree *entry)
{
    const char *name =
        text_equal(entry->key, "vcore") ? "cpu" : arena_strdup(reader->arena, entry->key);
    text_list_add_once(&reader->resource_names, name);
    if (reader->resource_names.count > MAX_RESOURCE_NAMES)
        conf_fail(reader, entry, "more than %d kinds of resource are named", MAX_RESOURCE_NAMES);
    return name;
}

struct caps conf_caps(struct conf_reader *reader, const struct tree *map)
{
    struct caps caps = {.items = arena_alloc(reader->arena, tree_count(map), sizeof(struct cap))};
    for (const struct tree *entry = tree_first(map); entry && !reader->fault; entry = entry->next) {
        if (text_equal(entry->key, "cpu") && tree_get(map, "vcore")) {
            conf_remark(reader, entry, "cpu has no effect beside vcore");
            continue;
        }
        const char *name = keep_name(reader, entry);
        caps.items[caps.count++] = cap_make(name, read_milli(reader, entry));
    }
    return caps;
}

bool caps_are_zero(struct caps caps)
{
    FOR_EACH (cap, caps)
        if (cap->milli > 0)
            return false;
    return true;
}

const struct cap *caps_first_over(struct caps caps, struct caps bounds)
{
    FOR_EACH (cap, caps) {
        const struct cap *bound = caps_find(bounds, cap->name);
        if (bound && cap->milli > bound->milli)
            return cap;
    }
    return NULL;
}

const char *conf_amount(struct conf_reader *reader, const struct cap *cap)
{
    long long units = wide_clamp(cap->milli / 1000);
    int fraction = (int)(cap->milli % 1000), digits = 3;
    if (fraction > 0) {
        for (; fraction % 10 == 0; fraction /= 10)
            digits--;
        return arena_printf(reader->arena, "%lld.%0*d %.80s", units, digits, fraction, cap->name);
    }

    const char *const *suffix = WORDS("", "Ki", "Mi", "Gi", "Ti");
    bool is_bytes = words_contain(WORDS("memory", "ephemeral-storage"), cap->name);
    for (; is_bytes && suffix[1] && units > 0 && units % 1024 == 0; suffix++)
        units /= 1024;
    return arena_printf(reader->arena, "%lld%s %.80s", units, *suffix, cap->name);
}

const struct tree *conf_cap_at(const struct tree *map, const struct cap *cap,
                               const struct tree *otherwise)
{
    bool is_vcore = text_equal(cap->name, "cpu") && tree_get(map, "vcore");
    const struct tree *entry = tree_get(map, is_vcore ? "vcore" : cap->name);
    return entry ? entry : otherwise;
}
