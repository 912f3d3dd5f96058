/* The parts of the manual and the completion scripts that come from the tables. Each is printed. */
#pragma once

#include "cli/option.h"

typedef void command_printer(struct arena *arena, const struct command *command);
typedef void option_printer(struct arena *arena, const struct option *option);

command_printer man_print_command;
option_printer man_print_option, man_print_reason;
command_printer bash_print_command, bash_print_options, bash_print_values;
command_printer zsh_print_command, zsh_print_options;
