/* Messages for a name that is not known, with the one that was probably meant. */
#pragma once

#include "cli/settings.h"

/* Both fill in the error and are false. `word` is the option as written, up to any "=". */
bool suggest_option(const struct settings *settings, const char *word, struct error *error);
bool suggest_command(const char *name, struct error *error);
