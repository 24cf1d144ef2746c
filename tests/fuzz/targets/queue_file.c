/* A file that is accepted is a tree whose queues can be found, and its rules lead to leaves. */
#include "fuzz.h"
#include "model/queue/names.h"
#include "model/queue/placement.h"

static void check_queue(const struct queue_file *file, const struct queue_spec *spec)
{
    assert(queue_file_find(file, spec->path) == spec);
    assert(spec->is_parent || spec->children.count == 0);
    FOR_EACH (child, spec->children) {
        assert(child->parent == spec && text_starts_with(child->path, spec->path));
        check_queue(file, child);
    }
}

static void check_choice(struct arena *arena, const struct queue_file *file, const char *named)
{
    const char *groups[] = {"ml", "system:authenticated"};
    struct applicant sue = {"team", "root.guests", named, "Sue.K", {groups, 2}, false};
    struct queue_choice choice = queue_choose(arena, file, &sue);
    if (choice.rejection)
        return;
    const struct queue_spec *nearest = queue_file_nearest(file, choice.path);
    assert(queue_path_is_valid(choice.path));
    assert(nearest->is_parent != text_equal(nearest->path, choice.path));
}

void fuzz_queue_file(struct arena *arena, const char *bytes, size_t length)
{
    (void)length;
    AUTO(queue_file_free) struct queue_file *file = NULL;
    struct error err;
    if (queue_file_parse(bytes, &file, &err) < 0)
        return;
    check_queue(file, &file->root);
    check_choice(arena, file, NULL);
    check_choice(arena, file, "research");
    check_choice(arena, file, "root.guests.new");
    assert(file->is_default || queue_file_check(file->tree, &err) == 0);
}
