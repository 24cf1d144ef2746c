/* A placement rule, as the parser leaves it for placement. */
#pragma once

#include "base/text.h"
#include "model/queue/pattern.h"

/* Where a rule gets a queue's name. */
enum rule_source {
    RULE_SOURCE_NONE, /* a tag that no pod has */
    RULE_SOURCE_PROVIDED,
    RULE_SOURCE_USER,
    RULE_SOURCE_FIXED,
    RULE_SOURCE_NAMESPACE,
    RULE_SOURCE_PARENT_QUEUE,
};

struct name_filter {
    struct texts names;
    const struct pattern *pattern; /* if the one name is a regular expression */
};

struct placement_rule {
    enum rule_source source;
    const char *value; /* in lower case */
    bool creates;
    const struct placement_rule *parent;

    struct name_filter users, groups; /* with no names in either, everyone matches */
    bool denies;                      /* it passes over those who match */
};
