#include "model/resources.h"

/* Keeps the linear searches below cheap, whatever an object holds. */
enum {
    TALLY_MAX_NAMES = 512
};

static const char *fixed_name(size_t position)
{
    static const char *const names[] = {"pods", "cpu", "memory", "ephemeral-storage"};
    return position < RESOURCE_GPU ? names[position] : VENDORS[position - RESOURCE_GPU].count;
}

size_t resources_count(const struct resources *resources)
{
    return RESOURCE_FIXED + resources->others.count;
}

const char *resources_name(const struct resources *resources, size_t position)
{
    if (position < RESOURCE_FIXED)
        return fixed_name(position);
    return resources->others.items[position - RESOURCE_FIXED].name->text;
}

int64_t resources_at(const struct resources *resources, size_t position)
{
    if (position < RESOURCE_FIXED)
        return resources->fixed[position];
    return resources->others.items[position - RESOURCE_FIXED].value;
}

int64_t resources_other(const struct resources *resources, symbol name)
{
    FOR_EACH (amount, resources->others)
        if (amount->name == name)
            return amount->value;
    return 0;
}

bool resources_equal(const struct resources *a, const struct resources *b)
{
    return memcmp(a->fixed, b->fixed, sizeof(a->fixed)) == 0 && SPAN_EQUAL(a->others, b->others);
}

bool resources_have_gpus(const struct resources *resources)
{
    enum vendor vendor;
    for (size_t i = RESOURCE_GPU; i < resources_count(resources); i++)
        if (resources_at(resources, i) > 0 &&
            (i < RESOURCE_FIXED || vendor_suffix(resources_name(resources, i), &vendor)))
            return true;
    return false;
}

static int compare_amounts(const void *a, const void *b)
{
    return symbol_compare(((const struct amount *)a)->name, ((const struct amount *)b)->name);
}

struct resources resources_from_tally(struct decoder *decoder, const struct tally *tally)
{
    struct resources resources = {0};
    AUTO_VEC VEC(struct amount) others = {0};
    FOR_EACH (entry, *tally) {
        size_t position = 0;
        while (position < RESOURCE_FIXED && strcmp(entry->name, fixed_name(position)) != 0)
            position++;

        int64_t value =
            position == RESOURCE_CPU ? wide_clamp(entry->milli) : quantity_units(entry->milli);
        if (position < RESOURCE_FIXED)
            resources.fixed[position] = value;
        else if (value > 0 && *entry->name && !vendor_is_share_resource(entry->name))
            VEC_PUSH(others, (struct amount){decode_intern(decoder, entry->name), value});
    }
    SORT(others, compare_amounts);
    SPAN_COPY(&decoder->arena, resources.others, others);
    return resources;
}

wide *tally_find(const struct tally *tally, const char *name)
{
    FOR_EACH (entry, *tally)
        if (strcmp(entry->name, name) == 0)
            return &entry->milli;
    return NULL;
}

static bool is_always_counted(const char *name)
{
    for (size_t position = 0; position < RESOURCE_FIXED; position++)
        if (strcmp(name, fixed_name(position)) == 0)
            return true;
    return vendor_is_share_resource(name);
}

wide *tally_entry(struct tally *tally, const char *name)
{
    wide *found = tally_find(tally, name);
    /* No pod with this many names is placed, but one may be bound, and its cards must count. */
    if (!found && tally->count >= TALLY_MAX_NAMES && !is_always_counted(name)) {
        name = "other resources";
        found = tally_find(tally, name);
    }
    if (found)
        return found;
    VEC_PUSH(*tally, (struct tally_entry){name, 0});
    return &tally->items[tally->count - 1].milli;
}

void tally_add(struct tally *tally, const struct tally *more)
{
    FOR_EACH (entry, *more)
        *tally_entry(tally, entry->name) += entry->milli;
}

void tally_raise(struct tally *tally, const struct tally *floor)
{
    FOR_EACH (entry, *floor) {
        wide *milli = tally_entry(tally, entry->name);
        *milli = GREATER(*milli, entry->milli);
    }
}

void tally_free(struct tally *tally)
{
    VEC_FREE(*tally);
}

void tally_decode(struct decoder *decoder, struct tally *tally, const struct tree *parent,
                  const char *key)
{
    const struct tree *map = decode_map(decoder, parent, key);
    if (tree_count(map) > TALLY_MAX_NAMES)
        decode_flaw(decoder, map, "more than %d resources", TALLY_MAX_NAMES);
    TREE_FOR_EACH (entry, map)
        if (entry->type != TREE_NULL)
            *tally_entry(tally, entry->key) = decode_quantity(decoder, entry, NULL);
}

void usage_add(struct usage *usage, const struct resources *resources, int sign)
{
    for (size_t i = 0; i < RESOURCE_FIXED; i++)
        usage->fixed[i] += (wide)resources->fixed[i] * sign;

    FOR_EACH (amount, resources->others) {
        size_t i = 0;
        while (i < usage->others.count && usage->others.items[i].name != amount->name)
            i++;
        if (i == usage->others.count)
            VEC_PUSH(usage->others, (struct usage_entry){amount->name, 0});
        usage->others.items[i].value += (wide)amount->value * sign;
        if (usage->others.items[i].value == 0)
            VEC_REMOVE(usage->others, i);
    }
}

wide usage_other(const struct usage *usage, symbol name)
{
    FOR_EACH (entry, usage->others)
        if (entry->name == name)
            return entry->value;
    return 0;
}

int64_t resources_named(const struct resources *resources, const char *name)
{
    for (size_t i = 0; i < resources_count(resources); i++)
        if (text_equal(resources_name(resources, i), name))
            return resources_at(resources, i);
    return 0;
}

bool resource_is_extended(const char *name)
{
    return strchr(name, '/') && !strstr(name, "kubernetes.io/");
}
