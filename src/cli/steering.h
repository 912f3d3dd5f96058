/* Variables and MCA parameters that stand for options: brood's own, Hydra's and Open MPI's. */
#pragma once

#include "cli/option.h"

/* Applies the variables that are set. Options come later, and so win. */
bool steering_read_environment(struct settings *settings, struct error *error);

/* NAME VALUE. A parameter of Open MPI's launcher acts here; any other goes to the ranks. */
setter set_mca;
/* NAME VALUE, for the launcher only. */
setter set_launcher_mca;
/* NAME VALUE, for the ranks' libpmix. */
setter set_pmix_mca;
