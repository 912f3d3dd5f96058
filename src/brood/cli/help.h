/* The texts of --help and --version. */
#pragma once

#include "cli/command.h"

void help_print_overview(void);
void help_print_command(const struct command *command);
void help_print_version(void);
