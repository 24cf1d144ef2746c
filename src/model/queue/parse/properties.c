#include "model/queue/parse/properties.h"

#include <strings.h>

enum {
    DEFAULT_PREEMPTION_DELAY_MS = 30 * 1000
};

static bool is_word(const char *value, const char *word)
{
    return strcasecmp(value, word) == 0;
}

/* Uses up one number and its unit. */
static bool take_duration_part(const char **text, wide *total_ns)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},       {"us", 1000},      {"µs", 1000},       {"μs", 1000},
                 {"ms", 1000000}, {"s", 1000000000}, {"m", 60000000000}, {"h", 3600000000000}};

    char number[32] = {0};
    size_t length = strspn(*text, "0123456789.");
    wide milli;
    if (length >= sizeof(number) || !quantity_parse(memcpy(number, *text, length), &milli))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_starts_with(*text + length, units[i].name)) {
            *text += length + strlen(units[i].name);
            *total_ns += milli * units[i].ns / 1000;
            return *total_ns <= INT64_MAX;
        }
    return false;
}

/* One of Go's, such as 1m30s, rounded up; 0 if it is none, or not positive. */
static int64_t duration_ms(const char *text)
{
    wide total_ns = 0;
    for (text += *text == '+'; *text;)
        if (!take_duration_part(&text, &total_ns))
            return 0;
    return (int64_t)((total_ns + 999999) / 1000000);
}

static bool set_sort_policy(struct queue_terms *terms, const char *value)
{
    terms->sorts_fairly = text_equal(value, "fair");
    return words_contain(WORDS("fifo", "fair", "stateaware"), value);
}

static bool set_sort_priority(struct queue_terms *terms, const char *value)
{
    terms->ignores_priority = is_word(value, "disabled");
    return terms->ignores_priority || is_word(value, "enabled");
}

static bool set_priority_policy(struct queue_terms *terms, const char *value)
{
    terms->fences_priority = is_word(value, "fence");
    return terms->fences_priority || is_word(value, "default");
}

static bool set_priority_offset(struct queue_terms *terms, const char *value)
{
    int64_t offset;
    bool is_valid = text_to_int(value, &offset) && offset >= INT32_MIN && offset <= INT32_MAX;
    terms->priority_offset = is_valid ? (int32_t)offset : 0;
    return is_valid;
}

static bool set_preemption_policy(struct queue_terms *terms, const char *value)
{
    terms->preemption = is_word(value, "fence")      ? PREEMPTION_POLICY_FENCE
                        : is_word(value, "disabled") ? PREEMPTION_POLICY_DISABLED
                                                     : PREEMPTION_POLICY_DEFAULT;
    return terms->preemption != PREEMPTION_POLICY_DEFAULT || is_word(value, "default");
}

static bool set_preemption_delay(struct queue_terms *terms, const char *value)
{
    int64_t delay_ms = duration_ms(value);
    terms->sets_preemption_delay = delay_ms > 0;
    terms->preemption_delay_ms = delay_ms > 0 ? delay_ms : DEFAULT_PREEMPTION_DELAY_MS;
    return delay_ms > 0;
}

static const struct property {
    const char *key;
    bool (*set)(struct queue_terms *terms, const char *value); /* NULL if berth ignores it */
    const char *expected;
} PROPERTIES[] = {
    {"application.sort.policy", set_sort_policy, "fifo or fair"},
    {"application.sort.priority", set_sort_priority, "enabled or disabled"},
    {"priority.policy", set_priority_policy, "default or fence"},
    {"priority.offset", set_priority_offset, "a whole number of 32 bits"},
    {"preemption.policy", set_preemption_policy, "default, fence or disabled"},
    {"preemption.delay", set_preemption_delay, "a time above zero, such as 1m30s"},
    {.key = "quota.preemption.delay"},
    {.key = "application.unschedasks.backoff"},
    {.key = "application.unschedasks.backoff.delay"},
};

static const struct property *find_property(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(PROPERTIES); i++)
        if (text_equal(key, PROPERTIES[i].key))
            return &PROPERTIES[i];
    return NULL;
}

static void remark_on_unknown(struct conf_reader *reader, const struct tree *entry)
{
    const char *keys[COUNT_OF(PROPERTIES) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(PROPERTIES); i++)
        keys[i] = PROPERTIES[i].key;
    conf_remark(reader, entry, "unknown property \"%.80s\" has no effect%s", entry->key,
                conf_hint(reader, entry->key, keys));
}

const struct tree *conf_properties(struct conf_reader *reader, const struct tree *parent)
{
    const struct tree *properties = conf_map(reader, parent, "properties");
    TREE_FOR_EACH (entry, properties) {
        const struct property *property = find_property(entry->key);
        const char *value = text_or(entry->text, "");
        if (entry->type == TREE_LIST || entry->type == TREE_MAP)
            conf_fail(reader, entry, "the property \"%.80s\" must be text, not %s", entry->key,
                      tree_type_name(entry->type));
        else if (!property)
            remark_on_unknown(reader, entry);
        else if (!property->set)
            conf_remark(reader, entry, "%s has no effect in berth", entry->key);
        else if (*value && !property->set(&(struct queue_terms){0}, value))
            conf_remark(reader, entry, "%s must be %s, not \"%.80s\", so the default holds",
                        entry->key, property->expected, value);
    }
    return properties;
}

void queue_terms_apply(struct queue_terms *terms, const struct tree *properties)
{
    terms->properties = properties;
    TREE_FOR_EACH (entry, properties) {
        const struct property *property = find_property(entry->key);
        if (property && property->set)
            property->set(terms, text_or(entry->text, ""));
    }
}

struct queue_terms queue_terms_inherited(const struct queue_spec *spec)
{
    if (!spec)
        return (struct queue_terms){.preemption_delay_ms = DEFAULT_PREEMPTION_DELAY_MS};

    bool is_protected = spec->terms.preemption == PREEMPTION_POLICY_DISABLED;
    return (struct queue_terms){
        .sorts_fairly = spec->terms.sorts_fairly,
        .ignores_priority = spec->terms.ignores_priority,
        .preemption = is_protected ? PREEMPTION_POLICY_DISABLED : PREEMPTION_POLICY_DEFAULT,
        .preemption_delay_ms = spec->terms.preemption_delay_ms,
        .sets_preemption_delay = spec->terms.sets_preemption_delay,
    };
}
