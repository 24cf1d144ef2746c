/* The part of the Common Expression Language that device selectors use. */
#pragma once

#include "base/error.h"
#include "model/quantity.h"

#include <stdbool.h>

enum device_value_type {
    DEVICE_INT,
    DEVICE_BOOL,
    DEVICE_STRING,
    DEVICE_VERSION, /* its text is a semantic version */
    DEVICE_QUANTITY
};

/* An attribute or a capacity. A name that the driver wrote with no domain has the driver's. */
struct device_value {
    const char *domain, *name;
    enum device_value_type type;
    const char *text; /* of a string or a version */
    wide number;      /* of the others; a quantity is in thousandths */
};

struct device_values {
    struct device_value *items;
    size_t count;
};

/* What an expression sees as `device`. */
struct cel_device {
    const char *driver;
    struct device_values attributes, capacity;
    bool allows_multiple_allocations;
};

struct cel_program;

/* Fails on bad syntax, on a limit of size or depth, and on a construct that is not supported, which
 * the message names. */
int cel_compile(const char *expression, struct cel_program **ret, struct error *err);
void cel_program_free(struct cel_program *program);

/* 1 if the device is selected and 0 if it is not. An error, such as an attribute that is missing or
 * a cost past the limit, is neither. Adds what it cost to `spent`. */
int cel_select(const struct cel_program *program, const struct cel_device *device, uint64_t *spent,
               struct error *err);
