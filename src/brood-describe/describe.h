/* The parts of the manual and the completion scripts that come from the tables. Each is printed. */
#pragma once

#include "cli/option.h"

void man_print_commands(struct arena *arena);
void man_print_options(struct arena *arena);
void man_print_accepted(struct arena *arena);
void man_print_ignored(struct arena *arena);
void man_print_refused(struct arena *arena);
void bash_print_commands(struct arena *arena);
void bash_print_options(struct arena *arena);
void bash_print_values(struct arena *arena);
void zsh_print_commands(struct arena *arena);
void zsh_print_options(struct arena *arena);
