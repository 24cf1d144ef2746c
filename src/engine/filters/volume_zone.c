/* The zone and region labels that volumes had before they had node affinity. */
#include "engine/filter.h"

static const struct place_label {
    const char *key, *successor;
} PLACE_LABELS[] = {
    {OLD_ZONE_LABEL, ZONE_LABEL},
    {OLD_REGION_LABEL, REGION_LABEL},
    {ZONE_LABEL, NULL},
    {REGION_LABEL, NULL},
};

static bool has_place(struct labels labels)
{
    for (size_t i = 0; i < COUNT_OF(PLACE_LABELS); i++)
        if (labels_find_text(labels, PLACE_LABELS[i].key))
            return true;
    return false;
}

static const void *prepare(struct query *query)
{
    FOR_EACH (resolved, query->claims)
        if (resolved->volume && has_place(resolved->volume->meta.labels))
            return query;
    return NULL;
}

/* A volume that spans zones joins them with "__". Kubernetes ignores a list with a gap in it. */
static bool list_admits(const char *list, const struct label *place)
{
    bool found = false;
    for (const char *end; list; list = *end ? end + strlen("__") : NULL) {
        const char *separator = strstr(list, "__");
        end = separator ? separator : list + strlen(list);
        if (end == list)
            return true;
        const char *name = place ? symbol_text(place->value) : "";
        size_t length = (size_t)(end - list);
        found = found || (strlen(name) == length && strncmp(name, list, length) == 0);
    }
    return found;
}

static const char *mismatched_label(struct labels volume, struct labels node)
{
    for (size_t i = 0; i < COUNT_OF(PLACE_LABELS); i++) {
        const struct place_label *kind = &PLACE_LABELS[i];
        const struct label *wanted = labels_find_text(volume, kind->key);
        const struct label *place = labels_find_text(node, kind->key);
        if (!place && kind->successor)
            place = labels_find_text(node, kind->successor);
        if (wanted && !list_admits(symbol_text(wanted->value), place))
            return kind->key;
    }
    return NULL;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)prepared;
    if (!has_place(host->node->meta.labels))
        return;
    FOR_EACH (resolved, query->claims) {
        if (!resolved->volume || resolved->ephemeral)
            continue;
        const struct object *volume = &resolved->volume->meta;
        const char *label = mismatched_label(volume->labels, host->node->meta.labels);
        if (label)
            refuse_for_good(judgement,
                            (struct refusal){REASON_VOLUME_ZONE, label, .blocker = volume});
    }
}

const struct filter FILTER_VOLUME_ZONE = {.prepare = prepare, .check = check};
