#include "base/heap.h"

static struct heap_link *at(const struct heap *heap, size_t place)
{
    return heap->links.items[place - 1];
}

static void set(struct heap *heap, size_t place, struct heap_link *link)
{
    heap->links.items[place - 1] = link;
    link->place = place;
}

static void settle(struct heap *heap, size_t place, struct heap_link *link)
{
    for (; place > 1 && heap->comes_before(link, at(heap, place / 2)); place /= 2)
        set(heap, place, at(heap, place / 2));

    for (size_t child; (child = place * 2) <= heap->links.count; place = child) {
        child +=
            child < heap->links.count && heap->comes_before(at(heap, child + 1), at(heap, child));
        if (!heap->comes_before(at(heap, child), link))
            break;
        set(heap, place, at(heap, child));
    }
    set(heap, place, link);
}

void heap_put(struct heap *heap, struct heap_link *link)
{
    if (!link->place) {
        VEC_PUSH(heap->links, link);
        link->place = heap->links.count;
    }
    settle(heap, link->place, link);
}

void heap_remove(struct heap *heap, struct heap_link *link)
{
    if (!link->place)
        return;
    struct heap_link *last = VEC_POP(heap->links);
    if (last != link)
        settle(heap, link->place, last);
    link->place = 0;
}

struct heap_link *heap_first(const struct heap *heap)
{
    return heap->links.count > 0 ? at(heap, 1) : NULL;
}
