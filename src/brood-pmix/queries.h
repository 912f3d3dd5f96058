/* Replies to queries for the namespaces and for process tables from the head's list of jobs. */
#pragma once

#include <pmix_server.h>

void queries_serve(pmix_server_module_t *module);
