#include "cli/help.h"

#include "cli/syntax.h"

/* The commands in backquotes are spelt as the user must type them. */
static void print_description(const char *text)
{
    for (const char *quoted; (quoted = strstr(text, "`berth ")); text = quoted + strlen("`berth"))
        printf("%.*s`%s", (int)(quoted - text), text, cli_program_name());
    puts(text);
}

static void print_example(FILE *file, const char *example)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct texts lines = text_split(&arena, example, '\n');
    fputs("\nExample:\n", file);
    FOR_EACH (line, lines) {
        if (text_starts_with(*line, "berth "))
            fprintf(file, "  %s%s\n", cli_program_name(), *line + strlen("berth"));
        else
            fprintf(file, "  %s\n", *line);
    }
}

void help_print_overview(FILE *file)
{
    const char *program = cli_program_name();
    fprintf(file, "berth " CLI_PURPOSE ".\n\nUsage: %s COMMAND [flags]\n\nCommands:\n", program);
    FOR_EACH (command, CLI_COMMANDS)
        fprintf(file, "  %-10s %s\n", (*command)->name, (*command)->summary);
    print_example(file, COMMAND_WHY.example);
    fprintf(file,
            "\n`%s COMMAND --help` lists a command's flags; `%s --version` gives the version.\n",
            program, program);
}

static void print_flag(const struct flag_syntax *flag)
{
    if (flag->letter)
        printf("  -%c, --%s", flag->letter, flag->name);
    else
        printf("      --%s", flag->name);
    if (flag->placeholder)
        printf(" %s", flag->placeholder);
    printf("\n          %s\n", flag->help);
}

void help_print_command(const struct command *command)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct syntax syntax = syntax_of(&arena, command);
    printf("Usage: %s %s%s%s\n\n", cli_program_name(), command->name, command->operands,
           syntax.flags.count > 0 ? " [flags]" : "");
    print_description(command->description);
    if (syntax.flags.count > 0)
        puts("\nFlags:");
    FOR_EACH (flag, syntax.flags)
        print_flag(flag);
    print_example(stdout, command->example);
}
