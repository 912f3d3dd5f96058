/* A node's part in a job that survives deaths. MPICH learns of one as it does from Hydra: it gets
 * SIGUSR1, and reads the key PMI_dead_processes. */
#pragma once

#include "node/records.h"

void survivors_tell(struct local_job *job, const Died *died);
/* For a daemon that is leaving: kills the job's ranks here, which the others then outlive. */
void survivors_give_up_host(struct local_job *job);
