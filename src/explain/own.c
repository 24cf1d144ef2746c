#include "explain/own.h"

#include "base/text.h"

enum own_part own_part_of(const struct tree *pod)
{
    static const char *const names[] = {[OWN_SCHEDULER] = "berth-scheduler",
                                        [OWN_AGENT] = "berth-agent",
                                        [OWN_OPERATOR] = "berth-operator"};
    const struct tree *label = tree_get(tree_at(pod, "metadata.labels"), "app.kubernetes.io/name");
    for (enum own_part part = OWN_SCHEDULER; label && part < COUNT_OF(names); part++)
        if (text_equal(label->text, names[part]))
            return part;
    return OWN_NONE;
}
