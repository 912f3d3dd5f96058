/* PMIx_Spawn: by a rank, whose family the new job joins, or by a tool, which then owns it. The
 * request becomes a Submit, to which the head replies once the ranks have started. The caller gets
 * the namespace when the new job is registered with libpmix too. */
#pragma once

#include "brood-pmix/values.h"

/* Call it after uplink_read_setup(), which brings the environment for the jobs of tools. */
void spawn_serve(pmix_server_module_t *module);
void spawn_take_child_ended(const ChildEnded *ended);
