/* Chooses how a new DVM starts its daemons on other hosts. */
#pragma once

#include "cli/option.h"
#include "formats/allocation.h"

/* Takes another launcher's name for a launch agent: Hydra's -launcher, or Open MPI's plm. */
setter set_launcher;

/* Fills in that part of settings->dvm. */
bool launch_agent_choose(struct settings *settings, const struct allocation *allocation,
                         struct error *error);
