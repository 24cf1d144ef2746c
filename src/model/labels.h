/* Labels and what selects them. An empty value is a NULL symbol. */
#pragma once

#include "model/decode.h"

#define ZONE_LABEL "topology.kubernetes.io/zone"
#define REGION_LABEL "topology.kubernetes.io/region"
#define OLD_ZONE_LABEL "failure-domain.beta.kubernetes.io/zone"
#define OLD_REGION_LABEL "failure-domain.beta.kubernetes.io/region"

struct label {
    symbol key, value;
};

struct labels {
    struct label *items; /* sorted by key */
    size_t count;
};

enum requirement_test {
    TEST_IN,
    TEST_NOT_IN,
    TEST_EXISTS,
    TEST_ABSENT,
    TEST_ABOVE,
    TEST_BELOW
};

struct requirement {
    symbol key;
    enum requirement_test test;
    struct symbols values;
};

struct requirements {
    struct requirement *items;
    size_t count;
};

/* One that is absent selects nothing; one that is present and empty selects everything. */
struct selector {
    bool present;
    struct requirements requirements;
};

/* An empty term selects no node. */
struct node_term {
    struct requirements labels, fields;
};

/* Selects the nodes that any term selects or, if it is absent, all. */
struct node_selector {
    bool present;
    SPAN(struct node_term) terms;
};

struct labels labels_decode(struct decoder *decoder, const struct tree *parent, const char *key);
const struct label *labels_find(struct labels labels, symbol key);
const struct label *labels_find_text(struct labels labels, const char *key);
bool labels_include(struct labels labels, struct labels subset);
bool labels_equal(struct labels a, struct labels b);

struct selector selector_decode(struct decoder *decoder, const struct tree *parent,
                                const char *key);
void selector_require(struct decoder *decoder, struct selector *selector, symbol key,
                      enum requirement_test test, symbol value);
bool selector_mentions(const struct selector *selector, symbol key);
bool selector_matches(const struct selector *selector, struct labels labels);

/* For a selector that was left as a tree. One that is absent selects everything. */
bool selector_tree_matches(struct catalog *catalog, const struct tree *selector,
                           struct labels labels);
bool requirements_match(struct requirements requirements, struct labels labels);

/* Returns the first of `more` zeroed requirements, added at the end. */
struct requirement *requirements_lengthen(struct arena *arena, struct requirements *requirements,
                                          size_t more);

/* Appends a text that differs whenever what is selected may. */
void selector_put_identity(struct buffer *out, const struct selector *selector);

struct node_term node_term_decode(struct decoder *decoder, const struct tree *term);
struct node_selector node_selector_decode(struct decoder *decoder, const struct tree *parent,
                                          const char *key);

/* With a NULL name, matchFields are passed over, as Kubernetes does for a volume's affinity. */
bool node_term_matches(const struct node_term *term, symbol name, struct labels labels);
bool node_selector_matches(const struct node_selector *selector, symbol name, struct labels labels);
