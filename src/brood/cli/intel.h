/* The variables that tell Intel's mpiexec where ranks go. It also takes them from -genv and -env,
 * so they are read after the options. */
#pragma once

#include "cli/settings.h"

/* I_MPI_PIN and I_MPI_PIN_*. */
void intel_take_pinning(struct settings *settings);
/* I_MPI_PERHOST. */
void intel_take_ranks_per_host(struct settings *settings);
