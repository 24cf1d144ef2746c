#include "format/rbac.h"

#include <stdio.h>

#include "base/text.h"

struct rbac_advice rbac_advise(const char *group, const char *resource, const char *verbs)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(buffer_free) struct buffer quoted = {0};
    struct texts words = text_split(&arena, verbs, ',');
    FOR_EACH (verb, words)
        buffer_printf(&quoted, "%s\"%s\"", quoted.length ? ", " : "", *verb);

    struct rbac_advice advice;
    snprintf(advice.text, sizeof(advice.text),
             "add the RBAC rule {apiGroups: [\"%s\"], resources: [\"%s\"], verbs: [%s]}", group,
             resource, buffer_text(&quoted));
    return advice;
}
