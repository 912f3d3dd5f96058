/* What the MPI libraries must be told through the environment. A setting of the user's stands. */
#pragma once

#include "node/variables.h"

/* For all ranks of a job alike. */
void mpi_env_add(struct env *env, const struct local_job *job);
/* Likewise, so that no line waits in a buffer that a crash would lose. The user may unset these. */
void mpi_env_keep_lines(struct env *env, const struct local_job *job);
