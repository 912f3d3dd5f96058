/* Reads the words of a command line, config file or batch line into the settings. */
#pragma once

#include "cli/settings.h"

/* `words` ends with NULL. These are options and operands, in any order. */
bool scan_operands(struct settings *settings, char **words, struct error *error);
/* These are groups of options and a program, with colons between them; or options that name a
 * config file or a multi-prog file. */
bool scan_programs(struct settings *settings, char **words, struct error *error);
