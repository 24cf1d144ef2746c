#include "gpu/choice.h"

#include "model/gpu/group.h"

static struct links measure(const struct gpu_set *set, struct gpu_devices devices,
                            struct arena *arena)
{
    struct links links = links_new(arena, devices.count);
    for (size_t a = 0; a < devices.count; a++) {
        for (size_t b = 0; b < a; b++) {
            size_t first = devices.items[a]->card, second = devices.items[b]->card;
            links_raise(links, a, b,
                        first == second ? LINK_SAME_CARD : *gpu_closeness(set, first, second));
        }
    }
    return links;
}

const char **gpu_format_links(const struct gpu_set *set, struct gpu_devices devices,
                              const int32_t *indexes, struct arena *arena)
{
    const char **texts = arena_alloc(arena, devices.count, sizeof(*texts));
    struct links links = measure(set, devices, arena);
    if (links_differ(links))
        for (size_t i = 0; i < devices.count; i++)
            texts[i] = links_format(arena, links, i, indexes);
    return texts;
}

struct candidate {
    size_t position;
    int64_t ties; /* the sum of its links to the others */
};

static int compare_ties(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->ties != b->ties ? COMPARE(a->ties, b->ties) : COMPARE(a->position, b->position);
}

/* Those that break up the least come first. */
static struct group_option *list_options(struct links links, struct arena *arena)
{
    SPAN(struct candidate) candidates;
    SPAN_ALLOC(arena, candidates, links.count);
    for (size_t a = 0; a < links.count; a++) {
        candidates.items[a].position = a;
        for (size_t b = 0; b < links.count; b++)
            candidates.items[a].ties += links_score(links, a, b);
    }
    SORT(candidates, compare_ties);

    struct group_option *options = arena_alloc(arena, links.count, sizeof(*options));
    for (size_t i = 0; i < links.count; i++)
        options[i].card = candidates.items[i].position;
    return options;
}

void gpu_choose(const struct gpu_set *set, struct texts available, size_t count,
                struct text_list *chosen)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct texts required = text_list_view(chosen);
    struct gpu_devices devices = {arena_alloc(&arena, set->devices.count, sizeof(void *)), 0};
    FOR_EACH (device, set->devices)
        if (texts_contain(available, device->id) || texts_contain(required, device->id))
            devices.items[devices.count++] = device;

    struct links links = measure(set, devices, &arena);
    struct group_option *options = list_options(links, &arena);
    for (size_t i = 0; i < devices.count; i++)
        options[i].is_required = texts_contain(required, devices.items[options[i].card]->id);
    group_choose(links, options, devices.count, count);
    for (size_t i = 0; i < devices.count; i++)
        if (options[i].is_taken && !options[i].is_required)
            VEC_PUSH(*chosen, devices.items[options[i].card]->id);
}
