/* What the failure of a rank means. Pure. */
#pragma once

#include "schema/schema.h"

/* The exit status that it gives; never 0. */
uint32_t failure_status(const RankFailed *failure);
/* Whether others are sure to be left waiting for the rank. */
bool failure_is_inside_mpi(const RankFailed *failure);
/* Whether it is one that a fault-tolerant job survives: a signal, or an exit inside MPI. */
bool failure_is_death(const RankFailed *failure);
/* As in "exited with status 3"; the caller frees it. */
char *failure_describe(const RankFailed *failure);
