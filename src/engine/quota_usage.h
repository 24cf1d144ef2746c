/* What the pods under a quota hold. It is counted from the hosts, so it includes holds and follows
 * trials; only hosts whose stamp has moved are counted again. */
#pragma once

#include "engine/query.h"
#include "model/quota/charge.h"

/* Valid until the next query. */
struct quota_usage {
    const struct quota *quota;
    struct gpu_amounts total;        /* when it was counted */
    const struct host_usage *counts; /* private */
};

struct quota_usage quota_usage_count(const struct query *query, const struct quota *quota);

/* The part of the total that is not on this known node. */
struct gpu_amounts quota_usage_elsewhere(const struct quota_usage *usage, const struct host *host);

/* The total, allowing for what a trial has since changed on this one node. */
struct gpu_amounts quota_usage_now(const struct quota_usage *usage, const struct host *host);
