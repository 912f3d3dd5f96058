/* Publish, lookup and unpublish, on the head's one table of names. */
#pragma once

#include <pmix_server.h>

void names_serve(pmix_server_module_t *module);
/* Removes the names of a tool that has left, except those that it published as persistent. */
void names_drop_tool(const pmix_proc_t *tool);
