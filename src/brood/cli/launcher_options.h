/* Hydra's and Open MPI's settings for their launcher, which may be srun or a remote shell. */
#pragma once

#include "cli/option.h"

setter set_launcher_options;
/* The launcher's program, rather than its arguments. */
setter set_launcher_program;
setter set_srun_options;
