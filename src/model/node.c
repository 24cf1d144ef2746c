#include "model/node.h"

#include "model/fields.h"

void node_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct node *node = (struct node *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    const struct tree *status = decode_map(decoder, tree, "status");

    fields_check_node(decoder, tree);
    node->name = decode_intern(decoder, object->name);
    node->cordoned = decode_bool(decoder, spec, "unschedulable");
    DECODE_EACH(decoder, node->taints, decode_maps(decoder, spec, "taints"), taint_decode);
    node->inventory = inventory_decode(decoder, tree);

    /* The API server's default for allocatable is the capacity. */
    SCOPED(tally_free) struct tally allocatable = {0};
    tally_decode(decoder, &allocatable, status,
                 tree_get(status, "allocatable") ? "allocatable" : "capacity");
    node->allocatable = resources_from_tally(decoder, &allocatable);
}

static bool taints_differ(const struct node *a, const struct node *b)
{
    if (a->taints.count != b->taints.count)
        return true;
    for (size_t i = 0; i < a->taints.count; i++) {
        const struct taint *x = &a->taints.items[i], *y = &b->taints.items[i];
        if (x->key != y->key || x->value != y->value || x->effect != y->effect)
            return true;
    }
    return false;
}

bool node_differs(const struct node *a, const struct node *b)
{
    return a->cordoned != b->cordoned || a->meta.fault.soundness != b->meta.fault.soundness ||
           taints_differ(a, b) || !labels_equal(a->meta.labels, b->meta.labels) ||
           !resources_equal(&a->allocatable, &b->allocatable) ||
           !inventory_equal(&a->inventory, &b->inventory);
}

bool node_has_gpus(const struct node *node)
{
    return node->inventory.cards.count > 0 || resources_have_gpus(&node->allocatable);
}
