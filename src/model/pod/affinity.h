/* Where a pod wants to be: among nodes, among other pods, and across domains. */
#pragma once

#include "model/object.h"

#define REQUIRED_TERMS "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_TERMS "preferredDuringSchedulingIgnoredDuringExecution"

struct node_preference {
    struct node_term term;
    int32_t weight;
};

/* A term of pod affinity or anti-affinity. */
struct pod_term {
    symbol identity; /* the same for terms that mean the same */
    symbol topology_key;
    struct selector pods;
    struct symbols namespaces;
    struct selector more_namespaces;
    bool repels;
    int32_t weight; /* 0 if it is required */
};

struct spread {
    symbol topology_key;
    struct selector pods;
    int32_t max_skew, min_domains;
    bool required;
    bool honours_affinity, honours_taints;
};

struct affinity {
    struct labels node_labels; /* spec.nodeSelector */
    struct node_selector nodes;
    SPAN(struct node_preference) node_preferences;
    SPAN(struct pod_term) terms;
    SPAN(struct spread) spreads;
};

struct affinity affinity_decode(struct decoder *decoder, const struct tree *pod);

/* Whether the node selector and the required node affinity both accept the node. */
bool affinity_accepts(const struct affinity *affinity, symbol node_name, struct labels node_labels);
