/* The censuses behind pod affinity and topology spread, for filters and scores alike. */
#pragma once

#include "engine/census.h"

/* Whether the term's selectors take in the pod. */
bool term_matches(const struct cluster *cluster, const struct pod_term *term,
                  const struct pod *pod);

/* Whether judging by the term takes the labels of namespaces. */
bool term_needs_namespaces(const struct pod_term *term);

/* Counts the residents that one of the pod's terms matches. */
const struct probe *probe_matching(struct query *query, const struct pod_term *term);

/* Counts, over that term's topology, the residents that all the pod's required affinity matches. */
const struct probe *probe_matching_all(struct query *query, const struct pod_term *term);

/* Counts the residents that have this term themselves. */
const struct probe *probe_carrying(struct query *query, const struct pod_term *term);

/* Counts the residents that one of the pod's spread constraints is about. */
const struct probe *probe_spread(struct query *query, const struct spread *spread);

/* The same, without the pods that are only promised room. */
const struct probe *probe_sure_spread(struct query *query, const struct spread *spread);

/* Whether the arrival of `other` could satisfy the pod's required affinity or spread. */
bool pod_awaits(const struct cluster *cluster, const struct pod *pod, const struct pod *other);

static inline bool term_is_required_affinity(const struct pod_term *term)
{
    return term->weight == 0 && !term->repels;
}

static inline bool term_is_required_anti_affinity(const struct pod_term *term)
{
    return term->weight == 0 && term->repels;
}
