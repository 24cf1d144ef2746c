#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>

#include "base/map.h"
#include "cli/candidates.h"
#include "cli/help.h"
#include "cli/terminal.h"

static const struct command *const COMMANDS[] = {
    &COMMAND_PLAN,  &COMMAND_WHY,      &COMMAND_DOCTOR,     &COMMAND_DUMP,       &COMMAND_QUEUES,
    &COMMAND_TOP,   &COMMAND_UI,       &COMMAND_SIMULATE,   &COMMAND_DEPENDENTS, &COMMAND_SCHEDULER,
    &COMMAND_AGENT, &COMMAND_OPERATOR, &COMMAND_COMPLETION, &COMMAND_MAN};

const struct command_list CLI_COMMANDS = {COMMANDS, COUNT_OF(COMMANDS)};

const struct command *cli_find_command(const char *name)
{
    FOR_EACH (command, CLI_COMMANDS)
        if (text_equal((*command)->name, name))
            return *command;
    return NULL;
}

const char *cli_program_name(void)
{
    return text_equal(program_invocation_short_name, "kubectl-berth") ? "kubectl berth" : "berth";
}

static int refuse_command(const char *word, struct error *err)
{
    AUTO_VEC struct text_list known = {0};
    bool is_flag = word[0] == '-';
    FOR_EACH (command, CLI_COMMANDS)
        VEC_PUSH(known, (*command)->name);
    VEC_PUSH(known, is_flag ? "--help" : "help");
    VEC_PUSH(known, is_flag ? "--version" : "version");

    const char *meant = text_nearest(word, known.items, known.count);
    if (meant)
        return error_set(err, "no such command as \"%s\"; did you mean %s?", word, meant);
    if (is_flag)
        return error_set(err, "the command comes first: %s COMMAND %s", cli_program_name(), word);
    return error_set(err, "no such command as \"%s\"; see %s --help", word, cli_program_name());
}

static int run_command(const char *name, struct texts words, struct error *err)
{
    const struct command *command = cli_find_command(name);
    if (!command)
        return refuse_command(name, err);
    if (texts_contain(words, "--help") || texts_contain(words, "-h")) {
        help_print_command(command);
        return EXIT_ALL_WELL;
    }
    if (command->is_daemon)
        maps_randomize();
    SCOPED(invocation_free) struct invocation invocation = {.command = command, .words = words};
    return command->run(&invocation, err);
}

static int dispatch(struct texts words, struct error *err)
{
    if (words.count == 0) {
        help_print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    const char *first = words.items[0];
    struct texts rest = {words.items + 1, words.count - 1};
    if (text_equal(first, "help") && rest.count > 0)
        return dispatch((struct texts){(const char *[]){rest.items[0], "--help"}, 2}, err);

    if (words_contain(WORDS("help", "--help", "-h"), first))
        help_print_overview(stdout);
    else if (words_contain(WORDS("version", "--version"), first))
        puts("berth " BERTH_VERSION);
    else if (text_equal(first, "__complete"))
        candidates_print(rest);
    else
        return run_command(first, rest, err);
    return EXIT_ALL_WELL;
}

int cli_main(int argc, char **argv)
{
    struct texts words = {(const char **)argv + 1, argc > 0 ? (size_t)argc - 1 : 0};
    if (text_equal(program_invocation_short_name, "kubectl_complete-berth")) {
        candidates_print(words);
        return EXIT_ALL_WELL;
    }

    struct error err;
    int status = dispatch(words, &err);
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_from_errno(&err, "cannot write the output");
    if (status >= 0)
        return status;
    terminal_complain("", err.message);
    return EXIT_BAD_INPUT;
}
