#include "explain/own.h"

#include "base/text.h"
#include "model/manifest.h"

enum own_part own_part_of(const struct tree *pod)
{
    static const char *const names[] = {[OWN_SCHEDULER] = "berth-scheduler",
                                        [OWN_AGENT] = "berth-agent",
                                        [OWN_OPERATOR] = "berth-operator"};
    const char *name = label_of(pod, "app.kubernetes.io/name");
    for (enum own_part part = OWN_SCHEDULER; part < COUNT_OF(names); part++)
        if (text_equal(name, names[part]))
            return part;
    return OWN_NONE;
}
