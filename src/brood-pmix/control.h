/* Standard input and signals for running jobs. */
#pragma once

#include <pmix_server.h>

void control_serve(pmix_server_module_t *module);
