#include "cli/candidates.h"

#include <stdio.h>

#include "cli/cli.h"
#include "cli/syntax.h"

/* The numbers are kubectl's. */
enum paths {
    PATHS_ANY = 0,
    PATHS_NONE = 4,
    PATHS_DIRECTORIES = 16,
};

static void offer(const char *typed, const char *word, const char *meaning)
{
    if (text_starts_with(word, typed))
        printf("%s%s%s\n", word, meaning ? "\t" : "", meaning ? meaning : "");
}

/* In a placeholder, such as FILE|DIR|- or HOST:PORT|off, what is in lower case stands for itself.
 */
static enum paths offer_values(struct arena *arena, const char *typed, const char *placeholder)
{
    struct texts forms = text_split(arena, placeholder, '|');
    if (texts_contain(forms, "FILE"))
        return PATHS_ANY;
    if (texts_contain(forms, "DIR"))
        return PATHS_DIRECTORIES;
    FOR_EACH (form, forms)
        if (!strpbrk(*form, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            offer(typed, *form, NULL);
    return PATHS_NONE;
}

static enum paths offer_commands(const char *typed)
{
    FOR_EACH (command, CLI_COMMANDS)
        offer(typed, (*command)->name, (*command)->summary);
    return PATHS_NONE;
}

static enum paths offer_first_words(const char *typed)
{
    bool is_flag = typed[0] == '-';
    offer(typed, is_flag ? "--help" : "help", "Show the commands, or the flags of one");
    offer(typed, is_flag ? "--version" : "version", "Show the version");
    return offer_commands(typed);
}

static enum paths offer_flags(const struct syntax *syntax, const char *typed)
{
    FOR_EACH (flag, syntax->flags) {
        offer(typed, arena_printf(syntax->arena, "--%s", flag->name), flag->help);
        if (flag->letter && typed[0] && typed[1] == flag->letter)
            offer(typed, arena_printf(syntax->arena, "-%c", flag->letter), flag->help);
    }
    offer(typed, "--help", "Show these flags, and an example.");
    return PATHS_NONE;
}

/* The flag that the first `length` bytes of `word` spell, with its dashes; or NULL. */
static const struct flag_syntax *find_flag(const struct syntax *syntax, const char *word,
                                           size_t length)
{
    const char *spelling = arena_strndup(syntax->arena, word, length);
    FOR_EACH (flag, syntax->flags) {
        if (text_starts_with(spelling, "--")
                ? text_equal(spelling + 2, flag->name)
                : length == 2 && spelling[0] == '-' && spelling[1] == flag->letter)
            return flag;
    }
    return NULL;
}

static enum paths offer_arguments(struct arena *arena, const struct command *command,
                                  struct texts before, const char *typed)
{
    struct syntax syntax = syntax_of(arena, command);
    const struct flag_syntax *flag = NULL; /* whose value comes next */
    size_t operands = 0;
    FOR_EACH (word, before) {
        operands += !flag && (*word)[0] != '-';
        flag = flag ? NULL : find_flag(&syntax, *word, strlen(*word));
        if (flag && !flag->placeholder)
            flag = NULL;
    }
    if (flag)
        return offer_values(arena, typed, flag->placeholder);

    const char *equals = strchr(typed, '=');
    if (equals && (flag = find_flag(&syntax, typed, (size_t)(equals - typed))))
        return offer_values(arena, equals + 1, text_or(flag->placeholder, "false|true"));
    if (typed[0] != '-' && operands < syntax.most_operands)
        return offer_values(arena, typed, command->operands);
    return offer_flags(&syntax, typed);
}

static enum paths offer_next(struct arena *arena, struct texts words)
{
    const char *typed = words.count > 0 ? words.items[words.count - 1] : "";
    if (words.count <= 1)
        return offer_first_words(typed);
    if (words.count == 2 && text_equal(words.items[0], "help"))
        return offer_commands(typed);
    const struct command *command = cli_find_command(words.items[0]);
    if (!command)
        return PATHS_NONE;
    return offer_arguments(arena, command, (struct texts){words.items + 1, words.count - 2}, typed);
}

void candidates_print(struct texts words)
{
    SCOPED(arena_free) struct arena arena = {0};
    printf(":%d\n", (int)offer_next(&arena, words));
}
