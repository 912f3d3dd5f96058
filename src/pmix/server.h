/* Starts libpmix's server, with the settings that make it quick and keep it to itself. */
#pragma once

#include <pmix_server.h>

void server_start(pmix_server_module_t *module);
