/* CEL selectors, compiled once and evaluated once for each version of a slice. */
#pragma once

#include "engine/memo.h"
#include "model/dra/slice.h"

struct device_selector;

/* Lasts until the memos are trimmed. */
struct device_selector *device_selector_get(struct memos *memos, struct arena *arena,
                                            symbol expression);

/* Why it cannot be compiled, or NULL. */
const char *device_selector_fault(const struct device_selector *selector);

/* As cel_select. */
int device_selector_test(struct device_selector *selector, const struct device *device,
                         uint64_t *spent, struct error *err);
