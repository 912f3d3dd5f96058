/* What libpmix, and through it each rank, is told about a job. */
#pragma once

#include "brood-pmix/values.h"

/* A growing array, which borrows from the arena and from `job`. `folder` is the job's own, and NULL
 * if none of its ranks runs here. */
pmix_info_t *job_info_build(struct arena *arena, const LocalJob *job, const char *folder);
/* With commas between them. */
char *job_info_host_names(struct arena *arena, const Layout *layout);
/* A rank's PMIX_PROCDIR. */
char *rank_folder(struct arena *arena, const char *job_folder, uint32_t rank);
