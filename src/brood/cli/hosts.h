/* Which hosts a new DVM has, and to which of them each group is narrowed. */
#pragma once

#include "cli/settings.h"

/* Sets the hosts of each group's app and, unless the DVM runs already, all of settings->dvm. */
bool hosts_finish(struct settings *settings, struct error *error);
