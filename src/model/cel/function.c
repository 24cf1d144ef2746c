#include "model/cel/function.h"

#include "base/text.h"

const struct cel_function *cel_function_find(const char *name, bool is_method, size_t count)
{
    static const struct cel_function *const tables[] = {
        cel_operators, cel_conversions, cel_string_functions, cel_collection_functions,
        cel_measure_functions};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct cel_function *row = tables[i]; row->name; row++)
            if ((*row->name == '.') == is_method && text_equal(row->name + is_method, name) &&
                strlen(row->signature) == count)
                return row;
    return NULL;
}

static bool accepts(const char *signature, const struct cel_call *call)
{
    static const char letters[] = {
        [CEL_BOOL] = 'b',   [CEL_INT] = 'i',      [CEL_UINT] = 'u',   [CEL_DOUBLE] = 'd',
        [CEL_STRING] = 's', [CEL_QUANTITY] = 'q', [CEL_SEMVER] = 'v', [CEL_LIST] = 'l',
        [CEL_MAP] = 'm',    [CEL_OPTIONAL] = 'o',
    };
    if (strlen(signature) != call->count)
        return false;
    for (size_t i = 0; i < call->count; i++)
        if (signature[i] != '*' && signature[i] != letters[call->args[i].type])
            return false;
    return true;
}

struct cel_value cel_function_call(const struct cel_function *first, struct cel_call *call)
{
    for (size_t i = 0; i < call->count; i++) {
        const struct cel_value *arg = &call->args[i];
        if ((arg->type == CEL_STRING || arg->type == CEL_SEMVER) &&
            !cel_spend_bytes(call->meter, arg->length))
            return CEL_TOO_COSTLY;
    }
    for (const struct cel_function *row = first; text_equal(row->name, first->name); row++) {
        if (accepts(row->signature, call)) {
            call->variant = row->variant;
            return row->run(call);
        }
    }
    return CEL_NO_OVERLOAD;
}
