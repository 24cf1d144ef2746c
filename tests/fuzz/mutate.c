/* Most changes to the bytes of JSON only break its syntax. So an input that is JSON is mostly
 * changed as a tree, which reaches the code behind the parser. */
#include "format/json_writer.h"
#include "fuzz.h"
#include "libfuzzer.h"

struct mutation {
    struct arena arena;
    unsigned seed;
};

static void mutation_free(struct mutation *mutation)
{
    arena_free(&mutation->arena);
}

static size_t pick(struct mutation *mutation, size_t count)
{
    return (size_t)rand_r(&mutation->seed) % count;
}

static struct tree *parse(struct mutation *mutation, const uint8_t *bytes, size_t length)
{
    struct tree *tree = fuzz_parse_json(
        &mutation->arena, arena_strndup(&mutation->arena, (const char *)bytes, length));
    return tree_count(tree) > 0 ? tree : NULL;
}

/* The length, or 0 if there is no room. */
static size_t print(struct mutation *mutation, const struct tree *tree, uint8_t *out, size_t room)
{
    const char *text = json_text(&mutation->arena, tree);
    size_t length = strlen(text);
    if (length > room)
        return 0;
    memcpy(out, text, length); /* NOLINT(bugprone-not-null-terminated-result): it has a length */
    return length;
}

static struct tree *pick_child(struct mutation *mutation, const struct tree *tree)
{
    struct tree *child = tree->first;
    for (size_t skipped = pick(mutation, tree->count); skipped > 0; skipped--)
        child = child->next;
    return child;
}

static struct tree *pick_descendant(struct mutation *mutation, const struct tree *tree)
{
    struct tree *child = pick_child(mutation, tree);
    return child->count > 0 && pick(mutation, 8) > 0 ? pick_descendant(mutation, child) : child;
}

static const char *mutate_text(struct mutation *mutation, const char *text)
{
    size_t length = strlen(text), room = length + 64;
    char *copy = arena_alloc(&mutation->arena, room + 1, 1);
    memcpy(copy, text, length + 1);
    copy[LLVMFuzzerMutate((uint8_t *)copy, length, room)] = '\0';
    return copy;
}

static void become(struct tree *tree, enum tree_type type, const char *text)
{
    *tree = (struct tree){tree->key, text, tree->parent, tree->next, .type = type};
}

static void change(struct mutation *mutation, struct tree *tree)
{
    static const char *const numbers[] = {
        "0",   "1",    "2",          "3",  "99",          "100",
        "129", "1e30", "2147483647", "-1", "-2147483648", "9223372036854775807"};
    size_t choice = pick(mutation, 10);
    if (choice == 0)
        become(tree, (enum tree_type)pick(mutation, TREE_MAP + 1), NULL);
    else if (choice == 1)
        tree_append(tree->parent, tree->key, tree_copy(&mutation->arena, tree));
    else if (choice == 2 && tree->key)
        tree->key = mutate_text(mutation, tree->key);
    else if (tree->type == TREE_BOOL)
        tree->truth = !tree->truth;
    else if (choice < 5 || tree->type == TREE_NUMBER)
        become(tree, TREE_NUMBER, numbers[pick(mutation, COUNT_OF(numbers))]);
    else
        become(tree, TREE_STRING, mutate_text(mutation, text_or(tree->text, "")));
    if (tree->type == TREE_NUMBER && !tree->text)
        tree->text = "0";
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)
{
    SCOPED(mutation_free) struct mutation mutation = {.seed = seed};
    struct tree *tree = pick(&mutation, 5) > 0 ? parse(&mutation, bytes, length) : NULL;
    if (!tree)
        return LLVMFuzzerMutate(bytes, length, room);
    change(&mutation, pick_descendant(&mutation, tree));
    return print(&mutation, tree, bytes, room);
}

/* Copies some part of `donor` to the same place in `tree`. */
static void graft(struct mutation *mutation, struct tree *tree, const struct tree *donor)
{
    const struct tree *part = pick_child(mutation, donor);
    struct tree *own = part->key         ? (struct tree *)tree_get(tree, part->key)
                       : tree->count > 0 ? pick_child(mutation, tree)
                                         : NULL;
    if (own && own->type == part->type && part->count > 0 && pick(mutation, 8) > 0)
        graft(mutation, own, part);
    else
        (part->key ? tree_set : tree_append)(tree, part->key, tree_copy(&mutation->arena, part));
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_length, const uint8_t *second,
                                 size_t second_length, uint8_t *out, size_t room, unsigned seed)
{
    SCOPED(mutation_free) struct mutation mutation = {.seed = seed};
    struct tree *tree = parse(&mutation, first, first_length);
    const struct tree *donor = parse(&mutation, second, second_length);
    if (tree && donor && tree->type == donor->type) {
        graft(&mutation, tree, donor);
        return print(&mutation, tree, out, room);
    }

    size_t head = pick(&mutation, LESSER(first_length, room) + 1);
    size_t tail = pick(&mutation, LESSER(second_length, room - head) + 1);
    memmove(out, first, head);
    memmove(out + head, second + second_length - tail, tail);
    return head + tail;
}
