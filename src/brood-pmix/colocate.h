/* A spawn with PMIX_COLOCATE_PROCS, whose ranks go to the hosts of those processes:
 * PMIX_COLOCATE_NPERPROC for each process, or else PMIX_COLOCATE_NPERNODE, by default 1, a host. */
#pragma once

#include "brood-pmix/spawn_request.h"

/* The processes, or NULL if it is no such spawn. */
const pmix_data_array_t *colocate_targets(const struct spawn_request *request);
/* Once their jobs are registered: gives the program its hosts and count. */
bool colocate_place(struct arena *arena, const struct spawn_request *request, JobSpec *spec,
                    struct error *error);
