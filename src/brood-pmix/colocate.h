/* A spawn whose ranks go to the hosts of other processes: those of PMIX_COLOCATE_PROCS, or a
 * debugger's PMIX_DEBUG_TARGET. It may give a number for each process, or else for each host. */
#pragma once

#include "brood-pmix/spawn_request.h"

/* The processes. There are none if it is no such spawn. */
pmix_data_array_t colocate_targets(const struct spawn_request *request);
/* Once their jobs are registered: gives the program its hosts and count, if it is such a spawn. */
bool colocate_place(struct arena *arena, const struct spawn_request *request, JobSpec *spec,
                    struct error *error);
