#pragma once

struct right {
    const char *group, *resource;
    const char *verbs; /* joined by commas */
};

struct rbac_advice {
    char text[256];
};

/* "add the RBAC rule {...}", with the rule as it can be pasted into a role. `verbs` is "a,b". */
struct rbac_advice rbac_advise(const char *group, const char *resource, const char *verbs);
