/* Spares ranks the search for hardware that their host lacks. */
#pragma once

#include "node/variables.h"

/* For all ranks of a job alike. */
void quick_start_add(struct env *env, const struct local_job *job);
