#include "cli/cli.h"

#include <stdio.h>

#include "base/map.h"
#include "cli/terminal.h"

static const struct command *const COMMANDS[] = {
    &COMMAND_PLAN,       &COMMAND_WHY,       &COMMAND_DOCTOR, &COMMAND_DUMP,
    &COMMAND_QUEUES,     &COMMAND_TOP,       &COMMAND_UI,     &COMMAND_SIMULATE,
    &COMMAND_DEPENDENTS, &COMMAND_SCHEDULER, &COMMAND_AGENT,  &COMMAND_OPERATOR};

static void print_usage(FILE *file)
{
    fputs("berth schedules the GPUs of a Kubernetes cluster, card by card.\n\n"
          "Usage: berth COMMAND [flags]\n\nCommands:\n",
          file);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(file, "  %-10s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs(
        "\n`berth COMMAND --help` lists a command's flags; `berth --version` gives the version.\n",
        file);
}

static int find_command(const char *name, const struct command **ret, struct error *err)
{
    const char *names[COUNT_OF(COMMANDS)];
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        names[i] = COMMANDS[i]->name;
        *ret = COMMANDS[i];
        if (text_equal(names[i], name))
            return 0;
    }
    const char *meant = text_nearest(name, names, COUNT_OF(names));
    if (meant)
        return error_set(err, "no such command as \"%s\"; did you mean %s?", name, meant);
    return error_set(err, "no such command as \"%s\"; see berth --help", name);
}

static int dispatch(struct texts words, struct error *err)
{
    const char *first = words.items[0];
    if (text_equal(first, "--version") || text_equal(first, "version")) {
        puts("berth " BERTH_VERSION);
        return EXIT_ALL_WELL;
    }
    if (text_equal(first, "help") && words.count > 1)
        return dispatch((struct texts){(const char *[]){words.items[1], "--help"}, 2}, err);
    if (text_equal(first, "help") || text_equal(first, "--help") || text_equal(first, "-h")) {
        print_usage(stdout);
        return EXIT_ALL_WELL;
    }

    SCOPED(invocation_free)
    struct invocation invocation = {.words = {words.items + 1, words.count - 1}};
    if (find_command(first, &invocation.command, err) < 0)
        return -1;
    if (invocation.command->is_daemon)
        maps_randomize();
    int status = invocation.command->run(&invocation, err);
    return invocation.showed_help ? EXIT_ALL_WELL : status;
}

int cli_main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }

    struct error err;
    int status = dispatch((struct texts){(const char **)argv + 1, (size_t)argc - 1}, &err);
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_from_errno(&err, "cannot write the output");
    if (status >= 0)
        return status;
    terminal_complain("", err.message);
    return EXIT_BAD_INPUT;
}
