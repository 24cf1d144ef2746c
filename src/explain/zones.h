/* Why a kubelet would not align a pod, in words. */
#pragma once

#include "engine/refusal.h"

/* Of a REASON_ALIGN_CONTAINER or REASON_ALIGN_POD. */
void zones_put_misfit(struct buffer *out, const struct refusal *refusal);
