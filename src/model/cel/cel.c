#include "model/cel/cel.h"

#include "base/text.h"
#include "model/cel/evaluator.h"
#include "model/cel/input.h"

struct cel_program {
    struct arena arena;
    struct cel_node *root;
    size_t slots;
};

DEFINE_AUTO(struct cel_program *, cel_program_free);

int cel_compile(const char *expression, struct cel_program **ret, struct error *err)
{
    if (strlen(expression) > CEL_MOST_BYTES)
        return error_set(err, "the expression is longer than %d bytes", CEL_MOST_BYTES);

    AUTO(cel_program_free) struct cel_program *program = NEW(struct cel_program);
    if (cel_parse(&program->arena, expression, &program->root, err) < 0 ||
        cel_resolve(&program->arena, program->root, &program->slots, err) < 0)
        return -1;
    *ret = MOVE(program);
    return 0;
}

void cel_program_free(struct cel_program *program)
{
    if (!program)
        return;
    arena_free(&program->arena);
    free(program);
}

static struct cel_value run(struct cel_meter *meter, const struct cel_program *program,
                            const struct cel_device *device)
{
    struct cel_value *slots = arena_alloc(&meter->arena, program->slots, sizeof(*slots));
    slots[0] = cel_input(meter, device);
    if (slots[0].type == CEL_ERROR)
        return slots[0];
    return cel_evaluate(&(struct cel_evaluator){.meter = meter, .slots = slots}, program->root);
}

/* A message may quote a tenant's string, cut short anywhere. */
static void report(const char *message, struct error *err)
{
    SCOPED(buffer_free) struct buffer printable = {0};
    text_put_printable(&printable, message);
    error_format(err, "%s", buffer_text(&printable));
}

int cel_select(const struct cel_program *program, const struct cel_device *device, uint64_t *spent,
               struct error *err)
{
    struct cel_meter meter = {0};
    struct cel_value value = run(&meter, program, device);
    *spent += (uint64_t)meter.cost;
    if (value.type == CEL_ERROR)
        report(value.text, err);
    else if (value.type != CEL_BOOL)
        error_format(err, "CEL result of type %s could not be converted to bool",
                     cel_type_name(value.type));
    arena_free(&meter.arena);
    return value.type == CEL_BOOL ? value.truth : -1;
}
