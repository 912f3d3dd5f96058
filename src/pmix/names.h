/* Publish, lookup and unpublish, on the head's one table of names. */
#pragma once

#include <pmix_server.h>

void names_serve(pmix_server_module_t *module);
