/* The daemon's side of PMIx. It owns the port that ranks and tools are told of, and starts the
 * helper, which alone loads libpmix, when somebody first connects. */
#pragma once

#include "node/records.h"

/* Sets the node's three fields for PMIx. */
bool pmix_host_open(struct node *node, struct transport transport, struct error *error);
/* For one that has left. Accepts NULL. */
void pmix_host_destroy(struct pmix_host *host);
struct endpoint *pmix_host_endpoint(const struct pmix_host *host);
bool pmix_host_is_running(const struct pmix_host *host);
/* Serves a SyncJobs. */
void pmix_host_introduce_jobs(struct pmix_host *host, const struct frame *request);
/* Calls `left` once there is no helper. */
void pmix_host_leave(struct pmix_host *host, void (*left)(void));
