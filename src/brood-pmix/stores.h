/* How a rank learns about its job in PMIx_Init, which depends on the store that its libpmix reads.
 *
 * libpmix here has only `hash`, and sends a rank a copy of all that it has. Of a large job it has
 * no other host's ranks. But no client asks its server for a rank's host, so they must be in its
 * store. For `shmem2` (libpmix 5 and 6) and `ds21` (4) the helper writes files, once for the
 * job, which its ranks map. A rank with `hash` is sent them all. A remote rank's other keys are
 * given when they are asked for. What ranks put always goes through `hash`. */
#pragma once

#include "brood-pmix/internals.h"

/* Interceptors. */
void stores_take_init(struct peer_request *request);
void stores_take_get(struct peer_request *request);

void stores_forget(uint32_t job);
