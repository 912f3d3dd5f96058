/* The jobs that libpmix knows: those with ranks here, and those that a client has named. The node
 * sends a LocalJob for each of the first kind. For another, the helper sends the head a Describe,
 * whose reply is the job's Launch. Forget drops either.
 */
#pragma once

#include "base/loop.h"
#include "brood-pmix/rank_table.h"

void jobs_add_local(const LocalJob *local);
void jobs_forget(uint32_t number);

/* Calls back, perhaps at once, when each of these jobs is registered or has turned out not to run.
 * Namespaces that name no job are passed over. */
void jobs_need(const pmix_proc_t *procs, size_t count, loop_callback *callback, void *context);
/* NULL unless the job is registered and large, so that libpmix has none of its remote ranks. */
const struct rank_table *jobs_large_ranks(uint32_t number);
/* The daemon that hosts a rank of a registered job. False if there is no such rank. */
bool jobs_find_daemon(const Proc *proc, uint32_t *daemon);
/* NULL unless the job is registered. */
const Layout *jobs_layout(uint32_t number);
/* That of a rank of a registered job, or NULL. */
const char *jobs_process_set(const Proc *proc);
