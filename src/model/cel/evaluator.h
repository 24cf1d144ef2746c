/* Computes the value of a resolved tree. */
#pragma once

#include "model/cel/syntax.h"

struct cel_evaluator {
    struct cel_meter *meter;
    struct cel_value *slots; /* the variables */
};

struct cel_value cel_evaluate(struct cel_evaluator *evaluator, const struct cel_node *node);
