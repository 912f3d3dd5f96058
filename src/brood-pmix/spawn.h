/* PMIx_Spawn: by a rank, whose family the new job joins, or by a tool, which then owns it. */
#pragma once

#include <pmix_server.h>

/* Notes the environment, which a tool's jobs start from, so it must precede any change to that. */
void spawn_serve(pmix_server_module_t *module);
