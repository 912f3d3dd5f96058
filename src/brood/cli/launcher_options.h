/* Hydra's variables for the arguments of its launcher, which may be srun or a remote shell. */
#pragma once

#include "cli/option.h"

setter set_launcher_options;
/* The same for the launcher's program. */
setter set_launcher_program;
setter set_srun_options;
