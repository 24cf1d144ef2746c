/* berth man: the page berth(1), in roff. */
#include <stdio.h>
#include <time.h>

#include "base/timestamp.h"
#include "cli/cli.h"
#include "cli/syntax.h"

static const char OPENING[] =
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "berth \\- " CLI_PURPOSE "\n"
    ".SH SYNOPSIS\n"
    "\\fBberth\\fR \\fICOMMAND\\fR [\\fIflags\\fR]\n"
    ".br\n"
    "\\fBkubectl berth\\fR \\fICOMMAND\\fR [\\fIflags\\fR]\n"
    ".br\n"
    "\\fBberth\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n"
    ".br\n"
    "\\fBberth \\-\\-version\\fR\n"
    ".SH DESCRIPTION\n"
    "berth places pods on GPUs, whole or in shares, and says why a pod is stuck.\n"
    "It finds its cluster as kubectl does.\n"
    "With \\fB\\-f\\fR it reads files, and contacts no cluster without \\fB\\-\\-live\\fR.\n"
    ".PP\n"
    "Flags take kubectl's forms: \\fB\\-\\-name value\\fR, \\fB\\-\\-name=value\\fR,\n"
    "\\fB\\-n value\\fR and \\fB\\-nvalue\\fR.\n"
    "A switch is turned off by \\fB\\-\\-name=false\\fR.\n";

static const char CLOSING[] =
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nAll is placed, or nothing was found.\n"
    ".TP\n.B 1\nSomething does not fit, or there are findings.\n"
    ".TP\n.B 2\nBad usage or input, or any other failure.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B KUBECONFIG\nThe kubeconfig files to merge, in place of \\(ti/.kube/config.\n"
    ".TP\n.BR HTTPS_PROXY \", \" NO_PROXY\nAs in kubectl.\n"
    ".TP\n.B NO_COLOR\nTurns colour off.\n"
    ".SH FILES\n"
    "These are under the prefix that berth is installed in, such as /usr.\n"
    ".TP\n.I share/berth/examples/demo\nAn example cluster, for \\fB\\-f\\fR.\n"
    ".TP\n.I share/berth/deploy/chart\nThe Helm chart.\n"
    ".TP\n.I share/doc/berth/README.md\nThe start of the manual.\n"
    ".TP\n.I lib/berth/libberth\\-limit.so\nThe limiter, which the agent puts into containers.\n"
    ".SH SEE ALSO\n"
    ".BR kubectl (1)\n";

/* So that no character is a request to roff, and commands can be copied from the page. */
static void print_escaped(const char *text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['`'] = "\\(ga",
        ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha"};
    for (const char *at = text; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        if (byte < COUNT_OF(escapes) && escapes[byte])
            fputs(escapes[byte], stdout);
        else
            putchar(byte);
    }
}

static void print_lines(struct arena *arena, const char *text)
{
    struct texts lines = text_split(arena, text, '\n');
    FOR_EACH (line, lines) {
        print_escaped(*line);
        putchar('\n');
    }
}

static void print_flag(struct arena *arena, const struct flag_syntax *flag)
{
    puts(".TP");
    if (flag->letter)
        printf("\\fB\\-%c\\fR, ", flag->letter);
    fputs("\\fB\\-\\-", stdout);
    print_escaped(flag->name);
    if (flag->placeholder) {
        fputs("\\fR \\fI", stdout);
        print_escaped(flag->placeholder);
    }
    puts("\\fR");
    print_lines(arena, flag->help);
}

static void print_command(struct arena *arena, const struct command *command)
{
    fputs(".SS berth ", stdout);
    print_lines(arena, arena_printf(arena, "%s%s", command->name, command->operands));
    print_lines(arena, command->description);
    puts(".PP\n.RS 4\n.nf");
    print_lines(arena, command->example);
    puts(".fi\n.RE");
    struct syntax syntax = syntax_of(arena, command);
    FOR_EACH (flag, syntax.flags)
        print_flag(arena, flag);
}

/* Packagers set SOURCE_DATE_EPOCH, so that a build gives the same bytes on any day. */
static int read_date(int64_t *ret_ms, struct error *err)
{
    const char *given = text_or(getenv("SOURCE_DATE_EPOCH"), NULL);
    int64_t seconds = time(NULL);
    if (given && (!text_to_int(given, &seconds) || seconds < 0 || seconds > UINT32_MAX))
        return error_set(err, "SOURCE_DATE_EPOCH must be seconds since 1970, not \"%s\"", given);
    *ret_ms = seconds * 1000;
    return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    int64_t date_ms;
    if (flags_parse(invocation, (const struct flag[]){{0}}, 0, err) < 0 ||
        read_date(&date_ms, err) < 0)
        return -1;

    printf(".TH BERTH 1 %.10s \"berth " BERTH_VERSION "\" \"User Commands\"\n%s",
           timestamp_seconds(date_ms).text, OPENING);
    FOR_EACH (command, CLI_COMMANDS) {
        printf(".TP 12\n.B %s\n", (*command)->name);
        print_lines(arena, (*command)->summary);
    }
    puts(".SH COMMANDS");
    FOR_EACH (command, CLI_COMMANDS)
        print_command(arena, *command);
    fputs(CLOSING, stdout);
    return EXIT_ALL_WELL;
}

const struct command COMMAND_MAN = {
    .name = "man",
    .operands = "",
    .summary = "Print the man page",
    .description = "Prints the page berth(1) in roff, with every command and flag.",
    .example = "berth man | man -l -",
    .run = run,
};
