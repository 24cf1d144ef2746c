#pragma once

#include "cli/flags.h"

#define CLI_PURPOSE "schedules the GPUs of a Kubernetes cluster, card by card"

enum exit_status {
    EXIT_ALL_WELL = 0,
    EXIT_FINDINGS = 1, /* something does not fit, or is at fault */
    EXIT_BAD_INPUT = 2,
};

struct command {
    const char *name, *operands, *summary;
    const char *description, *example;
    bool is_daemon;

    /* Takes the words after its name. Returns an exit status, or fails with an error. */
    int (*run)(struct invocation *invocation, struct error *err);
};

extern const struct command COMMAND_PLAN, COMMAND_WHY, COMMAND_DOCTOR, COMMAND_DUMP, COMMAND_QUEUES,
    COMMAND_TOP, COMMAND_UI, COMMAND_SIMULATE, COMMAND_DEPENDENTS, COMMAND_SCHEDULER, COMMAND_AGENT,
    COMMAND_OPERATOR;

extern const struct command COMMAND_COMPLETION, COMMAND_MAN;

/* Every command, in the order that help gives them. */
extern const struct command_list {
    const struct command *const *items;
    size_t count;
} CLI_COMMANDS;

/* NULL if there is none. */
const struct command *cli_find_command(const char *name);

/* What the user typed to run this: "berth" or "kubectl berth". */
const char *cli_program_name(void);

int cli_main(int argc, char **argv);
