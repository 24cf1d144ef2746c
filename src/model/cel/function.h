/* Operators, functions and methods: all that evaluates every argument before it runs. */
#pragma once

#include "model/cel/value.h"

enum {
    CEL_MOST_ARGUMENTS = 4
};

struct cel_call {
    struct cel_meter *meter;
    int variant; /* from the table */
    size_t count;
    struct cel_value args[CEL_MOST_ARGUMENTS]; /* of the types in the signature; never errors */
};

/* Overloads are neighbouring rows of one table. A table ends with a row that has no name. */
struct cel_function {
    const char *name; /* a method's starts with a dot, and its receiver is its first argument */
    /* A letter for each argument: bool, int, uint, double, string, quantity, version, list, map,
     * optional, or * for any. */
    const char *signature;
    struct cel_value (*run)(const struct cel_call *call);
    int variant; /* for rows that share `run` */
};

extern const struct cel_function cel_operators[], cel_conversions[], cel_string_functions[],
    cel_collection_functions[], cel_measure_functions[];

/* The first overload that takes `count` arguments, or NULL. */
const struct cel_function *cel_function_find(const char *name, bool is_method, size_t count);

/* Runs the overload, from `first` on, that takes the types of the arguments. Reading the text of
 * each argument once is paid for here. */
struct cel_value cel_function_call(const struct cel_function *first, struct cel_call *call);
