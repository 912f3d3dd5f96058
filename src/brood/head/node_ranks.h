/* PMIx's node ranks: numbers that no two running ranks of a host share, whatever their jobs. */
#pragma once

#include "head/jobs.h"

/* Gives a job that is being launched the lowest row of them that is free on each of its hosts. */
void node_ranks_assign(struct job *job);
