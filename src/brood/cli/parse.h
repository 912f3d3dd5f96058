/* From the words of a command line to an invocation. */
#pragma once

#include "cli/settings.h"

/* `words` follow the command's name and end with NULL; the results point into them. The invocation
 * starts out zeroed, and stays incomplete if the settings ask for the help or the version. */
bool parse_command(const struct command *command, char **words, struct settings *settings,
                   struct invocation *invocation, struct error *error);
