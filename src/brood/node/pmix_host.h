/* The daemon's side of PMIx. It owns the port that ranks and tools are told of, and starts the
 * helper, which alone loads libpmix, on the first connection or Modex.
 *
 * The helper gets a PmixSetup first. When a client connects it asks with SyncJobs, and gets a
 * LocalJob for each job that is new to it. It reports ranks with Reached and RankFailed, and exits
 * on Shutdown. */
#pragma once

#include "node/records.h"

/* Sets the node's three fields for PMIx. */
bool pmix_host_open(struct node *node, struct transport transport, struct error *error);
/* For one that has left. Accepts NULL. */
void pmix_host_destroy(struct pmix_host *host);
struct endpoint *pmix_host_endpoint(const struct pmix_host *host);
/* Serves a SyncJobs. */
void pmix_host_register_jobs(struct pmix_host *host, const struct frame *request);
/* Calls `left` once there is no helper. */
void pmix_host_leave(struct pmix_host *host, void (*left)(void));
