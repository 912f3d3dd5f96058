/* Tells the daemon when a rank connects, finalizes or aborts. */
#pragma once

#include <pmix_server.h>

void ranks_serve(pmix_server_module_t *module);
