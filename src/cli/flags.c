#include "cli/flags.h"

#include "cli/cli.h"
#include "cli/syntax.h"

struct flag_list {
    const struct flag **items;
    size_t count, capacity;
};

void invocation_free(struct invocation *invocation)
{
    VEC_FREE(invocation->operands);
    arena_free(&invocation->arena);
}

static void flatten(struct flag_list *list, const struct flag *flags)
{
    for (; flags->name || flags->more; flags++) {
        if (flags->more)
            flatten(list, flags->more);
        else
            VEC_PUSH(*list, flags);
    }
}

static void describe(const struct flag_list *flags, size_t most_operands, struct syntax *ret)
{
    ret->most_operands = most_operands;
    SPAN_ALLOC(ret->arena, ret->flags, flags->count);
    for (size_t i = 0; i < flags->count; i++) {
        const struct flag *flag = flags->items[i];
        ret->flags.items[i] = (struct flag_syntax){
            .name = arena_strdup(ret->arena, flag->name),
            .help = arena_strdup(ret->arena, flag->help),
            .placeholder = flag->truth ? NULL : arena_strdup(ret->arena, flag->placeholder),
            .letter = flag->letter,
        };
    }
}

/* Go's form, in whole numbers: 500ms, 1m30s. Up to a day. */
static bool parse_duration(const char *text, int64_t *ret_ms)
{
    enum {
        DAY_MS = 24 * 3600 * 1000
    };
    static const struct {
        const char *suffix;
        int64_t ms;
    } units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}};

    for (*ret_ms = 0; *text && *ret_ms <= DAY_MS;) {
        char *suffix;
        long long number = strtoll(text, &suffix, 10);
        size_t unit = 0;
        while (unit < COUNT_OF(units) && !text_starts_with(suffix, units[unit].suffix))
            unit++;
        if (suffix == text || number < 0 || number > DAY_MS || unit == COUNT_OF(units))
            return false;
        *ret_ms += number * units[unit].ms;
        text = suffix + strlen(units[unit].suffix);
    }
    return *ret_ms <= DAY_MS;
}

static int choose(struct arena *arena, const struct flag *flag, const char *words,
                  const char *value, int *ret, struct error *err)
{
    struct texts choices = text_split(arena, words, '|');
    for (*ret = 0; (size_t)*ret < choices.count; (*ret)++)
        if (strcasecmp(choices.items[*ret], value) == 0)
            return 0;
    return error_set(err, "--%s takes %s, not \"%s\"", flag->name, words, value);
}

static int assign(struct arena *arena, const struct flag *flag, const char *value,
                  struct error *err)
{
    enum {
        LARGEST_COUNT = 1000000
    };
    if (flag->choice)
        return choose(arena, flag, flag->placeholder, value, flag->choice, err);
    if (flag->truth) {
        int index;
        if (choose(arena, flag, "false|true", value, &index, err) < 0)
            return -1;
        *flag->truth = index;
    } else if (!*value) {
        return error_set(err, "--%s needs a value", flag->name);
    } else if (flag->text) {
        *flag->text = value;
    } else if (flag->list) {
        VEC_PUSH(*flag->list, value);
    } else if (flag->count) {
        if (!text_to_int(value, flag->count) || *flag->count < flag->least ||
            *flag->count > LARGEST_COUNT)
            return error_set(err, "--%s takes a whole number from %d to %d, not \"%s\"", flag->name,
                             (int)flag->least, LARGEST_COUNT, value);
    } else if (!parse_duration(value, flag->duration_ms) || *flag->duration_ms < flag->least) {
        return error_set(err, "--%s takes a duration such as 15s, of at least %dms, not \"%s\"",
                         flag->name, (int)flag->least, value);
    }
    return 0;
}

/* `ret_value` is NULL unless the word holds the value too. */
static int find_flag(struct invocation *invocation, const struct flag_list *flags, const char *word,
                     const struct flag **ret, const char **ret_value, struct error *err)
{
    bool is_long = word[1] == '-';
    const char *rest = is_long ? strchrnul(word, '=') : word + 2;
    const char *name = arena_strndup(&invocation->arena, word + 2, (size_t)(rest - word - 2));
    *ret_value = *rest ? rest + (*rest == '=') : NULL;

    AUTO_VEC struct text_list names = {0};
    FOR_EACH (flag, *flags) {
        *ret = *flag;
        if (is_long ? text_equal((*flag)->name, name) : (*flag)->letter == word[1])
            return 0;
        VEC_PUSH(names, (*flag)->name);
    }

    VEC_PUSH(names, "help");
    const char *meant = text_nearest(is_long ? name : word + 1, names.items, names.count);
    int length = is_long ? (int)(rest - word) : (int)strlen(word);
    if (meant)
        return error_set(err, "no such flag as %.*s; did you mean --%s?", length, word, meant);
    return error_set(err, "no such flag as %.*s; see %s %s --help", length, word,
                     cli_program_name(), invocation->command->name);
}

static int refuse_operand(const struct invocation *invocation, const struct flag_list *flags,
                          const char *word, struct error *err)
{
    if (text_equal(word, "true") || text_equal(word, "false"))
        return error_set(err, "unexpected \"%s\"; a switch takes its value as --name=%s", word,
                         word);
    FOR_EACH (flag, *flags)
        if ((*flag)->letter == 'f')
            return error_set(err, "unexpected \"%s\"; a file goes after -f", word);
    return error_set(err, "unexpected \"%s\"; see %s %s --help", word, cli_program_name(),
                     invocation->command->name);
}

int flags_parse(struct invocation *invocation, const struct flag *table, size_t most_operands,
                struct error *err)
{
    AUTO_VEC struct flag_list flags = {0};
    flatten(&flags, table);
    if (invocation->ret_syntax) {
        describe(&flags, most_operands, MOVE(invocation->ret_syntax));
        return error_set(err, "only the syntax was asked for");
    }

    struct texts words = invocation->words;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *value;
        const struct flag *flag;
        if (word[0] != '-' || word[1] == '\0') {
            if (invocation->operands.count == most_operands)
                return refuse_operand(invocation, &flags, word, err);
            VEC_PUSH(invocation->operands, word);
            continue;
        }
        if (find_flag(invocation, &flags, word, &flag, &value, err) < 0)
            return -1;
        if (!value && flag->truth)
            value = "true";
        if (!value)
            value = ++i < words.count ? words.items[i] : "";
        if (assign(&invocation->arena, flag, value, err) < 0)
            return -1;
    }
    return 0;
}
