/* Chooses how a new DVM starts its daemons on other hosts. */
#pragma once

#include "cli/option.h"
#include "formats/allocation.h"

/* Takes another launcher's name for a launch agent: Hydra's -launcher, or Open MPI's plm. */
setter set_launcher;
/* Their program for it, and its arguments, which go to srun or else to the remote shell. */
setter set_launcher_program;
setter set_launcher_options;
setter set_srun_options;

/* Fills in that part of settings->dvm. */
bool launch_agent_choose(struct settings *settings, const struct allocation *allocation,
                         struct error *error);
