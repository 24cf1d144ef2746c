/* An AdmissionReview in, and one out. */
#pragma once

#include "base/error.h"
#include "scheduler/webhook/ruling.h"

/* Fails, and appends nothing, if `text` is no review. What berth has no rule for is passed. */
int review_answer(const struct admission_rules *rules, bool wants_stamp, const char *text,
                  size_t length, struct buffer *out, enum ruling_result *ret, struct error *err);
