/* A device as the value of the variable `device`. */
#pragma once

#include "model/cel/cel.h"
#include "model/cel/value.h"

/* An error if a version is malformed, whether or not the expression reads it. */
struct cel_value cel_input(struct cel_meter *meter, const struct cel_device *device);
