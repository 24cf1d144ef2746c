/* The cluster's admission webhooks: whom each is for, and whether anything is there to answer. */
#pragma once

#include "model/pod/pod.h"
#include "model/record/records.h"

struct doctor;

struct hook {
    const struct record *configuration; /* NULL if there is none */
    const struct tree *entry;
};

typedef bool hook_test(struct doctor *doctor, struct hook hook, const void *context);

/* The first that passes the test, mutating ones before validating. */
struct hook hook_find(struct doctor *doctor, hook_test *test, const void *context);

bool hook_takes_new_pods(struct hook hook);

/* Whether it would be called for the pod in that namespace. NULL, for one unknown, matches. */
bool hook_selects(struct doctor *doctor, struct hook hook, const struct object *ns,
                  const struct pod *pod);

/* The same in the pod's own namespace. */
bool hook_applies_to(struct doctor *doctor, struct hook hook, const struct pod *pod);
bool hook_fails_open(struct hook hook);

/* The ref of the Service that it calls, or NULL. */
const char *hook_service(struct doctor *doctor, struct hook hook);

/* Each is false where the doctor cannot tell. */
bool hook_lacks_service(struct doctor *doctor, struct hook hook);
bool hook_lacks_endpoints(struct doctor *doctor, struct hook hook);
