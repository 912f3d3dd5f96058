/* Open MPI's MCA parameters. Those of mpirun stand for options; any other is for the ranks.
 */
#pragma once

#include "cli/synonym.h"

/* NULL for a parameter that asks nothing of a launcher. */
const struct synonym *mca_find(const char *name, size_t length);

/* NAME VALUE. A parameter of Open MPI's launcher acts here; any other goes to the ranks. */
setter set_mca;
/* NAME VALUE, for the launcher only. */
setter set_launcher_mca;
/* NAME VALUE, for the ranks' libpmix. */
setter set_pmix_mca;
/* FILES of parameters and variables, with commas. */
setter read_tune_files;
