#include "engine/dra/selectors.h"

enum answer {
    ANSWER_UNKNOWN,
    ANSWER_NO,
    ANSWER_YES
};

enum {
    PROGRAM_BYTES_PER_CHARACTER = 32
};

struct slice_answers {
    uint64_t serial;
    char *key;
    uint8_t of[]; /* each device */
};

struct device_selector {
    struct memo memo;
    struct cel_program *program;
    char *fault;
    struct map slices; /* their answers, by key */
    struct slice_answers *last;
    size_t bytes;
};

static void answers_free(struct slice_answers *answers)
{
    free(answers->key);
    free(answers);
}

static void release(struct memo *memo)
{
    struct device_selector *selector = (struct device_selector *)memo;
    cel_program_free(selector->program);
    MAP_FOR_EACH (struct slice_answers, answers, &selector->slices)
        answers_free(answers);
    map_free(&selector->slices);
    free(selector->fault);
}

struct device_selector *device_selector_get(struct memos *memos, struct arena *arena,
                                            symbol expression)
{
    const char *key = arena_printf(arena, "selector %s", symbol_text(expression));
    const struct device_selector *known = map_get(&memos->by_key, key);
    size_t weight = strlen(key) * PROGRAM_BYTES_PER_CHARACTER + (known ? known->bytes : 0);
    struct device_selector *selector = memos_get(memos, key, sizeof(*selector), weight, release);
    struct error err;
    if (!known && cel_compile(symbol_text(expression), &selector->program, &err) < 0)
        selector->fault = xstrdup(err.message);
    return selector;
}

const char *device_selector_fault(const struct device_selector *selector)
{
    return selector->fault;
}

static struct slice_answers *open_answers(struct device_selector *selector,
                                          const struct device_slice *slice)
{
    struct slice_answers *old = map_get(&selector->slices, slice->meta.key);
    if (old && old->serial == slice->serial)
        return old;

    size_t size = sizeof(*old) + slice->devices.count;
    struct slice_answers *answers = xcalloc(1, size);
    answers->serial = slice->serial;
    answers->key = xstrdup(slice->meta.key);
    map_put(&selector->slices, answers->key, answers);
    if (old)
        answers_free(old);
    else
        selector->bytes += size + strlen(answers->key) + 2 * sizeof(struct map_slot);
    return answers;
}

int device_selector_test(struct device_selector *selector, const struct device *device,
                         uint64_t *spent, struct error *err)
{
    const struct device_slice *slice = device->slice;
    if (!selector->last || selector->last->serial != slice->serial)
        selector->last = open_answers(selector, slice);

    uint8_t *answer = &selector->last->of[device - slice->devices.items];
    if (*answer == ANSWER_UNKNOWN) {
        int result = cel_select(selector->program, &device->facts, spent, err);
        if (result < 0)
            return -1;
        *answer = result ? ANSWER_YES : ANSWER_NO;
    }
    return *answer == ANSWER_YES;
}
