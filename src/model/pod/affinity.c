#include "model/pod/affinity.h"

#include "base/text.h"

struct affinity_reader {
    struct decoder *decoder;
    symbol ns;
    const struct tree *labels;
    VEC(struct pod_term) terms;
};

static int32_t decode_weight(struct decoder *decoder, const struct tree *item)
{
    int32_t weight = decode_int(decoder, item, "weight", 0);
    if (weight < 1 || weight > 100)
        decode_fail(decoder, item, "\"weight\" must be from 1 to 100");
    return weight;
}

static struct node_preference decode_node_preference(struct decoder *decoder,
                                                     const struct tree *item)
{
    return (struct node_preference){
        node_term_decode(decoder, decode_map(decoder, item, "preference")),
        decode_weight(decoder, item),
    };
}

/* The API server folds these keys into the selector when the pod is created; a manifest, or a pod
 * from before it did, still needs that done. */
static void fold_label_keys(const struct affinity_reader *reader, struct selector *selector,
                            const struct tree *item, const char *field, enum requirement_test test)
{
    struct decoder *decoder = reader->decoder;
    struct symbols keys = decode_symbols(decoder, item, field);
    FOR_EACH (key, keys) {
        const struct tree *value = tree_get(reader->labels, symbol_text(*key));
        if (value && !selector_mentions(selector, *key))
            selector_require(decoder, selector, *key, test, decode_symbol(decoder, value, NULL));
    }
}

static struct selector decode_pod_selector(const struct affinity_reader *reader,
                                           const struct tree *item)
{
    struct selector selector = selector_decode(reader->decoder, item, "labelSelector");
    fold_label_keys(reader, &selector, item, "matchLabelKeys", TEST_IN);
    fold_label_keys(reader, &selector, item, "mismatchLabelKeys", TEST_NOT_IN);
    return selector;
}

static symbol identify(struct decoder *decoder, const struct pod_term *term)
{
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "%c%d", term->repels ? '-' : '+', term->weight);
    text_put_quoted(&text, symbol_text(term->topology_key));
    FOR_EACH (name, term->namespaces)
        text_put_quoted(&text, symbol_text(*name));
    selector_put_identity(&text, &term->more_namespaces);
    selector_put_identity(&text, &term->pods);
    return decode_intern(decoder, text.bytes);
}

static void add_term(struct affinity_reader *reader, const struct tree *item, bool repels,
                     int32_t weight)
{
    struct decoder *decoder = reader->decoder;
    struct pod_term term = {
        .topology_key = decode_required(decoder, item, "topologyKey"),
        .pods = decode_pod_selector(reader, item),
        .namespaces = decode_symbols(decoder, item, "namespaces"),
        .more_namespaces = selector_decode(decoder, item, "namespaceSelector"),
        .repels = repels,
        .weight = weight,
    };
    if (term.namespaces.count == 0 && !term.more_namespaces.present)
        term.namespaces =
            (struct symbols){arena_copy(&decoder->arena, &reader->ns, 1, sizeof(symbol)), 1};
    term.identity = identify(decoder, &term);
    VEC_PUSH(reader->terms, term);
}

static void add_terms(struct affinity_reader *reader, const struct tree *rules, bool repels)
{
    struct decoder *decoder = reader->decoder;
    TREE_FOR_EACH (item, decode_maps(decoder, rules, REQUIRED_TERMS))
        add_term(reader, item, repels, 0);
    TREE_FOR_EACH (item, decode_maps(decoder, rules, PREFERRED_TERMS)) {
        const struct tree *term = decode_map(decoder, item, "podAffinityTerm");
        if (!term)
            decode_fail(decoder, item, "\"podAffinityTerm\" is missing");
        add_term(reader, term, repels, decode_weight(decoder, item));
    }
}

static struct spread decode_spread(const struct affinity_reader *reader, const struct tree *item)
{
    struct decoder *decoder = reader->decoder;
    const char *const *policies = WORDS("Ignore", "Honor");
    struct spread spread = {
        .topology_key = decode_required(decoder, item, "topologyKey"),
        .pods = decode_pod_selector(reader, item),
        .max_skew = decode_count(decoder, item, "maxSkew", 0),
        .min_domains = decode_count(decoder, item, "minDomains", 1),
        .required = decode_choice(decoder, item, "whenUnsatisfiable",
                                  WORDS("ScheduleAnyway", "DoNotSchedule"), 1),
        .honours_affinity = decode_choice(decoder, item, "nodeAffinityPolicy", policies, 1),
        .honours_taints = decode_choice(decoder, item, "nodeTaintsPolicy", policies, 0),
    };
    if (spread.max_skew == 0)
        decode_fail(decoder, item, "\"maxSkew\" must be 1 or more");
    return spread;
}

struct affinity affinity_decode(struct decoder *decoder, const struct tree *pod)
{
    const struct tree *spec = tree_get(pod, "spec");
    const struct tree *rules = decode_map(decoder, spec, "affinity");
    const struct tree *node_rules = decode_map(decoder, rules, "nodeAffinity");

    struct affinity affinity = {.node_labels = labels_decode(decoder, spec, "nodeSelector")};
    affinity.nodes = node_selector_decode(decoder, node_rules, REQUIRED_TERMS);
    DECODE_EACH(decoder, affinity.node_preferences,
                decode_maps(decoder, node_rules, PREFERRED_TERMS), decode_node_preference);

    struct affinity_reader reader = {
        .decoder = decoder,
        .ns = decode_symbol(decoder, tree_get(pod, "metadata"), "namespace"),
        .labels = tree_at(pod, "metadata.labels"),
    };
    add_terms(&reader, decode_map(decoder, rules, "podAffinity"), false);
    add_terms(&reader, decode_map(decoder, rules, "podAntiAffinity"), true);
    SPAN_COPY(&decoder->arena, affinity.terms, reader.terms);
    VEC_FREE(reader.terms);

    const struct tree *spreads = decode_maps(decoder, spec, "topologySpreadConstraints");
    SPAN_ALLOC(&decoder->arena, affinity.spreads, tree_count(spreads));
    struct spread *next = affinity.spreads.items;
    TREE_FOR_EACH (item, spreads)
        *next++ = decode_spread(&reader, item);
    return affinity;
}

bool affinity_accepts(const struct affinity *affinity, symbol node_name, struct labels node_labels)
{
    return labels_include(node_labels, affinity->node_labels) &&
           node_selector_matches(&affinity->nodes, node_name, node_labels);
}
