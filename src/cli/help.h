/* What --help prints. */
#pragma once

#include <stdio.h>

#include "cli/cli.h"

void help_print_overview(FILE *file);
void help_print_command(const struct command *command);
