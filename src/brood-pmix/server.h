/* Starts libpmix's server, with the settings that make it quick and keep it to itself. */
#pragma once

#include <pmix_server.h>

void server_start(pmix_server_module_t *module);
/* Where this process may run, as a list such as 0-3,8 that the caller frees. NULL if unknown. */
char *server_own_cpus(void);
